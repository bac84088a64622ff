"""The Enhanced Tree of Chains (Eq. 10): each query's chains with the smallest scores."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lact.graph.compiled import kernel, mix, slot_of
from lact.graph.edges import Ints
from numeric.facts import Facts, Floats
from numeric.retrieval import Trees


class Chains(NamedTuple):
    """Some chains of some queries, query by query."""

    query: NDArray[np.int64]  # (chains,) the query's place in its batch
    source: Ints  # (chains,)
    visits: Ints  # (chains,)
    relations: Ints  # (chains, hops) as in `Trees`
    entities: Ints  # (chains, hops + 1) as in `Trees`

    @classmethod
    def of(cls, trees: Trees, chosen: NDArray[np.int64]) -> Chains:
        stop = trees.chain_stop[chosen]
        path = trees.stop_path[stop]
        return cls(
            trees.path_query[path].astype(np.int64),
            trees.chain_source[chosen],
            trees.stop_visits[stop],
            trees.path_relations[path],
            trees.stop_entities[stop],
        )

    def take(self, rows: NDArray[Any]) -> Chains:
        return Chains(*(column[rows] for column in self))


@kernel
def first_found(trees: Trees, count: int) -> NDArray[np.int64]:
    """The first chains that each query's walks found: a random choice, which owes nothing to a model."""
    chosen = np.empty(count * (len(trees.chain_start) - 1), np.int64)
    kept = 0
    for query in range(len(trees.chain_start) - 1):
        start = trees.chain_start[query]
        for chain in range(start, min(start + count, trees.chain_start[query + 1])):
            chosen[kept] = chain
            kept += 1
    return chosen[:kept]


@kernel
def nearest(
    trees: Trees,
    facts: Facts,
    path_scores: Floats,
    attribute_scores: Floats,
    count: int,
    per_pattern: int,
    prior: float,
) -> NDArray[np.int64]:
    """A chain scores its path's (paths,) plus its source attribute's (queries, attributes).

    `prior` times the log of its visits is taken off. Of a pattern's chains, the first found compete.
    """
    queries = len(trees.chain_start) - 1
    chosen = np.empty(count * queries, np.int64)
    kept = 0
    for query in range(queries):
        start, end = trees.chain_start[query], trees.chain_start[query + 1]
        slots = 1 << int(np.ceil(np.log2(2 * (end - start) + 2)))
        patterns, taken = np.zeros(slots, np.int64), np.zeros(slots, np.int32)
        candidates, scores = np.empty(end - start, np.int64), np.empty(end - start)
        found = 0
        for chain in range(start, end):
            path = trees.stop_path[trees.chain_stop[chain]]
            attribute = facts.attribute[trees.chain_source[chain]]
            pattern = mix(path, attribute) | 1 << 62
            slot = slot_of(patterns, pattern)
            patterns[slot] = pattern
            if taken[slot] < per_pattern:
                taken[slot] += 1
                candidates[found] = chain
                bonus = prior * np.log(trees.stop_visits[trees.chain_stop[chain]])
                scores[found] = path_scores[path] + attribute_scores[query, attribute] - bonus
                found += 1
        limit = np.partition(scores[:found], count - 1)[count - 1] if found > count else np.inf
        ties = count - (scores[:found] < limit).sum()
        for place in range(found):
            ties -= scores[place] == limit
            if scores[place] < limit or (scores[place] == limit and ties >= 0):
                chosen[kept] = candidates[place]
                kept += 1
    return chosen[:kept]
