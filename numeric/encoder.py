"""The in-context chain representation (Eq. 11 to 13), computed once for each distinct pattern."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lact.graph.edges import Ints
from numeric.retrieval import NO_HOP
from numeric.settings import NumericSettings
from numeric.transformer import Blocks, Transformer, blocks_of, split_blocks


class Patterns(NamedTuple):
    """Distinct patterns, shortest first, each as the sequence a_p, r_1 ... r_l, a_q, end."""

    tokens: Ints  # (tokens,) rows of the filter's embeddings, or the row after them for the end
    positions: Ints  # (tokens,) counted back from the end, so that a place means one thing at any length
    blocks: Blocks
    of_chain: Ints  # (chains,)

    @classmethod
    def find(cls, known: Ints, relations: Ints, asked: Ints, embeddings: tuple[int, int]) -> Patterns:
        """`relations` (chains, hops) lead outward. `embeddings` counts those of attributes, and all."""
        attributes, end = embeddings
        lengths = (relations != NO_HOP).sum(1)
        columns = np.column_stack([relations, known, asked, lengths])
        order = np.lexsort(columns.T)
        is_new = np.ones(len(order), bool)
        is_new[1:] = np.diff(columns[order], axis=0).any(1)
        of_chain = np.empty(len(order), np.int32)
        of_chain[order] = is_new.cumsum() - 1
        first = order[is_new]

        inward = relations[first, ::-1]
        inward = np.where(inward == NO_HOP, NO_HOP, inward + attributes)
        rows = np.column_stack([known[first], inward, asked[first], np.full(len(first), end)])
        present = rows != NO_HOP
        positions = present[:, ::-1].cumsum(1)[:, ::-1] - 1
        return cls(rows[present], positions[present], blocks_of(lengths[first] + 3), of_chain)


class ChainEncoder(nn.Module):
    def __init__(self, settings: NumericSettings) -> None:
        super().__init__()
        width, stored = settings.width, settings.filter_width or settings.width
        # The embeddings start near the ball's origin, far smaller than a Transformer's inputs should be.
        self._gain = stored**0.5
        self.widen = nn.Identity() if stored == width else nn.Linear(stored, width, bias=False)
        self.end = nn.Parameter(torch.randn(1, width) * 0.3)
        self.transformer = self.lstm = None
        if settings.encoder == "transformer":
            self.positions = nn.Parameter(torch.randn(settings.hops + 3, width) * 0.3)
            self.transformer = Transformer(settings)
        elif settings.encoder == "lstm":
            self.lstm = nn.LSTM(width, width, settings.layers, batch_first=True)

    def forward(self, embeddings: Tensor, patterns: Patterns) -> Tensor:
        """Each chain's e_c, (chains, d)."""
        table = torch.cat([self.widen(embeddings * self._gain), self.end])
        return _rows(self._encode(_rows(table, patterns.tokens), patterns), patterns.of_chain)

    def _encode(self, tokens: Tensor, patterns: Patterns) -> Tensor:
        if self.transformer is not None:
            tokens = tokens + _rows(self.positions, patterns.positions)
            return self.transformer(tokens, patterns.blocks, only_last=True)
        blocks = split_blocks(tokens, patterns.blocks)
        if self.lstm is None:
            return torch.cat([block.mean(1) for block in blocks])
        # Not every CPU that multiplies bf16 has an LSTM kernel for it.
        with torch.autocast(tokens.device.type, enabled=False):
            return torch.cat([self.lstm(block.float())[0][:, -1] for block in blocks])


def _rows(table: Tensor, rows: Ints) -> Tensor:
    return table.index_select(0, torch.as_tensor(rows, dtype=torch.int64, device=table.device))
