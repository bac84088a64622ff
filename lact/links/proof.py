"""An answer's best proof, read back from its query's trace."""

from typing import Literal, NamedTuple

from lact.graph.edges import Edges
from lact.links.ranking import Trace
from lact.query.kernel import AND, COMPARE, ENTITY, NOT, NUMBER, OPERATION, PARENT, PROJECT, span_of


class Link(NamedTuple):
    """An edge of a proof. An `absent` one says that `target` is not reached at the projection `node`.

    In place of an edge, `target` may be said to meet or fail the numeric condition `node`.
    """

    status: Literal["known", "predicted", "absent", "meets", "fails"]
    source: int | None
    relation: int
    target: int
    probability: float
    node: int


def proof_of(trace: Trace, edges: Edges, answer: int) -> list[Link]:
    """From the anchors to the answer, whose score must be above 0."""
    program, links = trace.program, []

    def explain(node: int, entity: int, inside: bool) -> None:
        operation, relation = int(program[node, OPERATION]), int(program[node, NUMBER])
        if operation == PROJECT and inside:
            source = int(trace.source[node, entity])
            explain(node - 1, source, True)
            if entity in edges.targets[slice(*span_of(edges, source, relation))]:
                links.append(Link("known", source, relation, entity, 1.0, node))
            else:
                probability = float(trace.best[node, entity] / trace.score[node - 1, source])
                links.append(Link("predicted", source, relation, entity, probability, node))
        elif operation == PROJECT:
            links.append(Link("absent", None, relation, entity, 1 - float(trace.score[node, entity]), node))
        elif operation == COMPARE:
            score = float(trace.score[node, entity])
            links.append(
                Link(
                    "meets" if inside else "fails",
                    None,
                    relation,
                    entity,
                    score if inside else 1 - score,
                    node,
                )
            )
        elif operation == NOT:
            explain(node - 1, entity, not inside)
        elif operation != ENTITY:
            branches = (program[:, PARENT] == node).nonzero()[0]
            if inside != (operation == AND):
                # One branch settles it: a union's likeliest, or the one that an intersection fails most.
                scores = trace.score[branches, entity]
                branches = branches[[scores.argmax() if inside else scores.argmin()]]
            for branch in branches.tolist():
                explain(branch, entity, inside)

    explain(len(program) - 1, answer, True)
    return links
