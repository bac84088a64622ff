"""`lact train`."""

from pathlib import Path
from typing import Annotated

import lact
from lact.cli.shell import FLAT, Config, GraphArgument, Output, Overwrite, given
from lact.train.settings import TrainSettings


def train(
    graph: GraphArgument,
    /,
    *,
    output: Output,
    config: Config = None,
    queries: Path | None = None,
    overwrite: Overwrite = False,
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
    lact.fine_tune(graph, output, queries=queries, config=config, overwrite=overwrite, **given(settings))
