"""Neighbourhood retrieval (LACT Appendix A), with the facts in order of worth.

The tree is walked from the anchors, keeping each projection's triples and narrowing the entities at each
set operation. Any prefix of the result is fit to show, because the order is:

1. one whole proof of each answer;
2. the other triples that reach an answer;
3. each candidate that a negation rules out, after the triples that rule it out;
4. the rest of the walk, branch by branch in turn;
5. for 1p, the other triples of the entity and of the relation, in turn.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lact.graph.compiled import inlined, kernel, mix, slot_of
from lact.graph.edges import Edges, Ints
from lact.query.kernel import (
    AND,
    ENTITY,
    NOT,
    NUMBER,
    OPERATION,
    OR,
    PARENT,
    PROJECT,
    Bits,
    Veil,
    contains,
    is_hidden,
    members,
    node_sets,
    project,
    span_of,
)


class Evidence(NamedTuple):
    facts: Ints  # (n, 3) source, directed relation, target
    answers: Ints  # (a,) the answers on the visible edges
    proved_by: Ints  # (a,) how many leading facts prove each answer; over n if none do
    place: NDArray[np.int64]  # (a,) sorts the answers by the node and source of their last hop


class _Shown(NamedTuple):
    """Distinct facts, in the order they were added, until `facts` is full."""

    facts: Ints
    keys: NDArray[np.int64]  # a hash table
    filled: NDArray[np.int64]  # (1,)


@kernel
def retrieve(edges: Edges, program: Ints, veil: Veil, limit: int, context_limit: int) -> Evidence:
    """At most `limit` facts, none hidden by the veil, and at most `context_limit` of the fifth kind."""
    sets = node_sets(edges, program, veil)
    slots = 1 << int(np.log2(limit + 1) + 2)
    shown = _Shown(np.empty((limit, 3), np.int32), np.zeros(slots, np.int64), np.zeros(1, np.int64))
    root = len(program) - 1

    answers = members(sets[root])
    proved_by = np.full(len(answers), limit + 1, np.int32)
    place = np.zeros(len(answers), np.int64)
    for position, answer in enumerate(answers):
        place[position] = _explain(edges, program, veil, sets, root, answer, shown)
        if _full(shown):
            break
        proved_by[position] = shown.filled[0]

    if not _full(shown):
        _walk(edges, program, veil, sets, _on_the_way(edges, program, veil, sets), shown)
        _explain_exclusions(edges, program, veil, sets, shown)
        _walk(edges, program, veil, sets, sets, shown)
    if len(program) == 2 and program[1, OPERATION] == PROJECT:
        room = min(limit - shown.filled[0], context_limit)
        anchor, relation = program[0, NUMBER], program[1, NUMBER]
        lanes = [
            _entity_triples(edges, veil, anchor, relation, room),
            _relation_triples(edges, veil, anchor, relation, room),
        ]
        _interleave(lanes, _Shown(shown.facts[: shown.filled[0] + room], shown.keys, shown.filled))
    return Evidence(shown.facts[: shown.filled[0]], answers, proved_by, place)


@inlined
def _full(shown: _Shown) -> bool:
    return bool(shown.filled[0] >= len(shown.facts))


@inlined
def _show(shown: _Shown, source: int, relation: int, target: int) -> None:
    key = mix(mix(source, relation), target) + 1
    slot = slot_of(shown.keys, key)
    if shown.keys[slot] == 0 and not _full(shown):
        shown.keys[slot] = key
        _put(shown.facts, shown.filled[0], source, relation, target)
        shown.filled[0] += 1


@inlined
def _put(facts: Ints, row: int, source: int, relation: int, target: int) -> None:
    facts[row, 0], facts[row, 1], facts[row, 2] = source, relation, target


@kernel
def _interleave(lanes: list[Ints], shown: _Shown) -> None:
    for row in range(len(shown.facts)):
        added = False
        for lane in lanes:
            if row < len(lane):
                _show(shown, lane[row, 0], lane[row, 1], lane[row, 2])
                added = True
        if not added or _full(shown):
            return


@kernel
def _explain(
    edges: Edges, program: Ints, veil: Veil, sets: Bits, start: int, subject: int, shown: _Shown
) -> int:
    """Show why `subject` is in the set of node `start`, or is not. Returns the place of its last hop."""
    place = -1
    pending = [(np.int64(start), np.int64(subject))]
    while pending:
        node, entity = pending.pop()
        operation, relation = program[node, OPERATION], program[node, NUMBER]
        inside = contains(sets[node], entity)
        if operation == PROJECT and inside:
            source = _witness(edges, program, veil, sets, node, entity)
            _show(shown, source, relation, entity)
            pending.append((node - 1, np.int64(source)))
            place = (node << 32) + source if place < 0 else place
        elif operation == NOT:
            pending.append((node - 1, entity))
        elif operation in (AND, OR):
            one_is_enough = inside == (operation == OR)
            top = len(pending)
            for child in range(node):
                if program[child, PARENT] == node and contains(sets[child], entity) == inside:
                    pending.insert(top, (np.int64(child), entity))
                    if one_is_enough:
                        break
    return place


@inlined
def _witness(edges: Edges, program: Ints, veil: Veil, sets: Bits, node: int, target: int) -> int:
    """The first source from which a projection reaches one of its targets."""
    if program[node - 1, OPERATION] == ENTITY:
        return int(program[node - 1, NUMBER])
    relation = program[node, NUMBER]
    for edge in range(*span_of(edges, target, relation ^ 1)):
        source = edges.targets[edge]
        if contains(sets[node - 1], source) and not is_hidden(veil, source, relation, target):
            break
    return int(source)


@kernel
def _explain_exclusions(edges: Edges, program: Ints, veil: Veil, sets: Bits, shown: _Shown) -> None:
    """Without these, a cut-off prompt would show a ruled-out candidate as if it were an answer."""
    for node in range(len(program)):
        parent = program[node, PARENT]
        if program[node, OPERATION] != NOT or parent < 0 or program[parent, OPERATION] != AND:
            continue
        positives = [
            n for n in range(parent) if program[n, PARENT] == parent and program[n, OPERATION] != NOT
        ]
        ruled_out = sets[node - 1].copy()
        for positive in positives:
            ruled_out &= sets[positive]
        for entity in members(ruled_out):
            if _full(shown):
                return
            _explain(edges, program, veil, sets, node, entity, shown)
            for positive in positives:
                _explain(edges, program, veil, sets, positive, entity, shown)


@kernel
def _on_the_way(edges: Edges, program: Ints, veil: Veil, sets: Bits) -> Bits:
    """Each node's entities that lead to an answer, (nodes, words)."""
    useful = np.zeros_like(sets)
    for node in range(len(program) - 1, -1, -1):
        parent = program[node, PARENT]
        own = useful[node]
        if parent < 0 or program[node, OPERATION] == ENTITY:
            own |= sets[node]
        elif program[parent, OPERATION] == PROJECT:
            project(edges, useful[parent], program[parent, NUMBER] ^ 1, veil, own)
        elif program[parent, OPERATION] != NOT:
            own |= useful[parent]
        own &= sets[node]
    return useful


@kernel
def _walk(edges: Edges, program: Ints, veil: Veil, sets: Bits, wanted: Bits, shown: _Shown) -> None:
    """Show the triples of every projection that end in its `wanted` entities."""
    lanes = []
    for node in range(len(program)):
        if program[node, OPERATION] != PROJECT or _full(shown):
            continue
        relation = program[node, NUMBER]
        lane, count = np.empty_like(shown.facts), 0
        ends = wanted[node]
        for source in members(sets[node - 1]):
            if count == len(lane):
                break
            for edge in range(*span_of(edges, source, relation)):
                target = edges.targets[edge]
                if count == len(lane):
                    break
                if contains(ends, target) and not is_hidden(veil, source, relation, target):
                    _put(lane, count, source, relation, target)
                    count += 1
        lanes.append(lane[:count].copy())
    _interleave(lanes, shown)


@kernel
def _entity_triples(edges: Edges, veil: Veil, anchor: int, asked: int, limit: int) -> Ints:
    """The anchor's triples under other relations: one of each relation, then a second, and so on."""
    lane, count = np.empty((limit, 3), np.int32), 0
    groups = [g for g in range(edges.entity_start[anchor], edges.entity_start[anchor + 1])]  # noqa: C416
    depth = 0
    while groups:
        for group in groups:
            relation, target = edges.group_relation[group], edges.targets[edges.group_start[group] + depth]
            if count == limit:
                return lane
            if relation != asked and not is_hidden(veil, anchor, relation, target):
                _put(lane, count, anchor, relation, target)
                count += 1
        depth += 1
        groups = [g for g in groups if edges.group_start[g] + depth < edges.group_start[g + 1]]
    return lane[:count]


@kernel
def _relation_triples(edges: Edges, veil: Veil, anchor: int, relation: int, limit: int) -> Ints:
    """The relation's triples from other entities, those of the anchor's neighbours first."""
    lane, count = np.empty((limit, 3), np.int32), 0
    neighbours = _entity_triples(edges, veil, anchor, -1, limit)[:, 2]
    groups = edges.relation_groups[edges.relation_start[relation] : edges.relation_start[relation + 1]]
    # The others follow in a ring that starts at a place drawn from the anchor.
    ring_start = mix(anchor, relation) % max(len(groups), 1)
    visited = {np.int32(anchor)}
    for turn in range(len(neighbours) + len(groups)):
        later = turn - len(neighbours)
        source = (
            neighbours[turn] if later < 0 else edges.group_source[groups[(ring_start + later) % len(groups)]]
        )
        if source in visited:
            continue
        visited.add(source)
        for edge in range(*span_of(edges, source, relation)):
            target = edges.targets[edge]
            if count == limit:
                return lane
            if target != anchor and not is_hidden(veil, source, relation, target):
                _put(lane, count, source, relation, target)
                count += 1
    return lane[:count]
