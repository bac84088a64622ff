"""One query's answers for a reader: each with its status and what it rests on."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lact.answer.answerer import Outcome
from lact.graph.edges import Edges
from lact.graph.graph import Vocabulary
from lact.links.proof import Link, proof_of
from lact.links.ranking import Ranker, Weights
from lact.query.execute import certain_answers
from lact.query.text import write_query
from lact.query.tree import Query, children


def answer_rows(
    query: Query, outcome: Outcome, names: Vocabulary, edges: Edges, count: int, *, explain: bool
) -> Iterator[dict[str, Any]]:
    """The first `count` answers, the known ones first."""
    is_known = np.isin(outcome.ranking.entities, outcome.known)
    order = np.argsort(~is_known, kind="stable")[:count]
    certain, trace = set(certain_answers(query, edges).tolist()), outcome.trace
    # A known answer's proof is sought among known edges alone.
    exact = next(Ranker(edges, None, Weights()).trace([query])) if explain and is_known.any() else None
    nodes = list(_post_order(query))
    for entity, score, known in zip(
        *(each[order].tolist() for each in (*outcome.ranking, is_known)), strict=True
    ):
        source = exact if known else trace
        links = proof_of(source, edges, entity) if source and source.score[-1, entity] > 0 else []
        row: dict[str, Any] = _entity(names, entity) | {
            "score": score,
            "status": "known" if known else "predicted",
            "rests_on_absence": entity not in certain
            if known
            else any(link.source is None for link in links),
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
        return step | {"entity": _entity(names, link.target), "query": write_query(node, names)}
    relation, inverse = divmod(link.relation, 2)
    head, tail = (link.target, link.source) if inverse else (link.source, link.target)
    return step | {
        "head": _entity(names, head),
        "relation": names.relations.ids[relation],
        "tail": _entity(names, tail),
    }


def _entity(names: Vocabulary, number: int) -> dict[str, Any]:
    return {"id": names.entities.ids[number], "label": names.entities.labels[number]}
