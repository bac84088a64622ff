"""The path and similarity evidence of one row, for every entity that it reaches."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lact.graph.compiled import inlined, kernel
from lact.graph.edges import Edges, Ints
from lact.links.rules import MOST_ENDS, MOST_MIDDLES, NO_HOP, Rules, stride_of
from lact.links.selection import Floats
from lact.query.kernel import span_of

ONE_HOP, BEST_RULE, ALL_RULES, PATHS, RARE_PATHS = range(5)
SOURCE_VOTE, TARGET_VOTE, BEST_VOTE = range(5, 8)
BEST_TRAIT, ALL_TRAITS = range(8, 10)
_HOLDERS, _REACHED = range(10, 12)
KINDS = 12

# `poll_traits` samples so many of an entity's relations, of a relation's targets, and of a trait's holders.
_RELATIONS, _TARGETS, _PEERS = 24, 4, 24


class Evidence(NamedTuple):
    """Scratch space, which `clear` readies for the next row."""

    table: Floats  # (entities, KINDS)
    reached: Ints  # (entities,) those whose rows of the table are in use
    filled: NDArray[np.int64]  # (1,) how many


@inlined
def _reach(evidence: Evidence, entity: int) -> None:
    if not evidence.table[entity, _REACHED]:
        evidence.table[entity, _REACHED], evidence.reached[evidence.filled[0]] = 1, entity
        evidence.filled[0] += 1


@inlined
def _add(evidence: Evidence, entity: int, kind: int, amount: float) -> None:
    _reach(evidence, entity)
    evidence.table[entity, kind] += amount


@inlined
def _raise(evidence: Evidence, entity: int, kind: int, amount: float) -> None:
    _reach(evidence, entity)
    evidence.table[entity, kind] = max(evidence.table[entity, kind], amount)


@inlined
def clear(evidence: Evidence) -> None:
    for place in range(evidence.filled[0]):
        for kind in range(KINDS):
            evidence.table[evidence.reached[place], kind] = 0
    evidence.filled[0] = 0


@inlined
def degree(edges: Edges, entity: int) -> int:
    return edges.group_start[edges.entity_start[entity + 1]] - edges.group_start[edges.entity_start[entity]]


@kernel
def follow_rules(edges: Edges, rules: Rules, source: int, relation: int, evidence: Evidence) -> None:
    for rule in range(rules.start[relation], rules.start[relation + 1]):
        confidence, second = rules.confidence[rule], rules.second[rule]
        start, stop = span_of(edges, source, rules.first[rule])
        for edge in range(start, stop, 1 if second == NO_HOP else stride_of(stop - start, MOST_MIDDLES)):
            middle = edges.targets[edge]
            if middle == source:
                continue
            if second == NO_HOP:
                _raise(evidence, middle, ONE_HOP, confidence)
                continue
            begin, end = span_of(edges, middle, second)
            for onward in range(begin, end if end - begin <= MOST_ENDS else begin):
                target = edges.targets[onward]
                if target != source and target != middle:
                    _raise(evidence, target, BEST_RULE, confidence)
                    _add(evidence, target, ALL_RULES, confidence)
                    _add(evidence, target, PATHS, 1)
                    _add(evidence, target, RARE_PATHS, confidence / ((stop - start) * (end - begin)))


@kernel
def poll_alike(
    edges: Edges, alike: Ints, likeness: Floats, source: int, relation: int, evidence: Evidence
) -> tuple[float, float]:
    """Also returns the share of look-alikes that have the relation, and their mean log number of targets."""
    having, log_sizes, weights = 0.0, 0.0, 1e-6
    for place in range(alike.shape[1]):
        vote = likeness[source, place] ** 2
        start, stop = span_of(edges, alike[source, place], relation)
        weights += vote
        having += vote * (stop > start)
        log_sizes += vote * np.log1p(stop - start)
        for edge in range(start, stop, stride_of(stop - start, MOST_ENDS)):
            _add(evidence, edges.targets[edge], SOURCE_VOTE, vote)
    start, stop = span_of(edges, source, relation)
    for edge in range(start, stop, stride_of(stop - start, MOST_MIDDLES)):
        for place in range(alike.shape[1]):
            target, vote = alike[edges.targets[edge], place], likeness[edges.targets[edge], place]
            _add(evidence, target, TARGET_VOTE, vote**2)
            _raise(evidence, target, BEST_VOTE, vote)
    return having / weights, log_sizes / weights


@kernel
def poll_traits(edges: Edges, source: int, relation: int, evidence: Evidence) -> None:
    """Rules with constants, found on demand. A trait is a relation with its target.

    Each of the source's traits votes for an entity with the share of its holders that reach it by `relation`.
    """
    named = np.empty(_PEERS * _PEERS, np.int32)
    low, high = edges.entity_start[source], edges.entity_start[source + 1]
    for group in range(low, high, stride_of(high - low, _RELATIONS)):
        start, stop = edges.group_start[group], edges.group_start[group + 1]
        most = _TARGETS * (4 if edges.group_relation[group] == relation else 1)
        for edge in range(start, stop, stride_of(stop - start, most)):
            trait, peers, count = edges.targets[edge], 0, 0
            begin, end = span_of(edges, trait, edges.group_relation[group] ^ 1)
            for holder in range(begin, end, stride_of(end - begin, _PEERS)):
                first, last = span_of(edges, edges.targets[holder], relation)
                if edges.targets[holder] == source or first == last:
                    continue
                peers += 1
                for onward in range(first, last, stride_of(last - first, _PEERS)):
                    target = edges.targets[onward]
                    if target != trait:
                        named[count] = target
                        count += evidence.table[target, _HOLDERS] == 0
                        evidence.table[target, _HOLDERS] += 1
            for place in range(count):
                target = named[place]
                confidence = evidence.table[target, _HOLDERS] / (peers + 3)
                evidence.table[target, _HOLDERS] = 0
                _raise(evidence, target, BEST_TRAIT, confidence)
                _add(evidence, target, ALL_TRAITS, confidence**2)
