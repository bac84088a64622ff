"""Decoding in transformers held to a regular expression, by llguidance."""

import torch
from llguidance import LLMatcher, LLParserLimits, hf
from transformers import LogitsProcessor

from lact.corpus.tokens import Codec
from lact.errors import LactError

# The default limits suit a schema, and not a graph's worth of names.
_LIMITS = LLParserLimits(initial_lexer_fuel=10**10, step_lexer_fuel=10**9, max_lexer_states=10**7)


def compile_pattern(pattern: str, codec: Codec) -> LLMatcher:
    tokenizer = hf.from_tokenizer(codec.tokenizer, eos_token=codec.end_token)
    matcher = LLMatcher(tokenizer, LLMatcher.grammar_from_regex(pattern), log_level=0, limits=_LIMITS)
    if matcher.is_error():
        raise LactError(f"Decoding cannot be held to this graph's names: {matcher.get_error()[:200]}")
    return matcher


class HeldToPattern(LogitsProcessor):
    """For one call of `generate`."""

    def __init__(self, start: LLMatcher) -> None:
        self._start = start
        self._matchers: list[LLMatcher] = []

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        for matcher, token in zip(self._matchers, input_ids[:, -1].tolist(), strict=False):
            if not matcher.is_stopped():
                matcher.consume_token(token)
        self._matchers = self._matchers or [self._start.deep_copy() for _ in input_ids]
        allowed = torch.zeros(scores.shape, dtype=torch.bool)
        for row, matcher in zip(allowed, self._matchers, strict=True):
            bias = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)[: len(row)]
            row[: len(bias)] = bias > 0
        return scores.masked_fill(~allowed.to(scores.device), -torch.inf)
