"""Compiled set operations over the edge index. A set of entities is a row of bits.

A program is a query tree in post-order, one row a node: (operation, entity or relation, parent's row).
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from lact.graph.compiled import inlined, kernel, mix
from lact.graph.edges import Edges, Ints

Bits = NDArray[np.int64]

# No kernel is given a COMPARE.
ENTITY, PROJECT, NOT, AND, OR, COMPARE = range(6)
OPERATION, NUMBER, PARENT = range(3)

# Which edges are hidden: a seed, and the share of them.
Veil = tuple[int, float]
NO_VEIL: Veil = (0, 0.0)

# How many groups can be passed over in the time of one binary search.
_LOOKUP_COST = 16


@inlined
def is_hidden(veil: Veil, source: int, relation: int, target: int) -> bool:
    """An edge is hidden together with its inverse, and with its mirror image if it is symmetric."""
    seed, share = veil
    return mix(mix(seed, relation >> 1), (min(source, target) << 32) + max(source, target)) < share * 2.0**63


@inlined
def span_of(edges: Edges, source: int, relation: int) -> tuple[int, int]:
    """The stretch of `edges.targets` that a relation reaches from a source."""
    low, end = edges.entity_start[source], edges.entity_start[source + 1]
    high = end
    while low < high:
        middle = (low + high) >> 1
        if edges.group_relation[middle] < relation:
            low = middle + 1
        else:
            high = middle
    found = low < end and edges.group_relation[low] == relation
    return edges.group_start[low], edges.group_start[low + found]


@inlined
def contains(bits: Bits, entity: int) -> bool:
    return bool((bits[entity >> 6] >> (entity & 63)) & 1)


@kernel
def size(bits: Bits) -> int:
    count = 0
    for word in bits:
        while word:
            word &= word - 1
            count += 1
    return count


@kernel
def members(bits: Bits) -> Ints:
    found = np.empty(size(bits), np.int32)
    count = 0
    for position, word in enumerate(bits):
        while word:
            found[count] = (position << 6) + trailing_zeros(word)
            word &= word - 1
            count += 1
    return found


@inlined
def _reach(edges: Edges, source: int, relation: int, span: tuple[int, int], veil: Veil, into: Bits) -> None:
    for edge in range(*span):
        target = edges.targets[edge]
        if veil[1] == 0.0 or not (contains(into, target) or is_hidden(veil, source, relation, target)):
            into[target >> 6] |= 1 << (target & 63)


@kernel
def project(edges: Edges, sources: Bits, relation: int, veil: Veil, into: Bits) -> None:
    """Look up each source or, if that would be slower, pass once over the relation's groups."""
    first, end = edges.relation_start[relation], edges.relation_start[relation + 1]
    if size(sources) * _LOOKUP_COST < end - first:
        for source in members(sources):
            _reach(edges, source, relation, span_of(edges, source, relation), veil, into)
        return
    for group in edges.relation_groups[first:end]:
        source = edges.group_source[group]
        if contains(sources, source):
            span = edges.group_start[group], edges.group_start[group + 1]
            _reach(edges, source, relation, span, veil, into)


@kernel
def node_sets(edges: Edges, program: Ints, veil: Veil) -> Bits:
    """The entities at every node, (nodes, words). The last row holds the answers."""
    entities = len(edges.entity_start) - 1
    words = (entities >> 6) + 1
    sets = np.zeros((len(program), words), np.int64)
    for node in range(len(program)):
        if program[node, OPERATION] == AND:
            sets[node].fill(-1)
            sets[node, -1] = ~(-1 << (entities & 63))
    for node in range(len(program)):
        operation, number, parent = program[node]
        own = sets[node]
        if operation == ENTITY:
            own[number >> 6] = 1 << (number & 63)
        elif operation == PROJECT:
            project(edges, sets[node - 1], number, veil, own)
        elif operation == NOT:
            for word in range(words):
                own[word] = ~sets[node - 1, word]
            own[-1] &= ~(-1 << (entities & 63))
        if parent >= 0 and program[parent, OPERATION] == AND:
            for word in range(words):
                sets[parent, word] &= own[word]
        elif parent >= 0 and program[parent, OPERATION] == OR:
            for word in range(words):
                sets[parent, word] |= own[word]
    return sets


@kernel
def answers_of(edges: Edges, program: Ints, veil: Veil) -> Ints:
    return members(node_sets(edges, program, veil)[-1])
