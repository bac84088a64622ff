"""`lact ask`."""

import json
from typing import Annotated

from cyclopts import Parameter

import lact
from lact.answer.settings import AnswerSettings
from lact.cli.shell import FLAT, GraphArgument, JsonFlag, given
from lact.graph.graph import Observed

_FOR_A_READER = {"known": 40, "predicted": 10}


def ask(
    graph: GraphArgument,
    query: str,
    /,
    *,
    top: int | None = None,
    explain: Annotated[bool, Parameter(negative="")] = False,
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
        The most answers to show. By default 40 known and 10 predicted, or all and 100 with --json.
    explain
        Show each answer's best proof.
    observed
        The facts to answer from.
    """
    result = lact.ask(graph, query, top=top, observed=observed, explain=explain, **given(settings))
    if as_json:
        print(json.dumps(result))
    else:
        from lact.report.answers import print_answers

        print_answers(result, most=_FOR_A_READER if top is None else None)
