"""Holding out facts of a graph that comes without splits.

A fact's side follows from a hash of its names, so other facts and the order of rows do not move it. The one
exception is a fact that goes to train because an entity, relation or attribute would have none there.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lact.graph.edges import Ints, Keys
from lact.graph.graph import SPLITS, Graph
from lact.graph.names import local_name

HELD_OUT = 0.05
TRAIN, UNSETTLED = 0, -1

Sides = NDArray[np.int8]  # a place in SPLITS, or UNSETTLED


def hold_out(
    graph: Graph, share: float = HELD_OUT, before: Graph | None = None, *, trained: bool = False
) -> Graph:
    """Give valid and test `share` each. What the graph `before` holds stays on its side.

    If a model was `trained` on `before`, that holds even for an entity which is then absent from train.

    All triples between two entities fall on one side, so none is given away by its mirror image.
    """
    triples, values = graph.all_triples(), graph.all_values()
    hashes = _hashes(graph.valued_entities.ids)
    heads, tails = hashes[triples[:, 0]], hashes[triples[:, 2]]
    pairs = pair_keys(triples)
    triple_sides = _sides(
        _mixed(np.minimum(heads, tails), np.maximum(heads, tails)),
        share,
        _earlier_pair_sides(pairs, graph, before),
        pairs,
        [triples[:, ::2], triples[:, 1:2]],
        trained,
    )
    slots = slot_keys(values["entity"], values["attribute"])
    value_sides = _sides(
        _mixed(hashes[values["entity"]], _hashes(graph.attributes.ids)[values["attribute"]]),
        share,
        _earlier_value_sides(slots, graph, before),
        slots,
        [values["attribute"][:, None]],
        trained,
    )
    return replace(
        graph,
        triples={split: triples[triple_sides == side] for side, split in enumerate(SPLITS)},
        values={split: values[value_sides == side] for side, split in enumerate(SPLITS)},
    )


def pair_keys(triples: Ints) -> Keys:
    """Equal for triples between the same two entities, in either direction."""
    heads, tails = triples[:, 0].astype(np.int64), triples[:, 2].astype(np.int64)
    return np.minimum(heads, tails) << 32 | np.maximum(heads, tails)


def slot_keys(entities: Ints, attributes: Ints) -> Keys:
    """Equal for values of one entity and attribute, and ordered by the two."""
    return entities.astype(np.int64) << 32 | attributes


def _sides(
    hashes: NDArray[np.uint64], share: float, earlier: Sides, units: Keys, needs: list[Ints], firm: bool
) -> Sides:
    """Facts of one unit share a side. Each of `needs` (facts, k) has things that need a fact in train."""
    draws = hashes / 2.0**64
    sides = np.where(earlier == UNSETTLED, 2 - np.digitize(draws, [share, 2 * share]), earlier)
    for things in needs:
        covered = np.zeros(things.max(initial=0) + 1, bool)
        covered[things[sides == TRAIN]] = True
        free = np.flatnonzero((sides != TRAIN) & ((earlier == UNSETTLED) | (not firm)))
        free = free[np.argsort(hashes[free], kind="stable")]
        held, first = np.unique(things[free], return_index=True)
        rescued = units[free[first[~covered[held]] // things.shape[1]]]
        sides[free[np.isin(units[free], rescued)]] = TRAIN
    return sides.astype(np.int8)


def _earlier_pair_sides(pairs: Keys, graph: Graph, before: Graph | None) -> Sides:
    if before is None:
        return np.full(len(pairs), UNSETTLED, np.int8)
    number = graph.entities.numbers(before.entities.ids)
    tables = (number[before.triples[split][:, [0, 0, 2]]] for split in SPLITS)
    return _found_in(pairs, [pair_keys(rows[rows.min(1) >= 0]) for rows in tables])


def _earlier_value_sides(slots: Keys, graph: Graph, before: Graph | None) -> Sides:
    if before is None or not len(slots):
        return np.full(len(slots), UNSETTLED, np.int8)
    entity = graph.valued_entities.numbers(before.valued_entities.ids)
    attribute = graph.attributes.numbers(before.attributes.ids)
    # A name that the graph has lost is -1, which makes a key that nothing matches.
    return _found_in(
        slots,
        [slot_keys(entity[rows["entity"]], attribute[rows["attribute"]]) for rows in before.values.values()],
    )


def _found_in(keys: Keys, splits: list[Keys]) -> Sides:
    """The first split that holds each key."""
    known = np.concatenate([*splits, [np.iinfo(np.int64).max]])
    sides = np.repeat([*range(len(splits)), UNSETTLED], [*map(len, splits), 1]).astype(np.int8)
    order = np.argsort(known, kind="stable")
    places = order[np.searchsorted(known[order], keys)]
    return np.where(known[places] == keys, sides[places], np.int8(UNSETTLED))


def _hashes(ids: Iterable[str]) -> NDArray[np.uint64]:
    """Of local names, so that a graph splits alike as a table and as RDF."""
    names = (local_name(id_).encode(errors="replace") for id_ in ids)
    return np.frombuffer(b"".join(hashlib.blake2b(name, digest_size=8).digest() for name in names), "<u8")


def _mixed(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.uint64]:
    mixed = first * np.uint64(0x9E3779B97F4A7C15) + second
    return np.asarray((mixed ^ mixed >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9))
