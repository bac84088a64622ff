"""`lact answer`."""

from pathlib import Path
from typing import Annotated

import lact
from lact.answer.settings import AnswerSettings
from lact.cli.shell import FLAT, GraphArgument, Output, given
from lact.graph.graph import Observed


def answer(
    graph: GraphArgument,
    /,
    *,
    queries: Path,
    output: Output,
    observed: Observed | None = None,
    top: int | None = None,
    settings: Annotated[AnswerSettings | None, FLAT] = None,
) -> None:
    """
    Parameters
    ----------
    queries
        A JSON Lines file, or a BetaE queries pickle.
    output
        The predictions file. The same command continues an interrupted one.
    observed
        The facts to answer from. By default train for queries with a split, and otherwise all.
    top
        The most predicted answers for each query: by default 500 for those with a split, else 100.
        Known answers are all written.
    """
    lact.answer_queries(graph, queries, output, observed=observed, top=top, **given(settings))
