"""Exact answers by scanning the triples. It takes numeric conditions, and needs no compiled kernel."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from lact.graph.edges import Ints
from lact.query.tree import And, Compare, Entity, Not, Project, Query

Mask = NDArray[np.bool_]


def scan(query: Query, triples: Ints, entities: int, meets: Callable[[Compare, bool], Mask]) -> Mask:
    """Whether each entity is an answer. `meets` decides a condition, and is told if that is negated."""

    def visit(node: Query, negated: bool) -> Mask:
        if isinstance(node, Compare):
            return meets(node, negated)
        if isinstance(node, Not):
            return ~visit(node.branch, not negated)
        found = np.full(entities, isinstance(node, And))
        if isinstance(node, Entity):
            found[node.number] = True
        elif isinstance(node, Project):
            rows = triples[triples[:, 1] == node.relation >> 1]
            sources, _, targets = rows.T[:: -1 if node.relation & 1 else 1]
            found[targets[visit(node.source, negated)[sources]]] = True
        else:
            for branch in node.branches:
                own = visit(branch, negated)
                found = found & own if isinstance(node, And) else found | own
        return found

    return visit(query, False)
