"""The seeded query sampler of the BetaE protocol.

Each attempt has its own random stream, so the result does not depend on the number of threads.
"""

import itertools
import logging
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from lact.graph.compiled import kernel, mix
from lact.graph.edges import Edges, Ints, index_edges
from lact.graph.graph import BEFORE, THROUGH, Graph, Split
from lact.parallel import cores, map_in_order
from lact.query.execute import compile_query
from lact.query.kernel import (
    ENTITY,
    NO_VEIL,
    NOT,
    NUMBER,
    OPERATION,
    PARENT,
    PROJECT,
    node_sets,
    size,
)
from lact.query.shapes import SHAPES, fill
from lact.query.tree import Query

log = logging.getLogger(__name__)

MAX_CHANGED_ANSWERS = 100
_ATTEMPTS_PER_TASK = 512
# A type is given up when 51,200 attempts in a row find fewer than 3 new queries, or 19 repeats for each.
_TASKS_PER_CHECK, _LEAST_NEW, _LEAST_NEW_SHARE = 100, 3, 0.05


def sample_numbers(graph: Graph, split: Split, type_: str, count: int, seed: int) -> Ints:
    """Up to `count` distinct queries of one type, as the numbers that fill its shape: (queries, nodes).

    Asking for more gives the same queries first. Training queries are drawn from train alone.
    """
    stream = zlib.crc32(f"{seed} {split} {type_}".encode())
    if type_ == "1p":
        return _one_hop(graph, split, stream)[:count]
    full = graph.edges(THROUGH[split])
    known = graph.edges(BEFORE[split]) if split in BEFORE else full
    starts = np.flatnonzero(np.diff(full.entity_start)).astype(np.int32)
    shape = compile_query(SHAPES[type_])
    task = partial(_attempt_many, full, known, split in BEFORE, shape, starts, stream)
    found: dict[int, Ints] = {}
    found_before = kept = 0
    with ThreadPoolExecutor(cores()) as pool:
        for done, (keys, numbers) in enumerate(map_in_order(pool, task, itertools.count(), cores()), 1):
            for key, row in zip(keys.tolist(), numbers, strict=True):
                found.setdefault(key, row)
            kept += len(keys)
            if len(found) >= count:
                break
            if done % _TASKS_PER_CHECK == 0:
                if len(found) - found_before < max(_LEAST_NEW, _LEAST_NEW_SHARE * kept):
                    break
                found_before, kept = len(found), 0
    return np.array(list(found.values())[:count], np.int32).reshape(-1, len(shape))


def sample_type(graph: Graph, split: Split, type_: str, count: int, seed: int) -> list[Query]:
    numbers = sample_numbers(graph, split, type_, count, seed)
    if len(numbers) < count:
        log.warning("Found only %d of %d %s queries of type %s.", len(numbers), count, split, type_)
    return [fill(SHAPES[type_], iter(row)) for row in numbers.tolist()]


def _one_hop(graph: Graph, split: Split, stream: int) -> Ints:
    """Every (entity, relation) pair of the split, shuffled."""
    own = index_edges(graph.triples[split], len(graph.entities), len(graph.relations))
    pairs = np.column_stack([own.group_source, own.group_relation])
    if split in BEFORE:
        pairs = pairs[np.diff(own.group_start) <= MAX_CHANGED_ANSWERS]
    return np.random.default_rng(stream).permutation(pairs)


@kernel
def _attempt_many(
    full: Edges, known: Edges, held_out: bool, shape: Ints, starts: Ints, stream: int, task: int
) -> tuple[NDArray[np.int64], Ints]:
    """The keys and numbers of the queries that one task's attempts keep."""
    program = shape.copy()
    negated = (shape[:, OPERATION] == NOT).any()
    keys = np.empty(_ATTEMPTS_PER_TASK, np.int64)
    numbers = np.empty((_ATTEMPTS_PER_TASK, len(shape)), np.int32)
    kept = 0
    for attempt in range(_ATTEMPTS_PER_TASK):
        state = mix(mix(stream, task), attempt)
        if not _ground(full, program, starts[state % len(starts)], state):
            continue
        key = _key(program)
        if key < 0 or (held_out and negated and not _negation_grows(full, known, program)):
            continue
        # Without negation, the entity that the query was grounded from is an answer.
        if held_out or negated:
            answers = node_sets(full, program, NO_VEIL)[-1]
            if not answers.any():
                continue
            if held_out:
                easy = node_sets(known, program, NO_VEIL)[-1]
                gained, lost = size(answers & ~easy), size(easy & ~answers)
                if gained == 0 or max(gained, lost) > MAX_CHANGED_ANSWERS or (negated and lost == 0):
                    continue
        keys[kept] = key
        for node in range(len(program)):
            numbers[kept, node] = program[node, NUMBER]
        kept += 1
    return keys[:kept].copy(), numbers[:kept].copy()


@kernel
def _negation_grows(full: Edges, known: Edges, program: Ints) -> bool:
    """A query loses an answer only if its negated chain gains one, which is far cheaper to find out."""
    end = first = np.argmax(program[:, OPERATION] == NOT)
    while program[first, OPERATION] != ENTITY:
        first -= 1
    chain = program[first:end].copy()
    chain[:, PARENT].fill(-1)
    return size(node_sets(full, chain, NO_VEIL)[-1]) > size(node_sets(known, chain, NO_VEIL)[-1])


@kernel
def _ground(edges: Edges, program: Ints, answer: int, state: int) -> bool:
    """Fill in the program backwards from an answer: a relation uniformly, then one of its sources."""
    handed_down = np.empty(len(program), np.int32)
    for node in range(len(program) - 1, -1, -1):
        operation, _, parent = program[node]
        entity = answer if parent < 0 else handed_down[parent]
        if operation == ENTITY:
            program[node, NUMBER] = entity
        elif operation == PROJECT:
            first, end = edges.entity_start[entity], edges.entity_start[entity + 1]
            # Leaving by the next hop's relation would make this hop its inverse. That group exists,
            # so drawing from one fewer and skipping it is uniform over the others.
            chained = parent >= 0 and program[parent, OPERATION] == PROJECT
            if end - first <= chained:
                return False
            state = mix(state, 0)
            group = first + state % (end - first - chained)
            if chained and edges.group_relation[group] >= program[parent, NUMBER]:
                group += 1
            program[node, NUMBER] = edges.group_relation[group] ^ 1
            state = mix(state, 1)
            start, stop = edges.group_start[group], edges.group_start[group + 1]
            entity = edges.targets[start + state % (stop - start)]
        handed_down[node] = entity
    return True


@kernel
def _key(program: Ints) -> int:
    """A hash that ignores the order of branches, or -1 if two branches are equal."""
    hashes = np.zeros(len(program), np.int64)
    for node in range(len(program)):
        operation, number, parent = program[node]
        hashes[node] = mix(mix(hashes[node], operation), number)
        for earlier in range(node):
            if program[earlier, PARENT] == parent and hashes[earlier] == hashes[node]:
                return -1
        if parent >= 0:
            hashes[parent] += hashes[node]
    return hashes[-1]
