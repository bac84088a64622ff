"""The memory that a training step needs, from the model's shape alone."""

from typing import Any, NamedTuple

import torch

from lact.train.settings import TrainSettings

# A plan gives the memory for so many.
GPU_COUNTS = (1, 2, 4, 8)
_TOKENS_PER_PASS = 8192
_LARGE_MODEL = 10**9
# fp32 weights, gradients and Adam's two moments; or bf16 weights and gradients beside three fp32 copies.
BYTES_PER_TRAINED = 16
# DeepSpeed's default for the weights that it keeps gathered.
_GATHERED = 10**9
# What a layer keeps of each token for its gradient, in widths of the model and of its feed-forward part.
_WIDTHS, _INNER_WIDTHS = 12, 4
# A scored token's logits, their log-softmax and the gradient, in fp32.
_BYTES_PER_LOGIT = 12


class Memory(NamedTuple):
    """Bytes on each device, without the libraries' own."""

    weights: int  # with gradients and the optimiser's state
    activations: int


def recomputes(settings: TrainSettings, skeleton: Any) -> bool:
    chosen = settings.gradient_checkpointing
    return bool(skeleton.num_parameters() >= _LARGE_MODEL) if chosen is None else chosen


def examples_per_pass(settings: TrainSettings, processes: int, *, packed: bool) -> int:
    per_process = max(settings.batch_size // processes, 1)
    most = (settings.micro_batch_size or max(_TOKENS_PER_PASS // settings.max_tokens, 1)) if packed else 1
    return max(size for size in range(1, most + 1) if per_process % size == 0)


def step_memory(
    skeleton: Any, settings: TrainSettings, tokens: int, scored: int, *, shards: int, bf16: bool
) -> Memory:
    """For a pass of so many tokens, `scored` of them in completions."""
    config, weights, size = skeleton.config.get_text_config(), skeleton.num_parameters(), 2 if bf16 else 4
    if settings.lora:
        head = skeleton.get_output_embeddings()
        matrices = (layer.weight for layer in skeleton.modules() if _is_adapted(layer) and layer is not head)
        state = (
            weights * size
            + sum(sum(each.shape) for each in matrices) * settings.lora_rank * BYTES_PER_TRAINED
        )
    else:
        state = weights * BYTES_PER_TRAINED
    if shards > 1:
        state = state // shards + min(weights, _GATHERED) * size
    elif bf16 and not settings.lora:
        state += weights * size  # autocast's copies

    width, layers = config.hidden_size, config.num_hidden_layers
    inner = getattr(config, "intermediate_size", None) or 4 * width
    layer = _WIDTHS * width + _INNER_WIDTHS * inner
    kept = layers * width + layer if recomputes(settings, skeleton) else layers * layer
    return Memory(state, tokens * kept * size + scored * config.vocab_size * _BYTES_PER_LOGIT)


def _is_adapted(layer: torch.nn.Module) -> bool:
    return isinstance(layer, torch.nn.Linear) or type(layer).__name__ == "Conv1D"
