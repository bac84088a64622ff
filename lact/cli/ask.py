"""`lact ask`."""

import json
from typing import Annotated

import lact
from lact.answer.settings import AnswerSettings
from lact.cli.shell import FLAT, GraphArgument, JsonFlag, given
from lact.graph.graph import Observed

_ROWS_FOR_A_READER = 50


def ask(
    graph: GraphArgument,
    query: str,
    /,
    *,
    top: int | None = None,
    observed: Observed = "all",
    as_json: JsonFlag = False,
    settings: Annotated[AnswerSettings | None, FLAT] = None,
) -> None:
    """
    Parameters
    ----------
    query
        Such as `borders("Germany") and not ^currency("Euro")`.
    top
        The most answers to show. By default 50, or all with --json.
    observed
        The facts to answer from.
    """
    if top is None and not as_json:
        top = _ROWS_FOR_A_READER
    result = lact.ask(graph, query, top=top, observed=observed, **given(settings))
    if as_json:
        print(json.dumps(result))
    else:
        from lact.report.tables import print_answers

        print_answers(result)
