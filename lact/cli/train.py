"""`lact train`."""

from pathlib import Path
from typing import Annotated

import lact
from lact.cli.shell import FLAT, GraphArgument, Output, Overwrite, given
from lact.train.settings import TrainSettings


def train(
    graph: GraphArgument,
    /,
    *,
    output: Output,
    config: Path | None = None,
    queries: Path | None = None,
    overwrite: Overwrite = False,
    settings: Annotated[TrainSettings | None, FLAT] = None,
) -> None:
    """
    Parameters
    ----------
    output
        The run's folder. The same command continues an interrupted run.
    config
        A YAML file of settings. Options win over it.
    queries
        Training queries to use, in place of drawing them.
    """
    lact.fine_tune(graph, output, queries=queries, config=config, overwrite=overwrite, **given(settings))
