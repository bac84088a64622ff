"""`lact import` and `lact update`."""

import json
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import lact
from lact.cli.shell import FLAT, JsonFlag, Output, given
from lact.ingest.settings import ImportSettings

Labels = Annotated[tuple[Path, ...], Parameter(help="A file of id and label.")]
Values = Annotated[
    tuple[Path, ...], Parameter(help="A file of entity, attribute and value, or a wide table.")
]


def import_(
    *files: Path,
    output: Output,
    labels: Labels = (),
    values: Values = (),
    overwrite: Annotated[bool, Parameter(negative="")] = False,
    as_json: JsonFlag = False,
    settings: Annotated[ImportSettings | None, FLAT] = None,
) -> None:
    """
    Parameters
    ----------
    files
        CSV, TSV, Parquet, JSON Lines, Turtle, N-Triples or RDF/XML, compressed or not.
    output
        The graph's folder.
    overwrite
        Replace a graph that has models or updates, deleting those.
    """
    report = lact.import_graph(
        files, output, labels=labels, values=values, overwrite=overwrite, **given(settings)
    )
    _print(report, output, as_json)


def update(
    run: Path,
    /,
    *files: Path,
    labels: Labels = (),
    values: Values = (),
    as_json: JsonFlag = False,
    settings: Annotated[ImportSettings | None, FLAT] = None,
) -> None:
    """
    Parameters
    ----------
    run
        A run or an imported graph.
    files
        Further facts, in any format that `lact import` reads.
    """
    _print(lact.update_graph(run, files, labels=labels, values=values, **given(settings)), run, as_json)


def _print(report: dict[str, Any], folder: Path, as_json: bool) -> None:
    if as_json:
        print(json.dumps(report))
    else:
        from lact.report.graphs import print_import

        print_import(report, str(folder))
