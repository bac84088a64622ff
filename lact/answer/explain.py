"""One query's answers for a reader: each with its status and what it rests on."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lact.answer.answerer import Outcome
from lact.graph.edges import Edges, among
from lact.graph.graph import Vocabulary
from lact.links.proof import Link, proof_of
from lact.links.ranking import Ranker, Weights
from lact.query.decompose import Step, decompose
from lact.query.execute import certain_answers
from lact.query.text import write_query
from lact.query.tree import Entity, Query, children

# The predicted answers that a user's own question gets by default.
PREDICTED = 100


class Asked(NamedTuple):
    query: Query
    limit: int | None  # SPARQL's LIMIT
    top: int | None
    predicted: int  # of the `top` places, so many are kept for predicted answers
    explain: bool


def result_of(asked: Asked, outcome: Outcome, names: Vocabulary, edges: Edges) -> dict[str, Any]:
    """Known answers first."""
    is_known = np.isin(outcome.ranking.entities, outcome.known)
    order = np.argsort(~is_known, kind="stable")[: max(len(outcome.known) + PREDICTED, asked.top or 0)][
        : asked.limit
    ]
    known, top = int(is_known[order].sum()), len(order) if asked.top is None else asked.top
    shown = np.concatenate(
        [order[: min(known, top - min(asked.predicted, len(order) - known, top))], order[known:]]
    )
    result = {
        "answers": list(_answer_rows(asked, outcome, names, edges, shown[:top], is_known)),
        "total": len(order),
        "known": known,
        "problem": outcome.reply.problem if outcome.reply else None,
    }
    return (
        result | {"steps": [_drawn(step, names) for step in decompose(asked.query)]}
        if asked.explain
        else result
    )


def _drawn(step: Step, names: Vocabulary) -> dict[str, Any]:
    relation, inverse = divmod(step.relation, 2)
    return {
        "operation": step.operation,
        "text": "^" * inverse + names.relations.short(relation)
        if step.operation == "project"
        else step.operation,
        "operands": [
            names.entities.named(each.number) if isinstance(each, Entity) else each for each in step.operands
        ],
    }


def _answer_rows(
    asked: Asked,
    outcome: Outcome,
    names: Vocabulary,
    edges: Edges,
    order: NDArray[Any],
    is_known: NDArray[Any],
) -> Iterator[dict[str, Any]]:
    query, explain = asked.query, asked.explain
    certain, trace = among(outcome.ranking.entities, certain_answers(query, edges)), outcome.trace
    # A known answer's proof is sought among known edges alone.
    exact = next(Ranker(edges, None, Weights()).trace([query])) if explain and is_known.any() else None
    nodes = list(_post_order(query))
    for entity, score, known, sure in zip(
        *(each[order].tolist() for each in (*outcome.ranking, is_known, certain)), strict=True
    ):
        source = exact if known else trace
        links = proof_of(source, edges, entity) if source and source.score[-1, entity] > 0 else []
        row: dict[str, Any] = names.entities.named(entity) | {
            "score": score,
            "status": "known" if known else "predicted",
            "rests_on_absence": not sure if known else any(link.source is None for link in links),
        }
        if explain:
            row["proof"] = []
            for link in links:
                if link.source is None and trace:
                    link = link._replace(probability=1 - float(trace.score[link.node, link.target]))
                row["proof"].append(_step(link, nodes[link.node], names))
        yield row


def _post_order(query: Query) -> Iterator[Query]:
    for child in children(query):
        yield from _post_order(child)
    yield query


def _step(link: Link, node: Query, names: Vocabulary) -> dict[str, Any]:
    step = {"status": link.status, "probability": link.probability}
    if link.source is None:
        return step | {
            "entity": names.entities.named(link.target),
            "query": write_query(node, names, readable=True),
        }
    relation, inverse = divmod(link.relation, 2)
    head, tail = (link.target, link.source) if inverse else (link.source, link.target)
    return step | {
        "head": names.entities.named(head),
        "relation": names.relations.ids[relation],
        "relation_label": names.relations.short(relation),
        "tail": names.entities.named(tail),
    }
