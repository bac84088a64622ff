"""Exact answers by scanning the triples. For one query, that is sooner done than loading compiled kernels."""

import numpy as np
from numpy.typing import NDArray

from lact.graph.edges import Ints
from lact.query.tree import And, Entity, Not, Project, Query


def scan(query: Query, triples: Ints, entities: int) -> NDArray[np.bool_]:
    """Whether each entity is an answer."""
    if isinstance(query, Not):
        return ~scan(query.branch, triples, entities)
    found = np.full(entities, isinstance(query, And))
    if isinstance(query, Entity):
        found[query.number] = True
    elif isinstance(query, Project):
        rows = triples[triples[:, 1] == query.relation >> 1]
        sources, _, targets = rows.T[:: -1 if query.relation & 1 else 1]
        found[targets[scan(query.source, triples, entities)[sources]]] = True
    else:
        for branch in query.branches:
            own = scan(branch, triples, entities)
            found = found & own if isinstance(query, And) else found | own
    return found
