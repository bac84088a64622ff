"""Triples held out of train, on which everything but the embedding is fitted."""

from typing import NamedTuple

import numpy as np

from lact.graph.edges import Ints
from lact.graph.split import pair_keys

PARTS = 8
# This share of the first fold is shown to no part of its model, so that prompts can hide it.
RESERVED_SHARE = 1 / 3


class Fold(NamedTuple):
    kept: Ints  # (n, 3) triples
    held: Ints
    reserved: Ints


def holds_out_pairs(train: Ints, valid: Ints) -> bool:
    """Whether the graph's split keeps a held-out triple's two entities unlinked in train."""
    if not len(valid):
        return False
    pairs, counts = np.unique(pair_keys(train), return_counts=True)
    return bool(np.isin(pair_keys(valid), pairs).mean() < counts[counts > 1].sum() / len(train) / 4)


def draw_folds(train: Ints, count: int, whole_pairs: bool, seed: int) -> list[Fold]:
    """Disjoint eighths of train. As in a benchmark's split, an entity of a held triple keeps some edge."""
    units = np.unique(pair_keys(train), return_inverse=True)[1] if whole_pairs else np.arange(len(train))
    draws = np.random.default_rng(seed).random(len(train))[units] * PARTS
    folds = []
    for number in range(count):
        out = draws.astype(int) == number
        out &= np.isin(train[:, ::2], train[~out, ::2]).all(1)
        reserved = out & (draws < RESERVED_SHARE)
        folds.append(Fold(train[~out], train[out & ~reserved], train[reserved]))
    return folds
