"""Generation with transformers, on a CPU or one GPU."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForCausalLM, GenerationConfig

from lact.answer.backend import Generation, Request
from lact.answer.model import Model
from lact.answer.settings import AnswerSettings
from lact.corpus.tokens import Codec, load_pretrained
from lact.train.hardware import uses_bf16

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
        self._batch_size = max(min(settings.batch_size, _TOKENS_PER_BATCH // model.prompting.max_tokens), 1)
        self.chunk_size = 8 * self._batch_size
        self._model = merged_weights(model, settings)
        self._model.to("cuda" if torch.cuda.is_available() else "cpu").eval()
        # A model's own configuration may sample or penalise repeats, and an answer repeats its prompt.
        self._model.generation_config = GenerationConfig(
            do_sample=False, eos_token_id=codec.stop_tokens, pad_token_id=codec.end_token
        )

    def generate(self, requests: Sequence[Request]) -> list[Generation]:
        prompts = [self._codec.encode_prompt(request.prompt) for request in requests]
        limits = [request.max_new_tokens for request in requests]
        generations: dict[int, Generation] = {}
        for batch in self._batches(prompts, limits):
            continuations = self._continue([prompts[n] for n in batch], max(limits[n] for n in batch))
            for number, tokens in zip(batch, continuations, strict=True):
                generations[number] = Generation.of_tokens(tokens[: limits[number]], self._codec)
        return [generations[number] for number in range(len(requests))]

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

    def _continue(self, prompts: list[list[int]], max_new_tokens: int) -> list[list[int]]:
        width = max(map(len, prompts))
        tokens = torch.tensor([[self._codec.end_token] * (width - len(row)) + row for row in prompts])
        mask = torch.tensor([[0] * (width - len(row)) + [1] * len(row) for row in prompts])
        device = self._model.device
        output = self._model.generate(
            tokens.to(device), attention_mask=mask.to(device), max_new_tokens=max_new_tokens
        )
        return list(output[:, width:].tolist())
