"""Greedy decoding for a CPU: no padding, shared prefixes read once, and guessed tokens checked in bulk.

Each text has a key-value cache of its own, and a pass takes any number of new tokens from each, end to end.
A guess is kept only as far as greedy decoding would have written it, so guesses change no result.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from rapidfuzz.distance import Prefix
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from lact.answer.backend import Choice
from lact.answer.drafts import Drafter
from lact.answer.prepacked import prepack
from lact.train.packing import BLOCK, future_mask

_CACHED_ATTENTION = "lact_cached"
_TOKENS_PER_PASS = 2048
_LEAST_SHARED = 8


class Job(NamedTuple):
    prompt: list[int]
    limit: int  # of new tokens
    expected: list[int]  # a guess at how they begin


@dataclass
class _Text:
    capacity: int
    tokens: list[int] = field(default_factory=list)  # those in the cache
    cache: dict[torch.nn.Module, Tensor] = field(default_factory=dict)  # (2, heads, capacity, width)

    def branch(self, length: int, capacity: int) -> _Text:
        """A text that starts with the first `length` tokens of this one."""
        text = _Text(capacity, self.tokens[:length])
        for layer, pairs in self.cache.items():
            text.cache[layer] = pairs.new_empty(*pairs.shape[:2], capacity, pairs.shape[3])
            text.cache[layer][:, :, :length] = pairs[:, :, :length]
        return text


class _Feed(NamedTuple):
    text: _Text
    tokens: list[int]
    wanted: int  # logits, of its last tokens


def _cached_attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    feeds: Sequence[_Feed],
    masks: dict[tuple[int, int], Tensor],
    scaling: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Of (1, heads, tokens, width). The layers of a pass share `masks`."""
    sizes, heads = [len(feed.tokens) for feed in feeds], key.shape[1]
    # The CPU's attention kernel is several times quicker in fp32 than in bf16.
    queries, fresh = query.float().split(sizes, 2), torch.cat([key, value]).float().split(sizes, 2)
    outputs = []
    for text, own, new in zip((feed.text for feed in feeds), queries, fresh, strict=True):
        if module not in text.cache:
            text.cache[module] = new.new_empty(2, heads, text.capacity, new.shape[3])
        pairs, end = text.cache[module], len(text.tokens)
        pairs[:, :, end : end + new.shape[2]] = new
        for block in own.split(BLOCK, 2):
            size, group = block.shape[2], block.shape[1] // heads
            end += size
            # The heads that share keys go together, so that those are read once.
            grouped = block.reshape(1, heads, group * size, -1)
            if size > 1 and (size, end) not in masks:
                masks[size, end] = future_mask(size, end).repeat(1, 1, group, 1)
            mask = masks.get((size, end))
            past = pairs[:1, :, :end], pairs[1:, :, :end]
            outputs.append(
                scaled_dot_product_attention(grouped, *past, mask, scale=scaling).reshape(block.shape)
            )
    return torch.cat(outputs, 2).transpose(1, 2).to(value.dtype), None


AttentionInterface.register(_CACHED_ATTENTION, _cached_attention)


class Decoder:
    """For a model that `can_pack`. The texts of its last `generate` are held, for others to start from."""

    def __init__(self, model: Any, stop_tokens: Sequence[int], speculates: bool) -> None:
        model.set_attn_implementation(_CACHED_ATTENTION)
        prepack(model)
        self._model, self._stop_tokens, self._speculates = model, set(stop_tokens), speculates
        self._held: list[_Text] = []

    @torch.inference_mode()
    def generate(self, jobs: Sequence[Job]) -> list[list[int]]:
        """Each job's new tokens, up to its limit or its first stop token."""
        self._held = self._held[-1:]
        drafters = [Drafter(job.prompt, job.expected) for job in jobs]
        written: list[list[int]] = [[] for _ in jobs]
        texts: dict[int, _Text] = {}
        active = [number for number, job in enumerate(jobs) if job.limit > 0]

        def feeds(numbers: list[int]) -> Iterator[_Feed]:
            for number in numbers:
                (prompt, limit, _), own = jobs[number], written[number]
                if number not in texts:
                    texts[number] = self._start(prompt, len(prompt) + limit)
                    self._held.append(texts[number])
                draft = drafters[number].guess(own, (limit - len(own) - 1) * self._speculates, len(numbers))
                unread = own[-1:] or prompt[len(texts[number].tokens) :]
                yield _Feed(texts[number], unread + draft, len(draft) + 1)

        while active:
            unfinished = []
            for number, (feed, logits) in zip(active, self._read(feeds(active)), strict=True):
                own, draft = written[number], feed.tokens[len(feed.tokens) - feed.wanted + 1 :]
                for token, guess in zip(logits.argmax(1).tolist(), [*draft, None], strict=True):
                    own.append(token)
                    if token != guess or token in self._stop_tokens:
                        break
                del feed.text.tokens[len(jobs[number].prompt) + len(own) - 1 :]
                if len(own) < jobs[number].limit and own[-1] not in self._stop_tokens:
                    unfinished.append(number)
            active = unfinished
        return written

    @torch.inference_mode()
    def score(self, choice: Choice) -> list[float]:
        """The log-likelihood of each option. The context is read once, and not at all if it is held."""
        context, options = choice
        stem = self._start(context, len(context))
        if unread := context[len(stem.tokens) : -1]:
            next(self._read(iter([_Feed(stem, unread, 1)])))
        feeds = (
            _Feed(
                stem.branch(len(context) - 1, len(context) + len(each)), context[-1:] + each[:-1], len(each)
            )
            for each in options
        )
        return [
            logits.float().log_softmax(1)[range(len(option)), option].sum().item()
            for option, (_, logits) in zip(options, self._read(feeds), strict=True)
        ]

    def _start(self, tokens: list[int], capacity: int) -> _Text:
        """A text with as many of these tokens, bar the last, as a held one shares."""
        shared = [Prefix.similarity(text.tokens, tokens[:-1]) for text in self._held]
        length = max(shared, default=0)
        if length < _LEAST_SHARED:
            return _Text(capacity)
        return self._held[shared.index(length)].branch(length, capacity)

    def _read(self, feeds: Iterator[_Feed]) -> Iterator[tuple[_Feed, Tensor]]:
        """Each feed with its logits (wanted, vocabulary). A feed is drawn once earlier passes are done."""
        batch, size = [], 0
        for feed in feeds:
            batch.append(feed)
            size += len(feed.tokens)
            if size >= _TOKENS_PER_PASS:
                yield from self._pass(batch)
                batch, size = [], 0
        yield from self._pass(batch) if batch else ()

    def _pass(self, feeds: list[_Feed]) -> Iterator[tuple[_Feed, Tensor]]:
        tokens: list[int] = []
        positions: list[int] = []
        kept: list[int] = []
        for text, new, wanted in feeds:
            tokens += new
            positions += range(len(text.tokens), len(text.tokens) + len(new))
            kept += range(len(tokens) - wanted, len(tokens))
        logits = self._model(
            torch.tensor([tokens]),
            position_ids=torch.tensor([positions]),
            logits_to_keep=torch.tensor(kept),
            use_cache=False,
            feeds=feeds,
            masks={},
        ).logits[0]
        for feed in feeds:
            feed.text.tokens += feed.tokens
        return zip(feeds, logits.split([feed.wanted for feed in feeds]), strict=True)
