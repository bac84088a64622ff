"""One question, with no more loaded than it needs."""

from typing import Any

from lact.errors import LactError
from lact.graph.graph import Observed
from lact.graph.load import GraphSource, find_run, load_graph
from lact.pipeline.stages import trained_stages
from lact.query.conditions import Numbers
from lact.query.text import parse_limited


def ask(
    graph: GraphSource,
    query: str,
    *,
    top: int | None = None,
    observed: Observed = "all",
    explain: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Answer one query. To ask several, keep an `Oracle`."""
    run = find_run(graph)
    if explain or options or (run and trained_stages(run)):
        from lact.pipeline.oracle import Oracle

        return Oracle(graph, **options).ask(query, top=top, observed=observed, explain=explain)
    check_top(top)
    loaded = load_graph(graph)
    tree, limit = parse_limited(query, loaded)
    names, numbers = loaded.entities, Numbers(loaded, observed)
    known, certain = numbers.answers(tree)[:limit].tolist(), set(numbers.certain_answers(tree).tolist())
    answers = [
        names.named(entity) | {"score": 1.0, "status": "known", "rests_on_absence": entity not in certain}
        for entity in known[:top]
    ]
    return {"answers": answers, "total": len(known), "known": len(known), "problem": None}


def check_top(top: int | None) -> None:
    if top is not None and top < 0:
        raise LactError("--top must not be negative.")
