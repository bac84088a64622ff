"""The index that graph kernels walk: every triple in both directions, grouped by (source, relation).

Relation `k` of the graph is the directed relation `2k`, and its inverse is `2k + 1`, as in BetaE.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int32]
Keys = NDArray[np.int64]


class Edges(NamedTuple):
    """A group is the sorted targets of one source under one directed relation."""

    entity_start: Ints  # (entities + 1,) an entity's groups, sorted by relation
    group_source: Ints  # (groups,)
    group_relation: Ints  # (groups,)
    group_start: Ints  # (groups + 1,) a group's stretch of `targets`
    targets: Ints  # (2 * triples,)
    relation_start: Ints  # (2 * relations + 1,) a relation's stretch of `relation_groups`
    relation_groups: Ints  # (groups,)


def directed(relation: int, *, inverse: bool) -> int:
    return 2 * relation + inverse


def as_triples(facts: Ints) -> Ints:
    """Rows of source, directed relation and target, as head, relation and tail."""
    source, relation, target = facts.T
    forward = np.column_stack([source, relation >> 1, target])
    return np.where(relation[:, None] & 1, forward[:, ::-1], forward)


def groups_of(keys: NDArray[np.integer]) -> list[NDArray[np.int64]]:
    """The places of each distinct key, in the order of the keys."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(order) else []


def among(numbers: NDArray[np.integer], ordered: NDArray[np.integer]) -> NDArray[np.bool_]:
    """`np.isin` for sorted `ordered`, and several times faster."""
    return np.searchsorted(ordered, numbers, "right") > np.searchsorted(ordered, numbers)


def degrees(edges: Edges) -> Ints:
    return np.diff(edges.group_start[edges.entity_start])


def stretches(starts: Ints, chosen: NDArray[np.integer]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Every place in the chosen stretches, after the position in `chosen` of the one that it is in."""
    sizes = starts[chosen + 1] - starts[chosen]
    owner = np.repeat(np.arange(len(chosen)), sizes)
    return owner, (starts[chosen] - (sizes.cumsum() - sizes))[owner] + np.arange(len(owner))


def index_edges(triples: Ints, entities: int, relations: int) -> Edges:
    """Index distinct (head, relation, tail) rows."""
    heads, kinds, tails = triples.T.astype(np.int64)
    width = 2 * relations
    groups = np.concatenate([heads * width + 2 * kinds, tails * width + 2 * kinds + 1])
    groups, targets = np.divmod(np.sort(groups * entities + np.concatenate([tails, heads])), entities)
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    sources, group_relations = np.divmod(groups[starts], width)
    by_relation = np.argsort(group_relations, kind="stable")
    arrays = (
        np.searchsorted(sources, np.arange(entities + 1)),
        sources,
        group_relations,
        np.append(starts, len(targets)),
        targets,
        np.searchsorted(group_relations[by_relation], np.arange(width + 1)),
        by_relation,
    )
    return Edges(*(array.astype(np.int32) for array in arrays))
