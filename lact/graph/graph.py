"""A knowledge graph with its splits, labels and numeric values."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lact.errors import LactError
from lact.graph.dates import date_text, number_text
from lact.graph.edges import Edges, Ints, Keys, index_edges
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
    attributes: Names = Names("attribute", (), {})
    prefixes: Mapping[str, str] = MappingProxyType({})
    dates: Sequence[str] = ()


@dataclass
class Notes:
    """What is known of how a graph was made."""

    dates: list[str] = field(default_factory=list)  # the attributes whose values are dates, in years
    prefixes: dict[str, str] = field(default_factory=dict)  # those that its RDF declared
    options: dict[str, Any] = field(default_factory=dict)  # how its tables were read
    tables: dict[str, list[str]] = field(default_factory=dict)  # each kind of row, with its columns
    # Each kind of numbered row, with its ids. A kind that is part of its ids, as in `order:17`, lists none.
    kinds: dict[str, list[str]] = field(default_factory=dict)
    # By fingerprint, the entities, relations, triples and values that it had before each update.
    history: dict[str, dict[str, int]] = field(default_factory=dict)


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
    notes: Notes = field(default_factory=Notes)
    _edges: dict[Observed, Edges] = field(default_factory=dict, init=False, repr=False)

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(
            self.entities, self.relations, self.attributes, self.notes.prefixes, self.notes.dates
        )

    @cached_property
    def valued_entities(self) -> Names:
        """Those that `values` can number."""
        if not self.outsiders:
            return self.entities
        return Names("entity", self.entities.ids + self.outsiders, self.entities.label_of)

    def all_triples(self, observed: Observed = "all") -> Ints:
        return np.concatenate([self.triples[split] for split in splits_in(observed)])

    def all_values(self, observed: Observed = "all") -> NDArray[Any]:
        return np.concatenate([self.values[split] for split in splits_in(observed)])

    def is_date(self, attribute: int) -> bool:
        return self.attributes.ids[attribute] in self.notes.dates

    def value_text(self, attribute: int, value: float, digits: int = 6) -> str:
        return date_text(value) if self.is_date(attribute) else number_text(value, digits)

    def sizes(self) -> dict[str, int]:
        return {
            "entities": len(self.entities),
            "relations": len(self.relations),
            "attributes": len(self.attributes),
            "triples": sum(map(len, self.triples.values())),
            "values": sum(map(len, self.values.values())),
        }

    def edges(self, observed: Observed) -> Edges:
        """The index of the observed splits alone: what retrieval and models are given."""
        if observed not in self._edges:
            triples = self.all_triples(observed)
            self._edges[observed] = index_edges(triples, len(self.entities), len(self.relations))
        return self._edges[observed]

    def official_queries(self, split: Split) -> Path | None:
        path = self.betae / f"{split}-queries.pkl" if self.betae else None
        return path if path and path.is_file() else None

    def shared_triples(self, split: Split, other: Graph) -> int:
        """How many triples of `split` are in the training split of `other`, going by ids."""
        entity, relation = (
            self.entities.numbers(other.entities.ids),
            self.relations.numbers(other.relations.ids),
        )
        heads, kinds, tails = other.triples["train"].T
        renumbered = np.column_stack([entity[heads], relation[kinds], entity[tails]])
        theirs = self.keys_of(renumbered[renumbered.min(axis=1) >= 0])
        return int(np.isin(self.keys_of(self.triples[split]), theirs).sum())

    @property
    def triple_shape(self) -> tuple[int, int, int]:
        return len(self.entities), len(self.relations), len(self.entities)

    def keys_of(self, triples: Ints) -> Keys:
        """One number for each triple, in the triples' own order."""
        return np.asarray(np.ravel_multi_index(tuple(triples.T), self.triple_shape))

    @cached_property
    def fingerprint(self) -> str:
        names = [(each.ids, each.labels) for each in (self.entities, self.relations, self.attributes)]
        arrays = [table[split] for table in (self.triples, self.values) for split in SPLITS]
        digest = hashlib.sha256(json.dumps([names, self.outsiders, list(map(len, arrays))]).encode())
        for array in arrays:
            digest.update(array.tobytes())
        return digest.hexdigest()[:16]
