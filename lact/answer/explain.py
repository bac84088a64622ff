"""One query's answers for a reader: each with its status and what it rests on."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lact.answer.answerer import Answerer, Outcome
from lact.graph.edges import among
from lact.graph.graph import Vocabulary
from lact.links.proof import Link, proof_of
from lact.links.ranking import Ranker, Weights
from lact.query.decompose import Step, decompose
from lact.query.execute import certain_answers
from lact.query.text import write_query
from lact.query.tree import Compare, Entity, Not, Query, has_conditions, post_order

# The predicted answers that a user's own question gets by default.
PREDICTED = 100


class Asked(NamedTuple):
    query: Query
    limit: int | None  # SPARQL's LIMIT
    top: int | None
    predicted: int  # of the `top` places, so many are kept for predicted answers
    explain: bool


def result_of(asked: Asked, outcome: Outcome, answerer: Answerer) -> dict[str, Any]:
    """Known answers first."""
    is_known = np.isin(outcome.ranking.entities, outcome.known)
    most = max(len(outcome.known) + PREDICTED, asked.top or 0)
    order = np.argsort(~is_known, kind="stable")[:most][: asked.limit]
    known, top = int(is_known[order].sum()), len(order) if asked.top is None else asked.top
    shown = np.concatenate(
        [order[: min(known, top - min(asked.predicted, len(order) - known, top))], order[known:]]
    )
    result = {
        "answers": list(_answer_rows(asked, outcome, answerer, shown[:top], is_known)),
        "total": len(order),
        "known": known,
        "problem": outcome.reply.problem if outcome.reply else None,
    }
    if asked.explain:
        result["steps"] = [_drawn(step, answerer.vocabulary) for step in decompose(asked.query)]
    return result


def _drawn(step: Step, names: Vocabulary) -> dict[str, Any]:
    text: str = step.operation
    if step.operation == "project":
        text = "^" * (step.relation & 1) + names.relations.short(step.relation >> 1)
    elif step.condition:
        text = write_query(step.condition, names, readable=True)
    operands = [
        names.entities.named(each.number) if isinstance(each, Entity) else each for each in step.operands
    ]
    return {"operation": step.operation, "text": text, "operands": operands}


def _answer_rows(
    asked: Asked, outcome: Outcome, answerer: Answerer, order: NDArray[Any], is_known: NDArray[Any]
) -> Iterator[dict[str, Any]]:
    query, trace, edges, numbers = asked.query, outcome.trace, answerer.edges, answerer.numbers
    certain = numbers.certain_answers(query) if has_conditions(query) else certain_answers(query, edges)
    exact = None
    if asked.explain and is_known.any():
        # A known answer's proof is sought among known facts alone.
        exact = next(Ranker(edges, None, Weights(), numbers.meets).trace([query]))
    nodes = list(post_order(query))
    # Only its proof tells whether a predicted answer rests on an absence, which takes a negation.
    if not (asked.explain or any(isinstance(node, Not) for node in nodes)):
        trace = None
    columns = (*outcome.ranking, is_known, among(outcome.ranking.entities, certain))
    for entity, score, known, sure in zip(*(column[order].tolist() for column in columns), strict=True):
        source = exact if known else trace
        steps = []
        for link in proof_of(source, edges, entity) if source and source.score[-1, entity] > 0 else ():
            if trace and link.status in ("absent", "fails"):
                link = link._replace(probability=1 - float(trace.score[link.node, link.target]))
            steps.append(_step(link, nodes[link.node], answerer))
        yield answerer.vocabulary.entities.named(entity) | {
            "score": score,
            "status": "known" if known else "predicted",
            "rests_on_absence": not sure if known else any(step["status"] == "absent" for step in steps),
            **({"proof": steps} if asked.explain else {}),
        }


def _step(link: Link, node: Query, answerer: Answerer) -> dict[str, Any]:
    names = answerer.vocabulary
    step: dict[str, Any] = {"status": link.status, "probability": link.probability}
    if link.source is None:
        step |= {
            "entity": names.entities.named(link.target),
            "query": write_query(node, names, readable=True),
        }
        if isinstance(node, Compare):
            step |= {"attribute": names.attributes.ids[node.attribute], "holds": link.status == "meets"}
            step |= answerer.numbers.value_of(link.target, node.attribute)
        return step
    relation, inverse = divmod(link.relation, 2)
    head, tail = (link.target, link.source) if inverse else (link.source, link.target)
    return step | {
        "head": names.entities.named(head),
        "relation": names.relations.ids[relation],
        "relation_label": names.relations.short(relation),
        "tail": names.entities.named(tail),
    }
