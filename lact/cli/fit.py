"""`lact fit`."""

from typing import Annotated

import lact
from lact.cli.shell import FLAT, Config, GraphArgument, Output, Overwrite, given
from lact.links.settings import LinkSettings


def fit(
    graph: GraphArgument,
    /,
    *,
    output: Output,
    config: Config = None,
    overwrite: Overwrite = False,
    settings: Annotated[LinkSettings | None, FLAT] = None,
) -> None:
    """
    Parameters
    ----------
    output
        The run's folder. The same command continues an interrupted run.
    """
    lact.fit_links(graph, output, config=config, overwrite=overwrite, **given(settings))
