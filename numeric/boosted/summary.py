"""What each pattern of an entity's Tree of Chains reaches: the median, least and greatest source value."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lact.graph.compiled import inlined, kernel, mix
from lact.graph.edges import Ints, degrees, stretches
from lact.graph.graph import VALUE
from numeric.facts import Facts, Floats
from numeric.retrieval import NO_HOP, Trees, retrieve
from numeric.settings import RetrievalSettings

# NEAREST is the value of the source whose other attributes are most like the entity's, and GAP how unlike.
MEDIAN, LEAST, GREATEST, NEAREST, GAP = range(5)
# Of the sources: their mean deviation and number, the share of the walks that found them, and the logarithm
# of the number of edges at the median's end, and at the busiest entity on the way there.
SPREAD, SOURCES, SHARE, END_EDGES, HUB_EDGES = range(5, 10)
STATISTICS = 10
# No attribute is asked for, so one tree serves them all.
_ANY_ATTRIBUTE = -1
_CHAINS_PER_BATCH = 1 << 22


class Summary(NamedTuple):
    """A row for each pattern that reaches a value from each of some entities."""

    start: Ints  # (entities + 1,)
    key: NDArray[np.int64]  # (rows,) the pattern's hash
    source: Ints  # (rows,) its source attribute
    hops: NDArray[np.int8]  # (rows,)
    statistics: NDArray[np.float32]  # (rows, STATISTICS)
    chain: Ints  # (rows, 4) that of each statistic up to NEAREST, among the chains of `Trees`

    def of(self, entities: NDArray[np.integer]) -> Summary:
        """For some of its entities, by their places."""
        rows = stretches(self.start, entities)[1]
        start = np.append(0, np.diff(self.start)[entities].cumsum()).astype(np.int32)
        return Summary._make([start, *(column[rows] for column in self[1:])])

    @classmethod
    def joined(cls, parts: list[Summary]) -> Summary:
        start = np.append(0, np.concatenate([np.diff(part.start) for part in parts]).cumsum())
        return cls(start.astype(np.int32), *map(np.concatenate, list(zip(*parts, strict=True))[1:]))


class Summariser:
    def __init__(self, facts: Facts, scaled: Floats, settings: RetrievalSettings) -> None:
        """`scaled` are the values of `facts` as the model sees them."""
        self.facts, self._settings = facts, settings.model_copy(update={"same_attribute": False})
        self._scaled = facts._replace(value=scaled)
        self._rank = np.argsort(np.lexsort((scaled, facts.attribute)))
        self._busy = np.zeros(len(facts.value_start))
        self._busy[: len(facts.edges.entity_start) - 1] = np.log1p(degrees(facts.edges))
        # Bounds the memory of a batch's chains.
        crowding = len(scaled) / max(len(np.unique(facts.entity)), 1)
        self.batch_size = int(
            np.clip(_CHAINS_PER_BATCH / (settings.walks * settings.hops * crowding + 1), 1, 512)
        )

    def summarise_all(self, entities: NDArray[np.integer]) -> Summary:
        batches = np.array_split(entities, len(entities) // self.batch_size + 1)
        return Summary.joined([self.summarise(self.trees(batch)) for batch in batches])

    def trees(self, entities: NDArray[np.integer]) -> Trees:
        queries = np.zeros(len(entities), VALUE)
        queries["entity"], queries["attribute"] = entities, _ANY_ATTRIBUTE
        return retrieve(self.facts, queries, self._settings, 0)

    def summarise(self, trees: Trees) -> Summary:
        return _summarise(trees, self._scaled, self._rank, self._busy, self._settings.walks)


@inlined
def _gap(facts: Facts, entity: int, source: int) -> float:
    """The least difference between two entities in an attribute other than the source's."""
    gap, other = np.inf, facts.entity[source]
    for ours in range(facts.value_start[entity], facts.value_start[entity + 1]):
        for theirs in range(facts.value_start[other], facts.value_start[other + 1]):
            if facts.attribute[ours] == facts.attribute[theirs] and theirs != source:
                gap = min(gap, abs(facts.value[ours] - facts.value[theirs]))
    return gap


@kernel
def _summarise(trees: Trees, facts: Facts, rank: NDArray[np.int64], busy: Floats, walks: int) -> Summary:
    most, queries = len(trees.chain_stop), len(trees.chain_start) - 1
    start, keys, sources = np.zeros(queries + 1, np.int32), np.empty(most, np.int64), np.empty(most, np.int32)
    hops, witnesses = np.empty(most, np.int8), np.empty((most, NEAREST + 1), np.int32)
    statistics, rows = np.empty((most, STATISTICS), np.float32), 0
    for query in range(queries):
        low, high = trees.chain_start[query], trees.chain_start[query + 1]
        paths = trees.stop_path[trees.chain_stop[low:high]]
        chains = low + np.argsort(paths.astype(np.int64) << 32 | rank[trees.chain_source[low:high]])
        stops, found = trees.chain_stop[chains], trees.chain_source[chains]
        paths, visits = trees.stop_path[stops], trees.stop_visits[stops]
        kinds, values, first = facts.attribute[found], facts.value[found], 0
        while first < len(chains):
            end, total = first, 0
            while end < len(chains) and paths[end] == paths[first] and kinds[end] == kinds[first]:
                total, end = total + visits[end], end + 1
            middle, below = first, visits[first]
            while 2 * below < total:
                middle += 1
                below += visits[middle]
            walk = trees.stop_entities[stops[middle]]
            spread, gap, nearest = 0.0, np.inf, middle
            for place in range(first, end):
                spread += visits[place] * abs(values[place] - values[middle])
                own = _gap(facts, walk[0], found[place])
                if own < gap:
                    gap, nearest = own, place
            key, length, hub = np.int64(kinds[first]), 0, 0.0
            for relation in trees.path_relations[paths[first]]:
                key = mix(key, relation + 1)
                if relation != NO_HOP:
                    hub, length = max(hub, busy[walk[length]] if length else 0), length + 1
            keys[rows], sources[rows], hops[rows] = key, kinds[first], length
            row = statistics[rows]
            for statistic, place in enumerate((middle, first, end - 1, nearest)):
                row[statistic], witnesses[rows, statistic] = values[place], chains[place]
            row[GAP], row[SPREAD] = gap, spread / total
            row[SOURCES], row[SHARE] = end - first, total / walks
            row[END_EDGES], row[HUB_EDGES] = busy[walk[length]], hub
            rows, first = rows + 1, end
        start[query + 1] = rows
    return Summary(
        start,
        keys[:rows].copy(),
        sources[:rows].copy(),
        hops[:rows].copy(),
        statistics[:rows].copy(),
        witnesses[:rows].copy(),
    )
