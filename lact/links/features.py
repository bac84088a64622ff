"""For a row, which is a source and a relation: its likeliest missing targets, and the evidence for each."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from lact.graph.compiled import inlined, kernel
from lact.graph.edges import Edges, Ints
from lact.links.rules import MOST_ENDS, MOST_MIDDLES, NO_HOP, Rules, stride_of
from lact.links.selection import Floats, largest
from lact.query.kernel import span_of

FEATURES = 26
LOG_SHARE = 0  # the feature that holds the embedding's own verdict
# What a row gathers for each entity that its rules and look-alikes reach.
_ONE_HOP, _BEST_RULE, _ALL_RULES, _PATHS, _RARE_PATHS, _SOURCE_VOTE, _TARGET_VOTE, _BEST_VOTE, _REACHED = (
    range(9)
)
RULED_OUT = -1e4


class Sources(NamedTuple):
    """What the evidence is drawn from."""

    edges: Edges
    rules: Rules
    trained: int  # entities from this number on are not in train, and have zeros below
    entities: Floats  # (entities, d) the embedding
    norms: Floats  # (entities,)
    alike: Ints  # (entities, k) the nearest by cosine
    likeness: Floats  # (entities, k)


class Candidates(NamedTuple):
    """Of some rows, best first in each."""

    start: NDArray[np.int64]  # (rows + 1,)
    entity: Ints  # (candidates,)
    features: Floats  # (candidates, FEATURES)


@njit(cache=True, nogil=True, fastmath=True)
def _products(target: Floats, vectors: Floats) -> tuple[float, float, float, float]:
    first = second = third = fourth = np.float32(0)
    for place in range(len(target)):
        first += target[place] * vectors[0, place]
        second += target[place] * vectors[1, place]
        third += target[place] * vectors[2, place]
        fourth += target[place] * vectors[3, place]
    return first, second, third, fourth


@kernel
def rule_out_known(edges: Edges, rows: Ints, logits: Floats) -> Floats:
    """Take known targets out of `logits` (rows, entities). Returns their mean and log-sum-exp, (rows, 2)."""
    known = np.zeros((len(rows), 2), np.float32)
    for row in range(len(rows)):
        start, stop = span_of(edges, rows[row, 0], rows[row, 1])
        if stop > start:
            scores = logits[row][edges.targets[start:stop]]
            known[row, 0], known[row, 1] = (
                scores.mean(),
                scores.max() + np.log(np.exp(scores - scores.max()).sum()),
            )
            logits[row][edges.targets[start:stop]] = RULED_OUT
    return known


@inlined
def _reach(evidence: Floats, reached: Ints, count: int, entity: int) -> int:
    if evidence[entity, _REACHED]:
        return count
    evidence[entity, _REACHED], reached[count] = 1, entity
    return count + 1


@inlined
def _degree(edges: Edges, entity: int) -> int:
    return edges.group_start[edges.entity_start[entity + 1]] - edges.group_start[edges.entity_start[entity]]


@kernel
def _follow_rules(sources: Sources, source: int, relation: int, evidence: Floats, reached: Ints) -> int:
    edges, rules, count = sources.edges, sources.rules, 0
    for rule in range(rules.start[relation], rules.start[relation + 1]):
        confidence, second = rules.confidence[rule], rules.second[rule]
        start, stop = span_of(edges, source, rules.first[rule])
        for edge in range(start, stop, 1 if second == NO_HOP else stride_of(stop - start, MOST_MIDDLES)):
            middle = edges.targets[edge]
            if middle == source:
                continue
            if second == NO_HOP:
                count = _reach(evidence, reached, count, middle)
                evidence[middle, _ONE_HOP] = max(evidence[middle, _ONE_HOP], confidence)
                continue
            begin, end = span_of(edges, middle, second)
            for onward in range(begin, end if end - begin <= MOST_ENDS else begin):
                target = edges.targets[onward]
                if target != source and target != middle:
                    count = _reach(evidence, reached, count, target)
                    evidence[target, _BEST_RULE] = max(evidence[target, _BEST_RULE], confidence)
                    evidence[target, _ALL_RULES] += confidence
                    evidence[target, _PATHS] += 1
                    evidence[target, _RARE_PATHS] += confidence / ((stop - start) * (end - begin))
    return count


@kernel
def _poll_alike(
    sources: Sources, source: int, relation: int, evidence: Floats, reached: Ints, count: int
) -> tuple[int, float, float]:
    """Also returns the share of look-alikes that have the relation, and their mean log number of targets."""
    edges, having, log_sizes, weights = sources.edges, 0.0, 0.0, 1e-6
    for place in range(sources.alike.shape[1]):
        vote = sources.likeness[source, place] ** 2
        start, stop = span_of(edges, sources.alike[source, place], relation)
        weights, having, log_sizes = (
            weights + vote,
            having + vote * (stop > start),
            log_sizes + vote * np.log1p(stop - start),
        )
        for edge in range(start, stop, stride_of(stop - start, MOST_ENDS)):
            count = _reach(evidence, reached, count, edges.targets[edge])
            evidence[edges.targets[edge], _SOURCE_VOTE] += vote
    start, stop = span_of(edges, source, relation)
    for edge in range(start, stop, stride_of(stop - start, MOST_MIDDLES)):
        for place in range(sources.alike.shape[1]):
            target, vote = (
                sources.alike[edges.targets[edge], place],
                sources.likeness[edges.targets[edge], place],
            )
            count = _reach(evidence, reached, count, target)
            evidence[target, _TARGET_VOTE] += vote**2
            evidence[target, _BEST_VOTE] = max(evidence[target, _BEST_VOTE], vote)
    return count, having / weights, log_sizes / weights


@kernel
def describe(
    sources: Sources, rows: Ints, vectors: Floats, logits: Floats, shares: Floats, known: Floats
) -> Candidates:
    """`rows` (rows, 3) are source, relation and how many candidates.

    `vectors` (rows, 2, d) score a target in each direction, and `shares` is the softmax of `logits`.
    """
    edges, entities = sources.edges, len(sources.entities)
    evidence, reached = np.zeros((entities, _REACHED + 1), np.float32), np.empty(entities, np.int32)
    start = np.zeros(len(rows) + 1, np.int64)
    chosen = np.empty(rows[:, 2].sum(), np.int32)
    features = np.empty((len(chosen), FEATURES), np.float32)
    against = np.empty((4, vectors.shape[2]), np.float32)
    for row in range(len(rows)):
        source, relation, wanted = rows[row]
        count = _follow_rules(sources, source, relation, evidence, reached)
        count, having, usual_size = _poll_alike(sources, source, relation, evidence, reached, count)
        # A rule can put forward a target that the embedding overlooks.
        promise = shares[row].copy()
        for target in reached[:count]:
            promise[target] += evidence[target, _ONE_HOP] + 0.1 * evidence[target, _BEST_RULE]
        first, last = span_of(edges, source, relation)
        promise[edges.targets[first:last]] = -1
        best = largest(promise[: sources.trained], wanted)
        best = best[promise[best] >= 0]
        start[row + 1] = start[row] + len(best)

        against[:2], against[2], against[3] = (
            vectors[row],
            sources.entities[source] / sources.norms[source],
            0,
        )
        for edge in range(first, last, stride_of(last - first, 16)):
            against[3] += sources.entities[edges.targets[edge]]
        against[3] /= np.sqrt(np.square(against[3]).sum()) + np.float32(1e-12)
        top = best[np.argmax(shares[row][best[:8]])] if len(best) else 0
        normaliser = logits[row, top] - np.log(max(shares[row, top], 1e-30))
        unseen_share = normaliser - np.logaddexp(normaliser, known[row, 1]) if last > first else 0.0
        for rank, target in enumerate(best):
            forward, backward, like_source, like_known = _products(sources.entities[target], against)
            low, high = span_of(edges, target, relation ^ 1)
            chosen[start[row] + rank] = target
            values = (
                np.float64(max(forward - normaliser, -30)),
                np.float64(forward),
                np.float64(backward),
                np.float64(forward - known[row, 0] if last > first else 0),
                np.float64(max(unseen_share, -30)),
                np.log(max(shares[row, top], 1e-30)),
                np.log1p(rank),
                np.float64(like_source / sources.norms[target]),
                np.float64(like_known / sources.norms[target]),
                np.log1p(last - first),
                np.float64(last > first),
                np.log1p(high - low),
                np.float64(high > low),
                np.log1p(_degree(edges, source)),
                np.log1p(_degree(edges, target)),
                np.float64(target == source),
                np.float64(having),
                np.float64(usual_size),
                np.sqrt(np.float64(evidence[target, _ONE_HOP])),
                np.sqrt(np.float64(evidence[target, _BEST_RULE])),
                np.log1p(30.0 * evidence[target, _ALL_RULES]),
                np.log1p(np.float64(evidence[target, _PATHS])),
                np.log1p(300.0 * evidence[target, _RARE_PATHS]),
                np.log1p(3.0 * evidence[target, _SOURCE_VOTE]),
                np.log1p(3.0 * evidence[target, _TARGET_VOTE]),
                np.float64(evidence[target, _BEST_VOTE]),
            )
            for place in range(FEATURES):
                features[start[row] + rank, place] = values[place]
        for target in reached[:count]:
            for place in range(_REACHED + 1):
                evidence[target, place] = 0
    return Candidates(start, chosen[: start[-1]], features[: start[-1]])
