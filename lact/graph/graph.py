"""A knowledge graph with its splits, labels and numeric values."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lact.errors import LactError
from lact.graph.edges import Edges, Ints, index_edges
from lact.graph.names import Names, quote

Split = Literal["train", "valid", "test"]
Observed = Literal["train", "train+valid", "all"]

SPLITS: tuple[Split, ...] = ("train", "valid", "test")
_OBSERVED_SPLITS: dict[Observed, tuple[Split, ...]] = {
    "train": SPLITS[:1],
    "train+valid": SPLITS[:2],
    "all": SPLITS,
}
THROUGH: dict[Split, Observed] = {"train": "train", "valid": "train+valid", "test": "all"}
BEFORE: dict[Split, Observed] = {"valid": "train", "test": "train+valid"}

VALUE = np.dtype([("entity", np.int32), ("attribute", np.int32), ("value", np.float64)])


def splits_in(observed: Observed) -> tuple[Split, ...]:
    if observed not in tuple(_OBSERVED_SPLITS):
        raise LactError(f'"observed" must be train, train+valid or all, not {quote(observed)}.')
    return _OBSERVED_SPLITS[observed]


def check_split(name: object) -> Split:
    for split in SPLITS:
        if name == split:
            return split
    raise LactError(f'"split" must be train, valid or test, not {quote(name)}.')


class Vocabulary(NamedTuple):
    """A graph's names without its facts."""

    entities: Names
    relations: Names


@dataclass(eq=False)
class Graph:
    """Things are numbered by first appearance, train first, so held-out facts renumber nothing in train."""

    entities: Names
    relations: Names
    attributes: Names
    triples: dict[Split, Ints]  # (n, 3) head, relation, tail
    values: dict[Split, NDArray[Any]]  # (n,) of VALUE
    # Ids that have values but that the BetaE protocol leaves out of `entities`; numbered after them.
    outsiders: list[str] = field(default_factory=list)
    betae: Path | None = None  # the folder of BetaE's id maps and official queries
    _edges: dict[Observed, Edges] = field(default_factory=dict, repr=False)

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.entities, self.relations)

    def edges(self, observed: Observed) -> Edges:
        """The index of the observed splits alone: what retrieval and models are given."""
        if observed not in self._edges:
            triples = np.concatenate([self.triples[split] for split in splits_in(observed)])
            self._edges[observed] = index_edges(triples, len(self.entities), len(self.relations))
        return self._edges[observed]

    def official_queries(self, split: Split) -> Path | None:
        path = self.betae / f"{split}-queries.pkl" if self.betae else None
        return path if path and path.is_file() else None

    def shared_triples(self, split: Split, other: "Graph") -> int:
        """How many triples of `split` are in the training split of `other`, going by ids."""
        entity, relation = (
            np.array([ours.index.get(id_, -1) for id_ in theirs.ids])
            for ours, theirs in ((self.entities, other.entities), (self.relations, other.relations))
        )
        heads, kinds, tails = other.triples["train"].T
        renumbered = np.column_stack([entity[heads], relation[kinds], entity[tails]])
        sizes = (len(self.entities), len(self.relations), len(self.entities))
        theirs = np.ravel_multi_index(tuple(renumbered[renumbered.min(axis=1) >= 0].T), sizes)
        return int(np.isin(np.ravel_multi_index(tuple(self.triples[split].T), sizes), theirs).sum())

    @cached_property
    def fingerprint(self) -> str:
        names = [(each.ids, each.labels) for each in (self.entities, self.relations, self.attributes)]
        arrays = [table[split] for table in (self.triples, self.values) for split in SPLITS]
        digest = hashlib.sha256(json.dumps([names, self.outsiders, list(map(len, arrays))]).encode())
        for array in arrays:
            digest.update(array.tobytes())
        return digest.hexdigest()[:16]
