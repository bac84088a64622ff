"""Exact answers."""

import numpy as np

from lact.errors import LactError
from lact.graph.edges import Edges, Ints
from lact.query import kernel
from lact.query.tree import And, Compare, Entity, Not, Or, Project, Query, cautious, children

_OPERATIONS = {
    Entity: kernel.ENTITY,
    Project: kernel.PROJECT,
    Not: kernel.NOT,
    And: kernel.AND,
    Or: kernel.OR,
    Compare: kernel.COMPARE,
}


def compile_query(query: Query, *, conditions: bool = False) -> Ints:
    """The program of a query: (nodes, 3), laid out as `lact.query.kernel` describes."""
    rows: list[list[int]] = []

    def visit(node: Query) -> list[int]:
        if type(node) is Compare and not conditions:
            raise LactError("Prompts and --by-missing-links cannot take a query with a numeric condition.")
        for row in [visit(child) for child in children(node)]:
            row[kernel.PARENT] = len(rows)
        number = node.number if isinstance(node, Entity) else getattr(node, "relation", 0)
        rows.append([_OPERATIONS[type(node)], number, -1])
        return rows[-1]

    visit(query)
    return np.array(rows, np.int32)


def execute(query: Query, edges: Edges) -> Ints:
    """The entities that answer a query on these edges, in order of their numbers."""
    return kernel.answers_of(edges, compile_query(query), kernel.NO_VEIL)


def certain_answers(query: Query, edges: Edges) -> Ints:
    """The answers that rest on no fact being absent."""
    return execute(cautious(query), edges)
