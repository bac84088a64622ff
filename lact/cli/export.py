"""`lact export`."""

from pathlib import Path

import lact
from lact.cli.shell import Output


def export(
    run: Path,
    /,
    *,
    output: Output,
    min_probability: float = 0.5,
    relation: tuple[str, ...] = (),
    top: int | None = None,
) -> None:
    """
    Parameters
    ----------
    run
        A run with a link model.
    output
        A .csv or .nt file.
    min_probability
        The probability that a link needs.
    relation
        Only links of this relation.
    top
        The most links to write.
    """
    lact.export_links(run, output, min_probability=min_probability, relations=relation, top=top)
