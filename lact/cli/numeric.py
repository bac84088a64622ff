"""`lact numeric train`, `eval`, `predict` and `fill`."""

import json
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import lact
from lact.cli.shell import (
    FLAT,
    Config,
    GraphArgument,
    JsonFlag,
    Output,
    Overwrite,
    given,
    new_app,
)
from lact.graph.graph import Observed
from lact.report.numbers import print_errors, print_prediction
from numeric.settings import NumericSettings

RunArgument = Annotated[Path, Parameter(help="A run that `lact numeric train` wrote to.")]
Settings = Annotated[NumericSettings | None, FLAT]
Paper = Annotated[bool, Parameter(negative="", help="Start from the paper's settings, which suit a GPU.")]

numeric = new_app("numeric")


@numeric.command(sort_key=0)
def train(
    graph: GraphArgument,
    /,
    *,
    output: Output,
    paper: Paper = False,
    config: Config = None,
    overwrite: Overwrite = False,
    settings: Settings = None,
) -> None:
    """Train a model of a graph's numeric values.

    Parameters
    ----------
    output
        The run's folder. The same command continues an interrupted run.
    """
    lact.train_numeric(graph, output, paper=paper, config=config, overwrite=overwrite, **given(settings))


@numeric.command(name="eval", sort_key=1)
def evaluate(
    run: RunArgument,
    /,
    *,
    split: Literal["valid", "test"] = "test",
    key_chains: int = 0,
    as_json: JsonFlag = False,
) -> None:
    """Print the errors on held-out values, by attribute.

    Parameters
    ----------
    split
        The values to predict.
    key_chains
        List so many of each attribute's weightiest patterns, and the sources that the filter prefers.
    """
    scores = lact.evaluate_numeric(run, split=split, key_chains=key_chains)
    if as_json:
        print(json.dumps(scores))
    else:
        print_errors(scores)


@numeric.command(sort_key=2)
def predict(
    run: RunArgument,
    entity: str,
    attribute: str,
    /,
    *,
    explain: Annotated[bool, Parameter(negative="")] = False,
    observed: Observed | None = None,
    as_json: JsonFlag = False,
) -> None:
    """Predict one value.

    Parameters
    ----------
    entity
        Its id or label.
    attribute
        Its name.
    explain
        Show the chains that carry the weight.
    observed
        The edges and values to predict from. By default all, but a held-out value is predicted as in eval.
    """
    result = lact.predict_numeric(run, entity, attribute, explain=explain, observed=observed)
    if as_json:
        print(json.dumps(result))
    else:
        print_prediction(result)


@numeric.command(sort_key=3)
def fill(
    run: RunArgument,
    /,
    *,
    output: Output,
    attribute: tuple[str, ...] = (),
    suspects: Annotated[bool, Parameter(negative="")] = False,
) -> None:
    """Write the missing values, each with its interval and main evidence.

    Parameters
    ----------
    output
        A .csv file.
    attribute
        Only this attribute.
    suspects
        Write the given values that the graph contradicts, in place of the missing ones.
    """
    lact.fill_numeric(run, output, attributes=attribute, suspects=suspects)
