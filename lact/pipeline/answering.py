"""Answers to a file of queries, written as they come."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from lact.answer.answerer import RANKED
from lact.answer.explain import PREDICTED
from lact.answer.predictions import prediction_lines, write_predictions
from lact.errors import LactError
from lact.graph.graph import Observed
from lact.graph.load import GraphSource
from lact.launch import led_by_first, share_out
from lact.pipeline.asking import check_top
from lact.pipeline.oracle import Oracle
from lact.query.cases import Case, read_cases


@led_by_first
def answer_queries(
    graph: GraphSource,
    queries: str | Path,
    output: str | Path,
    *,
    observed: Observed | None = None,
    top: int | None = None,
    **options: Any,
) -> None:
    """Write every known answer and up to `top` predicted ones for each query, continuing an earlier call.

    `observed` and `top` default to train and 500 for benchmark queries, which have a split, else all and 100.
    """
    if Path(queries).resolve() == Path(output).resolve():
        raise LactError("The predictions would replace the queries. Name another file with -o.")
    oracle = Oracle(graph, **options)
    cases = read_cases(Path(queries), oracle.graph)
    benchmark = any(case.split for case in cases)
    if top is None:
        top = RANKED if benchmark else PREDICTED
    write_answers(oracle, cases, Path(output), observed or ("train" if benchmark else "all"), top)


def write_answers(oracle: Oracle, cases: list[Case], output: Path, observed: Observed, top: int) -> None:
    check_top(top)
    key, seen = oracle.key(cases, observed, top), oracle.seen(observed, cases)

    def lines(done: int) -> Iterator[str]:
        # Rounding depends on a query's chunk, so those are the same after a break, and for any launch.
        size = oracle.chunk_size
        chunks = [cases[start : start + size] for start in range(done - done % size, len(cases), size)]
        answered = share_out(partial(_lines, oracle, observed, seen, top), chunks)
        return islice(chain.from_iterable(answered), done % size, None)

    write_predictions(output, key, len(cases), lines)


def _lines(
    oracle: Oracle, observed: Observed, seen: Observed, top: int, chunks: Sequence[Sequence[Case]]
) -> Iterator[list[str]]:
    ids = np.array(oracle.graph.entities.ids, dtype=object)
    for cases in chunks:
        with redirect_stdout(sys.stderr):
            lines = prediction_lines(oracle.answerer(observed), cases, ids, seen, top)
        yield lines
