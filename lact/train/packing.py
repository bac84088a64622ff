"""Batches without padding: examples lie end to end in one row, and each attends to itself alone."""

import inspect
from dataclasses import dataclass
from typing import Any

import torch
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from lact.corpus.tokens import Codec

IGNORED = -100
PACKED_ATTENTION = "lact_packed"
# The CPU's kernel skips future keys only 512 at a time, so shorter texts are given to it in blocks.
BLOCK, _MOST_BLOCKS = 128, 8


@dataclass(frozen=True)
class Packer:
    codec: Codec

    def __call__(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        """Tensors are (1, tokens). Only a completion and its end token have labels."""
        tokens: list[int] = []
        labels: list[int] = []
        lengths = []
        for row in rows:
            prompt = self.codec.encode_prompt(row["prompt"])
            completion = self.codec.encode_completion(row["completion"])
            tokens += prompt + completion
            labels += [IGNORED] * len(prompt) + completion
            lengths.append(len(prompt) + len(completion))
        difficulties = torch.tensor([row["difficulty"] for row in rows])
        return {
            "input_ids": torch.tensor([tokens]),
            "labels": torch.tensor([labels]),
            "position_ids": torch.cat([torch.arange(length) for length in lengths])[None],
            "difficulty": difficulties.repeat_interleave(torch.tensor(lengths))[None],
            "example_lengths": lengths,
        }


def packed_attention(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    *,
    example_lengths: list[int],
    **options: Any,
) -> tuple[torch.Tensor, None]:
    """Causal attention within each example of a (1, heads, tokens, width) row.

    A block-diagonal mask would cost the square of the whole row, and would rule out the flash kernel.
    """
    on_cpu = value.device.type == "cpu"
    # The CPU's attention kernel is several times quicker in fp32 than in bf16.
    dtype = torch.float32 if on_cpu else value.dtype
    examples = zip(
        *(each.to(dtype).split(example_lengths, dim=2) for each in (query, key, value)), strict=True
    )
    outputs = []
    with torch.autocast("cpu", enabled=False):
        for queries, keys, values in examples:
            if not on_cpu or queries.shape[2] > _MOST_BLOCKS * BLOCK:
                outputs.append(sdpa_attention_forward(module, queries, keys, values, None, **options)[0])
                continue
            end = 0
            for block in queries.split(BLOCK, dim=2):
                end += block.shape[2]
                past = keys[:, :, :end], values[:, :, :end], future_mask(block.shape[2], end)
                outputs.append(sdpa_attention_forward(module, block, *past, **options)[0])
    return torch.cat(outputs, dim=1).to(value.dtype), None


def future_mask(queries: int, keys: int) -> torch.Tensor:
    """Added to the scores of the last tokens, it hides from each the keys after it. (1, 1, queries, keys)"""
    return torch.full((1, 1, queries, keys), -torch.inf).triu_(keys - queries + 1)


AttentionInterface.register(PACKED_ATTENTION, packed_attention)


def can_pack(model: Any, max_tokens: int) -> bool:
    """Whether tokens meet through plain causal attention alone. Other models take one example at a time."""
    config = model.config.get_text_config()
    layers = set(getattr(config, "layer_types", None) or ())
    return bool(
        model.is_backend_compatible()
        and config._attn_implementation == "sdpa"
        and not any(isinstance(layer, torch.nn.Conv1d) for layer in model.modules())
        and not getattr(config, "attn_logit_softcapping", None)
        and layers <= {"full_attention", "sliding_attention"}
        and (getattr(config, "sliding_window", None) or max_tokens) >= max_tokens
    )


def selects_logits(model: Any) -> bool:
    return "logits_to_keep" in inspect.signature(model.forward).parameters
