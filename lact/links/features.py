"""For a row, which is a source and a relation: its likeliest missing targets, and the evidence for each."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from lact.graph.compiled import kernel
from lact.graph.edges import Edges, Ints
from lact.links import paths
from lact.links.rules import Rules, stride_of
from lact.links.selection import Floats, largest
from lact.query.kernel import span_of

FEATURES = 29
LOG_SHARE = 0  # the feature that holds the embedding's own verdict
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
def _products(target: Floats, vectors: Floats) -> tuple[np.float32, ...]:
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


@kernel
def describe(
    sources: Sources, rows: Ints, vectors: Floats, logits: Floats, shares: Floats, known: Floats
) -> Candidates:
    """`rows` (rows, 3) are source, relation and how many candidates.

    `vectors` (rows, 2, d) score a target in each direction, and `shares` is the softmax of `logits`.
    """
    edges, entities = sources.edges, len(sources.entities)
    table = np.zeros((entities, paths.KINDS), np.float32)
    evidence = paths.Evidence(table, np.empty(entities, np.int32), np.zeros(1, np.int64))
    start = np.zeros(len(rows) + 1, np.int64)
    chosen = np.empty(rows[:, 2].sum(), np.int32)
    features = np.empty((len(chosen), FEATURES), np.float32)
    against = np.empty((4, vectors.shape[2]), np.float32)
    for row in range(len(rows)):
        source, relation, wanted = rows[row]
        paths.follow_rules(edges, sources.rules, source, relation, evidence)
        # A rule can put forward a target that the embedding overlooks.
        promise = shares[row].copy()
        for target in evidence.reached[: evidence.filled[0]]:
            promise[target] += table[target, paths.ONE_HOP] + 0.1 * table[target, paths.BEST_RULE]
        having, usual_size = paths.poll_alike(
            edges, sources.alike, sources.likeness, source, relation, evidence
        )
        paths.poll_traits(edges, source, relation, evidence)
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
                np.log1p(paths.degree(edges, source)),
                np.log1p(paths.degree(edges, target)),
                np.float64(target == source),
            )
            by_paths = (
                np.float64(having),
                np.float64(usual_size),
                np.sqrt(np.float64(table[target, paths.ONE_HOP])),
                np.sqrt(np.float64(table[target, paths.BEST_RULE])),
                np.log1p(30.0 * table[target, paths.ALL_RULES]),
                np.log1p(np.float64(table[target, paths.PATHS])),
                np.log1p(300.0 * table[target, paths.RARE_PATHS]),
                np.log1p(3.0 * table[target, paths.SOURCE_VOTE]),
                np.log1p(3.0 * table[target, paths.TARGET_VOTE]),
                np.float64(table[target, paths.BEST_VOTE]),
                np.sqrt(np.float64(table[target, paths.BEST_TRAIT])),
                np.log(0.003 + table[target, paths.ALL_TRAITS]),
                np.log1p(edges.entity_start[target + 1] - edges.entity_start[target]),
            )
            for place, value in enumerate(values + by_paths):
                features[start[row] + rank, place] = value
        paths.clear(evidence)
    return Candidates(start, chosen[: start[-1]], features[: start[-1]])
