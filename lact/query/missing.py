"""How many missing links an answer needs (Gregucci et al., arXiv 2410.12537). This reads held-out facts."""

import numpy as np
from numpy.typing import NDArray

from lact.graph.compiled import kernel
from lact.graph.edges import Edges, Ints
from lact.query.kernel import AND, ENTITY, NOT, OPERATION, OR, PROJECT, span_of

NO_ANSWER = 1 << 20


@kernel
def missing_links(full: Edges, observed: Edges, program: Ints) -> NDArray[np.int32]:
    """For each entity, the fewest edges that `observed` lacks in any of its proofs on `full`.

    A negation that holds needs none.
    """
    costs = np.full((len(program), len(full.entity_start) - 1), NO_ANSWER, np.int32)
    for node in range(len(program)):
        if program[node, OPERATION] == AND:
            costs[node] = 0
    for node in range(len(program)):
        operation, number, parent = program[node]
        own = costs[node]
        if operation == ENTITY:
            own[number] = 0
        elif operation == NOT:
            own[costs[node - 1] == NO_ANSWER] = 0
        elif operation == PROJECT:
            for edges, cost in ((full, 1), (observed, 0)):
                for source in np.flatnonzero(costs[node - 1] < NO_ANSWER):
                    for edge in range(*span_of(edges, source, number)):
                        own[edges.targets[edge]] = min(
                            own[edges.targets[edge]], costs[node - 1, source] + cost
                        )
        if parent >= 0 and program[parent, OPERATION] == AND:
            costs[parent] = np.minimum(costs[parent] + own, NO_ANSWER)
        elif parent >= 0 and program[parent, OPERATION] == OR:
            costs[parent] = np.minimum(costs[parent], own)
    return costs[-1]
