"""Holding out facts of a graph that comes without splits."""

import hashlib
from collections.abc import Iterable

from lact.graph.build import Triple, Value
from lact.graph.graph import SPLITS, Split


def _split_of(key: str, held_out: float) -> Split:
    draw = int.from_bytes(hashlib.blake2b(key.encode(), digest_size=8).digest()) / 2**64
    return "test" if draw < held_out else "valid" if draw < 2 * held_out else "train"


def split_triples(triples: Iterable[Triple], held_out: float) -> dict[Split, list[Triple]]:
    """Give valid and test a share `held_out` each, keeping every entity in train.

    All triples between two entities fall on one side, so none is given away by its mirror image.
    """
    pairs: dict[tuple[str, ...], list[Triple]] = {}
    for triple in triples:
        pairs.setdefault(tuple(sorted(triple[::2])), []).append(triple)
    drawn = {pair: _split_of("\t".join(pair), held_out) for pair in pairs}
    trained = {entity for pair, split in drawn.items() if split == "train" for entity in pair}
    splits: dict[Split, list[Triple]] = {split: [] for split in SPLITS}
    for pair, split in drawn.items():
        splits[split if trained.issuperset(pair) else "train"] += pairs[pair]
        trained.update(pair)
    return splits


def split_values(values: Iterable[Value], held_out: float) -> dict[Split, list[Value]]:
    splits: dict[Split, list[Value]] = {split: [] for split in SPLITS}
    for value in values:
        splits[_split_of("\t".join(value[:2]), held_out)].append(value)
    return splits
