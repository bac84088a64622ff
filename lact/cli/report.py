"""`lact report`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import lact
from lact.answer.settings import AnswerSettings
from lact.cli.shell import FLAT, given
from lact.launch import is_first_process
from lact.report.tables import print_scores


def report(
    run: Path,
    /,
    *,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    queries: Path | None = None,
    observed: Literal["train", "train+valid"] = "train",
    split: Literal["valid", "test"] = "test",
    per_type: int | None = None,
    seed: int = 0,
    settings: Annotated[AnswerSettings | None, FLAT] = None,
) -> None:
    """
    Parameters
    ----------
    run
        It is scored as `lact-eval` does with the same options, whose predictions are reused.
    output
        The page. By default report.html in the run.
    """
    chosen = {"queries": queries, "observed": observed, "split": split, "per_type": per_type, "seed": seed}
    scores = lact.write_report(run, output, **chosen, **given(settings))
    if scores and is_first_process():
        print_scores(scores)
