"""`lact corpus`."""

from pathlib import Path
from typing import Annotated

import lact
from lact.cli.shell import FLAT, GraphArgument, Output, given
from lact.corpus.settings import CorpusSettings
from lact.graph.graph import Observed, Split


def corpus(
    graph: GraphArgument,
    /,
    *,
    output: Output,
    queries: Path | None = None,
    split: Split | None = None,
    observed: Observed = "train",
    settings: Annotated[CorpusSettings | None, FLAT] = None,
) -> None:
    """
    Parameters
    ----------
    output
        A .jsonl file or, without a suffix, a folder for `datasets.load_from_disk`.
    queries
        The queries to write, in place of drawing them.
    split
        By default that of the queries, or else train.
    observed
        The facts that the prompts of held-out queries may show.
    """
    lact.build_corpus(graph, output, queries=queries, split=split, observed=observed, **given(settings))
