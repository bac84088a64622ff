"""Query-guided retrieval of the Tree of Chains (Eq. 6): seeded random walks without cycles.

A walk takes one of an entity's relations uniformly, then one of its targets. Every value of every entity
that it reaches starts a chain. Each query has its own random stream, so its tree depends neither on the
other queries nor on the number of threads.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lact.graph.compiled import inlined, kernel, mix, slot_of
from lact.graph.edges import Edges, Ints
from numeric.facts import Facts, Values
from numeric.settings import RetrievalSettings

NO_HOP = -1
# How often a walk draws again when its step would close a cycle, before it ends.
_REDRAWS = 4


class Trees(NamedTuple):
    """The trees of some queries, in the order of discovery. A stop is a path with the entity at its end.

    A pattern is a path with a source attribute, and a chain is a stop with one of that entity's values.
    """

    path_query: Ints  # (paths,)
    path_relations: Ints  # (paths, hops) directed, outward from the query's entity, padded with NO_HOP
    stop_start: Ints  # (queries + 1,) a query's stretch of the stops
    stop_path: Ints  # (stops,)
    stop_visits: Ints  # (stops,) the walks that came this way
    stop_entities: Ints  # (stops, hops + 1) the first such walk, from the query's entity, padded with NO_HOP
    chain_start: Ints  # (queries + 1,)
    chain_stop: Ints  # (chains,)
    chain_source: Ints  # (chains,) a position among the values of `Facts`


def retrieve(
    facts: Facts, queries: Values, settings: RetrievalSettings, draw: int, threads: int = 1
) -> Trees:
    """`queries` gives entities and attributes; its values are not read. Each `draw` has other walks."""
    stream = mix(settings.seed, draw)

    def grow(part: Values) -> Trees:
        entities, attributes = (np.ascontiguousarray(part[column]) for column in ("entity", "attribute"))
        sizes = settings.walks, settings.hops
        return _grow(facts, entities, attributes, *sizes, settings.same_attribute, stream)

    if threads == 1 or len(queries) < 2 * threads:
        return grow(queries)
    with ThreadPoolExecutor(threads) as pool:
        return _joined(list(pool.map(grow, np.array_split(queries, threads))))


def _joined(parts: list[Trees]) -> Trees:
    queries = paths = stops = chains = 0
    shifted = []
    for part in parts:
        shifted.append(
            part._replace(
                path_query=part.path_query + queries,
                stop_start=part.stop_start[queries > 0 :] + stops,
                stop_path=part.stop_path + paths,
                chain_start=part.chain_start[queries > 0 :] + chains,
                chain_stop=part.chain_stop + stops,
            )
        )
        queries += len(part.stop_start) - 1
        paths += len(part.path_query)
        stops += len(part.stop_path)
        chains += len(part.chain_stop)
    return Trees(*map(np.concatenate, zip(*shifted, strict=True)))


@inlined
def _step(edges: Edges, walk: Ints, length: int, state: int) -> tuple[int, int]:
    """A relation and an entity that is not yet in the walk, or NO_HOP twice."""
    entity = walk[length]
    if entity + 1 >= len(edges.entity_start):
        return NO_HOP, NO_HOP
    first = edges.entity_start[entity]
    groups = edges.entity_start[entity + 1] - first
    for attempt in range(_REDRAWS if groups else 0):
        draw = mix(state, attempt)
        # Multiplying maps 31 random bits to a range, much faster than a division would.
        group = first + (((draw >> 32) * groups) >> 31)
        start = edges.group_start[group]
        target = edges.targets[start + (((draw & 0x7FFFFFFF) * (edges.group_start[group + 1] - start)) >> 31)]
        seen = False
        for earlier in range(length + 1):
            seen |= walk[earlier] == target
        if not seen:
            return edges.group_relation[group], target
    return NO_HOP, NO_HOP


@inlined
def _number(keys: NDArray[np.int64], numbers: Ints, key: int, unused: int) -> int:
    """The number that a key has in a hash table, which gives a new key the `unused` one."""
    slot = slot_of(keys, key | 1 << 62)
    if keys[slot] == 0:
        keys[slot], numbers[slot] = key | 1 << 62, unused
    return numbers[slot]


@kernel
def _grow(
    facts: Facts, entities: Ints, attributes: Ints, walks: int, hops: int, same_attribute: bool, stream: int
) -> Trees:
    most = len(entities) * (walks * hops + 1)
    path_query, path_relations = np.empty(most, np.int32), np.empty((most, hops), np.int32)
    stop_start, stop_path = np.zeros(len(entities) + 1, np.int32), np.empty(most, np.int32)
    stop_visits, stop_entities = np.empty(most, np.int32), np.empty((most, hops + 1), np.int32)
    stop_end = np.empty(most, np.int32)
    slots = 1 << int(np.ceil(np.log2(3 * (walks * hops + 1))))
    keys, numbers = np.empty(slots, np.int64), np.empty(slots, np.int32)
    walk, relations = np.empty(hops + 1, np.int32), np.empty(hops, np.int32)
    paths = stops = 0
    for query, entity in enumerate(entities):
        keys.fill(0)
        walk[0] = entity
        # Walk 0 stays where it is, for the entity's other attributes.
        for number in range(walks + 1):
            state = mix(mix(mix(stream, entity), attributes[query]), number)
            path_key = 0
            for length in range(1 if number else 0, hops + 1 if number else 1):
                if length:
                    state = mix(state, length)
                    relations[length - 1], walk[length] = _step(facts.edges, walk, length - 1, state)
                    if walk[length] == NO_HOP:
                        break
                    path_key = mix(path_key, 2 * relations[length - 1])
                end = walk[length]
                if facts.value_start[end] == facts.value_start[end + 1]:
                    continue
                stop = _number(keys, numbers, mix(path_key, 2 * end + 1), stops)
                if stop == stops:
                    path = _number(keys, numbers, path_key, paths)
                    if path == paths:
                        path_query[path] = query
                        for hop in range(hops):
                            path_relations[path, hop] = relations[hop] if hop < length else NO_HOP
                        paths += 1
                    stop_path[stop], stop_visits[stop], stop_end[stop] = path, 0, end
                    for place in range(hops + 1):
                        stop_entities[stop, place] = walk[place] if place <= length else NO_HOP
                    stops += 1
                stop_visits[stop] += 1 if number else walks
        stop_start[query + 1] = stops
    chains = _chains(facts, entities, attributes, same_attribute, stop_start, stop_end[:stops])
    return Trees(
        path_query[:paths],
        path_relations[:paths],
        stop_start,
        stop_path[:stops],
        stop_visits[:stops],
        stop_entities[:stops],
        *chains,
    )


@kernel
def _chains(
    facts: Facts, entities: Ints, attributes: Ints, same_attribute: bool, stop_start: Ints, stop_end: Ints
) -> tuple[Ints, Ints, Ints]:
    """Each value of each stop's entity, except the one being predicted."""
    most = 0
    for end in stop_end:
        most += facts.value_start[end + 1] - facts.value_start[end]
    chain_start = np.zeros(len(entities) + 1, np.int32)
    chain_stop, chain_source = np.empty(most, np.int32), np.empty(most, np.int32)
    chains = 0
    for query, entity in enumerate(entities):
        for stop in range(stop_start[query], stop_start[query + 1]):
            end = stop_end[stop]
            for source in range(facts.value_start[end], facts.value_start[end + 1]):
                if end != entity if facts.attribute[source] == attributes[query] else not same_attribute:
                    chain_stop[chains], chain_source[chains] = stop, source
                    chains += 1
        chain_start[query + 1] = chains
    return chain_start, chain_stop[:chains], chain_source[:chains]
