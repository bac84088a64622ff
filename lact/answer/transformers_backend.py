"""Generation with transformers, on a CPU or one GPU."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import torch
from transformers import AutoModelForCausalLM, GenerationConfig

from lact.answer.backend import Choice, Generation, Request
from lact.answer.constraint import HeldToPattern, compile_pattern
from lact.answer.decoder import Decoder, Job
from lact.answer.model import Model
from lact.answer.settings import AnswerSettings
from lact.corpus.tokens import Codec, load_pretrained
from lact.launch import local_rank
from lact.store.memory import recycling
from lact.store.precision import uses_bf16
from lact.train.packing import can_pack, selects_logits

# Bounds the memory of the key-value cache when prompts are long.
_TOKENS_PER_BATCH = 32_768


def merged_weights(model: Model, settings: AnswerSettings) -> Any:
    """The transformers model, with any adapter added into its weights."""
    dtype = torch.bfloat16 if uses_bf16(settings.precision) else torch.float32
    weights = load_pretrained(AutoModelForCausalLM, model.base, dtype=dtype)
    if not model.adapter_rank:
        return weights
    from peft import PeftModel

    return PeftModel.from_pretrained(weights, model.name).merge_and_unload()


class TransformersBackend:
    def __init__(self, model: Model, codec: Codec, settings: AnswerSettings) -> None:
        self._codec = codec
        self._compiled = cache(partial(compile_pattern, codec=codec))
        self._batch_size = max(min(settings.batch_size, _TOKENS_PER_BATCH // model.prompting.max_tokens), 1)
        self._model = merged_weights(model, settings)
        # A GPU would wait on its many small calls, and a pattern's matcher takes one token at a time.
        suits = not (torch.cuda.is_available() or settings.real_names)
        packs = can_pack(self._model, model.prompting.max_tokens) and selects_logits(self._model)
        self._decoder = (
            Decoder(self._model, codec.stop_tokens, settings.speculate) if suits and packs else None
        )
        # The decoder holds one batch's prompts, to score their candidates. Padding needs sorting.
        self.chunk_size = self._batch_size * (1 if self._decoder else 8)
        self._model.to(f"cuda:{local_rank()}" if torch.cuda.is_available() else "cpu").eval()
        # A model's own configuration may sample or penalise repeats, and an answer repeats its prompt.
        self._model.generation_config = GenerationConfig(
            do_sample=False, eos_token_id=codec.stop_tokens, pad_token_id=codec.end_token
        )

    def generate(self, requests: Sequence[Request], pattern: str | None) -> list[Generation]:
        prompts = [self._codec.encode_opening(request.prompt, request.lead) for request in requests]
        limits = [request.max_new_tokens for request in requests]
        if self._decoder:
            expected = [self._codec.encode_after(each.lead, each.expected) for each in requests]
            with recycling():
                written = self._decoder.generate(list(map(Job, prompts, limits, expected, strict=True)))
            return [Generation.of_tokens(tokens, self._codec) for tokens in written]
        generations: dict[int, Generation] = {}
        for batch in self._batches(prompts, limits):
            continuations = self._continue(
                [prompts[n] for n in batch], max(limits[n] for n in batch), pattern
            )
            for number, tokens in zip(batch, continuations, strict=True):
                generations[number] = Generation.of_tokens(tokens[: limits[number]], self._codec)
        return [generations[number] for number in range(len(requests))]

    def score(self, choices: Sequence[Choice]) -> list[list[float]]:
        return list(map(self._decoder.score if self._decoder else self._score, choices))

    @torch.inference_mode()
    def _score(self, choice: Choice) -> list[float]:
        """The context is read once, and its cache serves every option."""
        context, options = choice
        model, width = self._model, max(map(len, options))
        cached = getattr(
            model(torch.tensor([context[:-1]], device=model.device), logits_to_keep=1),
            "past_key_values",
            None,
        )
        if cached is not None:
            cached.batch_repeat_interleave(len(options))
        start = context[-1:] if cached is not None else context
        # Padding on the right changes nothing before it.
        rows = torch.tensor(
            [start + option + [0] * (width - len(option)) for option in options], device=model.device
        )
        logits = model(rows[:, :-1], **({} if cached is None else {"past_key_values": cached})).logits[
            :, -width:
        ]
        chances = logits.float().log_softmax(-1).gather(-1, rows[:, -width:, None])[..., 0].tolist()
        return [sum(row[: len(option)]) for row, option in zip(chances, options, strict=True)]

    def _batches(self, prompts: list[list[int]], limits: list[int]) -> list[list[int]]:
        """Prompts of like length go together, and no row is run past the model's last position."""
        context = getattr(self._model.config.get_text_config(), "max_position_embeddings", None)
        batches: list[list[int]] = []
        for number in sorted(range(len(prompts)), key=lambda number: -len(prompts[number])):
            batch = batches[-1] if batches else []
            if 0 < len(batch) < self._batch_size and not (
                context and len(prompts[batch[0]]) + limits[number] > context
            ):
                batch.append(number)
            else:
                batches.append([number])
        return batches

    def _continue(
        self, prompts: list[list[int]], max_new_tokens: int, pattern: str | None
    ) -> list[list[int]]:
        width = max(map(len, prompts))
        tokens = torch.tensor([[self._codec.end_token] * (width - len(row)) + row for row in prompts])
        mask = torch.tensor([[0] * (width - len(row)) + [1] * len(row) for row in prompts])
        device = self._model.device
        output = self._model.generate(
            tokens.to(device),
            attention_mask=mask.to(device),
            max_new_tokens=max_new_tokens,
            logits_processor=[HeldToPattern(self._compiled(pattern))] if pattern else None,
        )
        return list(output[:, width:].tolist())
