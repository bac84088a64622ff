"""`lact-eval`."""

import json
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import lact
from lact.answer.settings import AnswerSettings
from lact.cli.shell import FLAT, GraphArgument, JsonFlag, given, launch, new_app
from lact.graph.graph import Observed
from lact.launch import is_first_process
from lact.report.tables import print_scores


def evaluate(
    graph: GraphArgument,
    /,
    *,
    queries: Path | None = None,
    predictions: Path | None = None,
    observed: Observed | None = None,
    split: Literal["valid", "test"] = "test",
    per_type: int | None = None,
    seed: int = 0,
    by_missing_links: Annotated[bool, Parameter(negative="")] = False,
    as_json: JsonFlag = False,
    settings: Annotated[AnswerSettings | None, FLAT] = None,
) -> None:
    """Score a run, or anyone's predictions, under the BetaE protocol.

    Parameters
    ----------
    queries
        By default the graph's official queries, or else a seeded sample.
    predictions
        A predictions file to score, in place of answering the queries.
    observed
        The facts to answer from. By default what the predictions record, or else train.
    split
        The split of the default queries, and of any that name none.
    per_type
        The most queries of each type. By default all that are given or official, or 200 sampled.
    seed
        Chooses the sample.
    by_missing_links
        Also split the MRR by how many missing links an answer needs.
    """
    scores = lact.evaluate(
        graph,
        queries=queries,
        predictions=predictions,
        observed=observed,
        split=split,
        per_type=per_type,
        seed=seed,
        by_missing_links=by_missing_links,
        **given(settings),
    )
    if not is_first_process():
        return
    if as_json:
        print(json.dumps(scores))
    else:
        print_scores(scores)


def main(arguments: list[str] | None = None) -> None:
    app = new_app("lact-eval")
    app.default(evaluate)
    launch(app, arguments)


if __name__ == "__main__":
    main()
