"""`lact queries`."""

import logging

import lact
from lact.cli.shell import GraphArgument, Output
from lact.graph.graph import Split
from lact.pipeline.queries import PER_TYPE
from lact.query.shapes import TYPES


def queries(
    graph: GraphArgument,
    /,
    *,
    output: Output,
    split: Split = "test",
    per_type: int = PER_TYPE,
    seed: int = 0,
    types: str = ",".join(TYPES),
) -> None:
    """
    Parameters
    ----------
    output
        The JSON Lines file to write.
    split
        The split whose triples give the hard answers.
    per_type
        The most queries of each type.
    seed
        The same seed gives the same queries.
    types
        The query types, separated by commas.
    """
    names = [name.strip() for name in types.split(",")]
    count = lact.sample_queries(graph, output, split=split, per_type=per_type, seed=seed, types=names)
    logging.getLogger(__name__).info("Wrote %d queries to %s.", count, output)
