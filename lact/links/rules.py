"""Rules of one or two hops, r(s, t) if r1(s, m) and r2(m, t), with how often their paths bear them out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lact.graph.compiled import inlined, kernel, mix, slot_of
from lact.graph.edges import Edges, Ints

NO_HOP = -1
# A path takes at most so many of a first hop's targets, and no second hop that has more than so many.
MOST_MIDDLES, MOST_ENDS = 64, 256

_SOURCES_PER_RELATION = 2000
_RULES_PER_RELATION = 48
_SLOTS = 1 << 20
_UNSEEN_PATHS = 5  # added to each rule's paths, so that a rare rule earns less trust
_LEAST_CONFIDENCE = 0.002


class Rules(NamedTuple):
    start: Ints  # (directed relations + 1,) the stretch of rules that predict a relation
    first: Ints
    second: Ints  # NO_HOP for a rule of one hop
    confidence: NDArray[np.float32]


def mine_rules(edges: Edges, *, one_hop: bool) -> Rules:
    """Each relation's most useful rules. The work for a relation is bounded, however large the graph."""
    relations = len(edges.relation_start) - 1
    scratch = (
        np.zeros(_SLOTS, np.int64),
        np.zeros((_SLOTS, 3), np.int32),
        np.full(len(edges.entity_start), -1, np.int32),
    )
    rows = np.concatenate([_rules_from(edges, first, one_hop, *scratch) for first in range(relations)])
    rows = rows[np.lexsort((-rows[:, 4], rows[:, 0]))]
    rows = rows[np.arange(len(rows)) - np.searchsorted(rows[:, 0], rows[:, 0]) < _RULES_PER_RELATION]
    start = np.searchsorted(rows[:, 0], np.arange(relations + 1)).astype(np.int32)
    return Rules(
        start, rows[:, 1].astype(np.int32), rows[:, 2].astype(np.int32), rows[:, 3].astype(np.float32)
    )


@inlined
def stride_of(size: int, most: int) -> int:
    """The step that takes at most `most` of `size` things."""
    return max((size + most - 1) // most, 1)


@kernel
def _rules_from(
    edges: Edges, first: int, one_hop: bool, keys: NDArray[np.int64], tallies: Ints, last_link: Ints
) -> NDArray[np.float64]:
    """(rules, 5): the predicted relation, the two hops, the confidence and the worth."""
    paths = np.zeros(len(edges.relation_start))  # by second hop, with NO_HOP last
    used = [0][:0]
    groups = edges.relation_groups[edges.relation_start[first] : edges.relation_start[first + 1]]
    stride = stride_of(len(groups), _SOURCES_PER_RELATION)
    for group in groups[::stride]:
        source = edges.group_source[group]
        low, high = edges.entity_start[source], edges.entity_start[source + 1]
        base = edges.group_start[low]
        # For each entity, a linked list of the source's edges to it: the one before, and its relation.
        links = np.empty((edges.group_start[high] - base, 2), np.int32)
        for own in range(low, high):
            for edge in range(edges.group_start[own], edges.group_start[own + 1]):
                links[edge - base, 0], links[edge - base, 1] = (
                    last_link[edges.targets[edge]],
                    edges.group_relation[own],
                )
                last_link[edges.targets[edge]] = edge - base
        start, stop = edges.group_start[group], edges.group_start[group + 1]
        for middle in edges.targets[start : stop : stride_of(stop - start, MOST_MIDDLES)]:
            if middle == source:
                continue
            # One past the middle's groups stands for stopping at the middle.
            last = edges.entity_start[middle + 1]
            for onward in range(edges.entity_start[middle], last + one_hop):
                second = NO_HOP if onward == last else edges.group_relation[onward]
                begin, end = (
                    (0, 1) if onward == last else (edges.group_start[onward], edges.group_start[onward + 1])
                )
                for edge in range(begin, end if end - begin <= MOST_ENDS else begin):
                    target = middle if onward == last else edges.targets[edge]
                    if onward != last and (target == source or target == middle):  # noqa: SIM109
                        continue
                    paths[second] += 1
                    link = last_link[target]
                    while link >= 0:
                        predicted, link = links[link, 1], links[link, 0]
                        key = mix(predicted, second + 1) | 1 << 62
                        slot = slot_of(keys, key)
                        if keys[slot] == 0 and len(used) < _SLOTS // 2:
                            keys[slot] = key
                            tallies[slot, 0], tallies[slot, 1], tallies[slot, 2] = predicted, second, 0
                            used.append(slot)
                        tallies[slot, 2] += 1
        last_link[edges.targets[base : edges.group_start[high]]] = -1

    rules, count = np.empty((len(used), 5)), 0
    for slot in used:
        keys[slot] = 0
        predicted, second, hits = tallies[slot]
        confidence = hits / (paths[second] + _UNSEEN_PATHS)
        if hits > 1 and confidence >= _LEAST_CONFIDENCE and (second != NO_HOP or predicted != first):
            rules[count, :3] = np.array([predicted, first, second])
            rules[count, 3:] = confidence, np.sqrt(hits * stride) * confidence
            count += 1
    return rules[:count].copy()
