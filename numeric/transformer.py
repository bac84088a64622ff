"""Transformer layers (Eq. 13) over sequences that lie end to end, with no padding.

Sequences of one length stand together as a block. Attention runs block by block, and all else on every
token at once.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from numeric.settings import NumericSettings

Blocks = list[tuple[int, int]]  # how many sequences, of what length

_LONG = 128
# Tokens that a CPU takes through all layers at a time. They stay in its cache, and their shapes repeat.
_CHUNK = 2048


def blocks_of(sorted_lengths: NDArray[np.integer]) -> Blocks:
    lengths, counts = np.unique(sorted_lengths, return_counts=True)
    # One empty block keeps every weight in use, which processes that train together need.
    return list(zip(counts.tolist(), lengths.tolist(), strict=True)) or [(0, 1)]


def split_blocks(tokens: Tensor, blocks: Blocks) -> list[Tensor]:
    """(tokens, ...) as a (sequences, length, ...) for each block."""
    parts = tokens.split([count * length for count, length in blocks])
    return [part.unflatten(0, shape) for part, shape in zip(parts, blocks, strict=True)]


class Layer(nn.Module):
    def __init__(self, settings: NumericSettings) -> None:
        super().__init__()
        width, inner = settings.width, settings.feedforward or 2 * settings.width
        self._heads = settings.heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.merge = nn.Linear(width, width)
        self.feedforward = nn.Sequential(
            nn.Linear(width, inner), nn.ReLU(inplace=True), nn.Linear(inner, width)
        )
        self.attended_norm, self.output_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, tokens: Tensor, blocks: Blocks, log_copies: Tensor | None, only_last: bool) -> Tensor:
        pairs = split_blocks(self.key_value(tokens).unflatten(1, (2, self._heads, -1)), blocks)
        biases = [None] * len(blocks) if log_copies is None else split_blocks(log_copies, blocks)
        if only_last:
            tokens = torch.cat([block[:, -1] for block in split_blocks(tokens, blocks)])
            blocks = [(count, 1) for count, _ in blocks]
        queries = split_blocks(self.query(tokens).unflatten(1, (self._heads, -1)), blocks)
        attended = torch.cat([_attend(*block) for block in zip(queries, pairs, biases, strict=True)])
        tokens = self.attended_norm(tokens + self.merge(attended))
        return self.output_norm(tokens + self.feedforward(tokens))


def _attend(queries: Tensor, pairs: Tensor, bias: Tensor | None) -> Tensor:
    """(sequences, length, heads, size) and (sequences, length, 2, heads, size) give (tokens, width)."""
    queries = queries.transpose(1, 2)
    keys, values = pairs.permute(2, 0, 3, 1, 4)
    bias = None if bias is None else bias[:, None, None, :]
    if queries.is_cuda:
        # The kernel needs an aligned bias, and a block's view may start anywhere.
        bias = None if bias is None else bias.to(keys, copy=True)
        attended = scaled_dot_product_attention(queries, keys, values, bias)
    elif keys.shape[2] < _LONG or keys.dtype == torch.float32:
        # A CPU compiles a bf16 product for each new shape, which short sequences do not repay.
        with torch.autocast("cpu", enabled=False):
            attended = scaled_dot_product_attention(queries.float(), keys.float(), values.float(), bias).to(
                keys
            )
    else:
        # Its fused kernel gains nothing from bf16.
        scores = (queries * queries.shape[-1] ** -0.5) @ keys.mT
        attended = (scores if bias is None else scores.add_(bias)).softmax(-1) @ values
    return attended.transpose(1, 2).flatten(2).flatten(0, 1)


class Transformer(nn.Module):
    def __init__(self, settings: NumericSettings) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(settings) for _ in range(settings.layers))

    def forward(
        self, tokens: Tensor, blocks: Blocks, log_copies: Tensor | None = None, only_last: bool = False
    ) -> Tensor:
        """(tokens, d) to (tokens, d), or to (sequences, d) for `only_last`, each sequence's last token.

        A token with `log_copies` (tokens,) of log n is attended to as n copies of it would be.
        """
        if torch.is_autocast_enabled(device := tokens.device.type):
            tokens = tokens.to(torch.get_autocast_dtype(device))
        chunks = [blocks] if tokens.is_cuda else _chunks(blocks)
        sizes = [sum(count * length for count, length in chunk) for chunk in chunks]
        biases = [None] * len(chunks) if log_copies is None else log_copies.split(sizes)
        results = []
        for part, chunk, bias in zip(tokens.split(sizes), chunks, biases, strict=True):
            for number, layer in enumerate(self.layers, 1):
                part = layer(part, chunk, bias, only_last and number == len(self.layers))
            results.append(part)
        return torch.cat(results)


def _chunks(blocks: Blocks) -> list[Blocks]:
    """Each block's whole chunks, and its remainder together with its neighbours'."""
    chunks: list[Blocks] = []
    room = 0
    for count, length in blocks:
        most = max(_CHUNK // length, 1)
        for part in [most] * (count // most) + ([count % most] if count % most or not count else []):
            if part * length > room or not chunks:
                chunks.append([])
                room = _CHUNK
            chunks[-1].append((part, length))
            room -= part * length
    return chunks
