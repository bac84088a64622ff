"""PEFT's LoRA layers, with the adapter's product added in place.

PEFT scales and adds full-width results in passes of their own, which a CPU spends a sixth of a step on.
"""

from types import MethodType
from typing import Any

import torch
from peft.tuners.lora import Linear
from torch import Tensor

_ADAPTER = "default"


class _Adapted(torch.autograd.Function):
    """x W' + (x A') B' for x (tokens, in), a frozen W (out, in), A (rank, in) and B (out, rank)."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None, a: Tensor, b: Tensor) -> Tensor:
        low = x @ a.T
        context.save_for_backward(x, weight, a, b, low)
        return torch.nn.functional.linear(x, weight, bias).addmm_(low, b.T)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (by_output,), (x, weight, a, b, low) = gradients, context.saved_tensors
        by_low = by_output @ b
        by_x = (by_output @ weight).addmm_(by_low, a) if context.needs_input_grad[0] else None
        return by_x, None, None, by_low.T @ x, (low.T @ by_output).T


def _forward(layer: Any, x: Tensor) -> Tensor:
    base = layer.base_layer
    a, b = layer.lora_A[_ADAPTER].weight * layer.scaling[_ADAPTER], layer.lora_B[_ADAPTER].weight
    rows, a, b = (each.to(base.weight.dtype) for each in (x.flatten(0, -2), a, b))
    return _Adapted.apply(rows, base.weight, base.bias, a, b).unflatten(0, x.shape[:-1])


def fuse_adapters(model: torch.nn.Module) -> None:
    """Not for a sharded model, which gathers a layer's weights when that layer is called."""
    for layer in model.modules():
        if type(layer) is Linear and type(layer.base_layer) is torch.nn.Linear:
            layer.forward = MethodType(_forward, layer)
