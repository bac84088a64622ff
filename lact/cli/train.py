"""`lact train`."""

from pathlib import Path
from typing import Annotated

import lact
from lact.cli.shell import FLAT, Config, DryRun, GraphArgument, Output, Overwrite, given
from lact.launch import is_first_process
from lact.report.plans import print_plan
from lact.train.settings import TrainSettings


def train(
    graph: GraphArgument,
    /,
    *,
    output: Output,
    config: Config = None,
    queries: Path | None = None,
    overwrite: Overwrite = False,
    dry_run: DryRun = False,
    settings: Annotated[TrainSettings | None, FLAT] = None,
) -> None:
    """
    Parameters
    ----------
    output
        The run's folder. The same command continues an interrupted run.
    queries
        Training queries to use, in place of drawing them.
    """
    if not dry_run:
        lact.fine_tune(graph, output, queries=queries, config=config, overwrite=overwrite, **given(settings))
    elif is_first_process():
        print_plan(lact.plan_training(graph, queries=queries, config=config, **given(settings)))
