"""Scores of every entity at every node of a query tree, over known and predicted edges.

An intersection multiplies probabilities, a union is a noisy-or and a negation is the complement. A
projection follows the known edges of every source, and the predicted edges of the likeliest sources alone.
Its score is that of the best path, raised by the other paths as far as `Weights` trusts them. Nothing is
kept between queries, so memory is in proportion to entities and edges.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np
from numba import njit
from numpy.typing import NDArray

from lact.errors import LactError
from lact.graph.compiled import kernel
from lact.graph.edges import Edges, Ints
from lact.links.selection import Floats, largest
from lact.query.execute import compile_query
from lact.query.kernel import AND, ENTITY, NOT, NUMBER, OPERATION, OR, PARENT, PROJECT
from lact.query.tree import Compare, Query, post_order

BEAM = 48
# How many of a row's targets are re-ranked: more when few sources share the work.
MOST_CANDIDATES, _LEAST_CANDIDATES = 256, 24
_SCORES_PER_BATCH = 1 << 22
_SUREST = np.float32(0.99999)  # only what follows from known edges scores 1
_MOST_SCORES = 1 << 28


class Weights(NamedTuple):
    """The few numbers that validation queries choose."""

    known_support: float = 0.5  # trust in further paths whose last edge is known, from 0 to 1
    predicted_support: float = 0.5  # and in those whose last edge is predicted
    negation: float = 1.0  # the power of a complement
    slope: float = 1.0  # calibrates an answer's log-odds, with
    offset: float = 0.0


class PredictedRows(NamedTuple):
    start: NDArray[np.int64]  # (rows + 1,) a row's stretch of re-ranked targets, best first
    entity: Ints
    chance: Floats
    shares: Floats  # (rows, entities) the embedding's softmax over unknown targets


class Predictor(Protocol):
    tile: int  # the most rows in one call
    entities: int  # it has rows for so many entities
    relations: int  # and directed relations

    def predict(self, rows: Ints) -> PredictedRows: ...


class Trace(NamedTuple):
    """One query's nodes, in the order of its program. All but the program are (nodes, entities)."""

    program: Ints
    score: Floats
    best: Floats  # for a projection, the probability of the best path to each entity
    source: Ints  # and the source of that path's last edge


class Ranking(NamedTuple):
    entities: Ints  # best first
    scores: NDArray[np.float64]

    @classmethod
    def by_score(cls, entities: Ints, scores: NDArray[np.float64]) -> Ranking:
        order = np.argsort(-scores, kind="stable")
        return cls(entities[order], scores[order])

    def without(self, entities: Ints) -> Ranking:
        kept = ~np.isin(self.entities, entities)
        return Ranking(self.entities[kept], self.scores[kept])


class Ranker:
    """Without a predictor, the scores are the exact answers."""

    def __init__(
        self,
        edges: Edges,
        predictor: Predictor | None,
        weights: Weights,
        chances: Callable[[Compare], NDArray[Any]] | None = None,
    ) -> None:
        """`chances` scores every entity for a numeric condition."""
        self.edges, self.predictor, self.weights, self._chances = edges, predictor, weights, chances

    def trace(self, queries: Sequence[Query]) -> Iterator[Trace]:
        batch: list[tuple[Query, Ints]] = []
        room = _SCORES_PER_BATCH
        for query in queries:
            program = compile_query(query, conditions=self._chances is not None)
            if len(program) * len(self.edges.entity_start) > _MOST_SCORES:
                most = _MOST_SCORES // len(self.edges.entity_start)
                raise LactError(f"On a graph of this size, a ranked query may have up to {most} parts.")
            batch.append((query, program))
            room -= len(program) * len(self.edges.entity_start)
            if room <= 0:
                yield from self._trace_batch(*zip(*batch, strict=True))
                batch, room = [], _SCORES_PER_BATCH
        yield from self._trace_batch(*zip(*batch, strict=True)) if batch else ()

    def ranking(self, trace: Trace, known: Ints, top: int) -> Ranking:
        """Every known answer and the best `top` others, by calibrated probability."""
        others = trace.score[-1].copy()
        others[known] = 0
        best = largest(others, top)
        entities = np.concatenate([known, best[others[best] > 0]])
        return Ranking.by_score(entities, self.probabilities(trace.score[-1, entities]))

    def probabilities(self, scores: Floats) -> NDArray[np.float64]:
        """A root's scores, calibrated. 0 and 1 stay as they are."""
        with np.errstate(divide="ignore", over="ignore"):
            odds = (1 / scores.astype(np.float64) - 1) ** self.weights.slope * np.exp(-self.weights.offset)
        return 1 / (1 + odds)

    def _trace_batch(self, queries: Sequence[Query], programs: Sequence[Ints]) -> Iterator[Trace]:
        """The nodes of all the queries go level by level, so that their rows share matrix products."""
        sizes = list(map(len, programs))
        ends, nodes = np.cumsum(sizes), np.concatenate(programs)
        parents = np.where(nodes[:, PARENT] < 0, -1, nodes[:, PARENT] + np.repeat(ends - sizes, sizes))
        levels = np.zeros(len(nodes), int)
        children: list[list[int]] = [[] for _ in nodes]
        for node, parent in enumerate(parents.tolist()):
            if parent >= 0:
                levels[parent] = max(levels[parent], levels[node] + 1)
                children[parent].append(node)
        shape = len(nodes), len(self.edges.entity_start) - 1
        trace = Trace(
            nodes, np.zeros(shape, np.float32), np.zeros(shape, np.float32), np.zeros(shape, np.int32)
        )
        if self._chances:
            for node, part in enumerate(chain.from_iterable(map(post_order, queries))):
                if isinstance(part, Compare):
                    trace.score[node] = self._chances(part)
        for level in range(levels.max() + 1):
            own = np.flatnonzero(levels == level)
            projections = nodes[own, OPERATION] == PROJECT
            for node in own[~projections].tolist():
                self._combine(trace, node, children[node])
            self._project(trace, own[projections])
        for program, end in zip(programs, ends.tolist(), strict=True):
            rows = slice(end - len(program), end)
            yield Trace(program, trace.score[rows], trace.best[rows], trace.source[rows])

    def _combine(self, trace: Trace, node: int, children: list[int]) -> None:
        (operation, number, _), scores = trace.program[node], trace.score[children]
        if operation == ENTITY:
            trace.score[node, number] = 1
        elif operation == NOT:
            trace.score[node] = (1 - scores[0]) ** np.float32(self.weights.negation)
        elif operation == AND:
            trace.score[node] = scores.prod(0)
        elif operation == OR:
            # Added one at a time, since 1 - (1 - a)(1 - b) would round small scores to zero.
            for score in scores:
                trace.score[node] += score * (1 - trace.score[node])
            trace.score[node] = np.where(scores.max(0) < 1, np.minimum(trace.score[node], _SUREST), 1)

    def _project(self, trace: Trace, nodes: NDArray[np.int64]) -> None:
        """`score` sums the paths that end in a known edge, and `further` the others, until `_finish`."""
        for node in nodes.tolist():
            _follow_known(self.edges, trace, node)
        further = np.zeros((len(nodes), trace.score.shape[1]), np.float32)
        if predictor := self.predictor:
            rows = _beams(self.edges, trace, nodes, predictor.entities, predictor.relations)
            for start in range(0, len(rows), predictor.tile):
                tile = rows[start : start + predictor.tile]
                predicted = predictor.predict(tile[:, :3].copy())
                _follow_predicted(predicted, tile, np.searchsorted(nodes, tile[:, 3]), trace, further)
        for node, predicted_paths in zip(nodes.tolist(), further, strict=True):
            _finish(trace, node, predicted_paths, self.weights)


@kernel
def _beams(edges: Edges, trace: Trace, nodes: NDArray[np.int64], entities: int, relations: int) -> Ints:
    """Rows of source, relation, count and node, for the sources whose missing edges may matter most."""
    rows, count = np.empty((len(nodes) * BEAM, 4), np.int32), 0
    for node in nodes:
        relation, promise = trace.program[node, NUMBER], trace.score[node - 1].copy()
        if relation >= relations:
            continue
        # A source with many edges lacks more.
        for group in edges.relation_groups[
            edges.relation_start[relation] : edges.relation_start[relation + 1]
        ]:
            size = edges.group_start[group + 1] - edges.group_start[group]
            promise[edges.group_source[group]] *= 1 + np.sqrt(size) / 4
        beam = largest(promise[:entities], BEAM)
        for place, source in enumerate(beam[promise[beam] > promise[beam[0]] * 1e-4]):
            rows[count, 0], rows[count, 1], rows[count, 3] = source, relation, node
            rows[count, 2] = max(MOST_CANDIDATES // (1 + place), _LEAST_CANDIDATES)
            count += 1
    return rows[:count]


@kernel
def _follow_known(edges: Edges, trace: Trace, node: int) -> None:
    relation, given = trace.program[node, NUMBER], trace.score[node - 1]
    total, best, source = trace.score[node], trace.best[node], trace.source[node]
    for group in edges.relation_groups[edges.relation_start[relation] : edges.relation_start[relation + 1]]:
        chance = given[edges.group_source[group]]
        for edge in range(edges.group_start[group], edges.group_start[group + 1] if chance else 0):
            target = edges.targets[edge]
            total[target] += chance
            if chance > best[target]:
                best[target], source[target] = chance, edges.group_source[group]


@njit(cache=True, nogil=True, fastmath=True)
def _follow_predicted(
    predicted: PredictedRows, rows: Ints, places: NDArray[np.int64], trace: Trace, further: Floats
) -> None:
    """`rows` are source, relation, count and node. `further` sums each node's predicted paths."""
    for row in range(len(rows)):
        origin, node = rows[row, 0], rows[row, 3]
        targets = predicted.entity[predicted.start[row] : predicted.start[row + 1]]
        chances = predicted.chance[predicted.start[row] : predicted.start[row + 1]]
        if not len(targets):
            continue
        # Targets that were not re-ranked carry on from the last ones that were.
        shares, last = predicted.shares[row], len(targets) // 2
        scale = np.float32(np.median(chances[last:] / (shares[targets[last:]] + np.float32(1e-20))))
        ceiling, given = np.float32(np.median(chances[last:])), trace.score[node - 1, origin]
        for target in range(len(shares)):
            shares[target] = min(shares[target] * scale, ceiling)
        shares[targets] = chances
        total, best, source = further[places[row]], trace.best[node], trace.source[node]
        for target in range(len(shares)):
            chance = shares[target] * given
            total[target] += chance
            source[target] = origin if chance > best[target] else source[target]
            best[target] = max(best[target], chance)


@kernel
def _finish(trace: Trace, node: int, predicted: Floats, weights: Weights) -> None:
    score, best = trace.score[node], trace.best[node]
    for target in range(len(score)):
        known, guessed = score[target], predicted[target]
        # The best path is in one of the two sums. Taking it from both in proportion needs no look-up.
        rest = max(1 - best[target] / (known + guessed), 0) if best[target] else 0
        others = rest * (weights.known_support * known + weights.predicted_support * guessed)
        score[target] = (
            1
            if best[target] >= 1
            else min(best[target] + (1 - best[target]) * others / (1 + others), _SUREST)
        )
