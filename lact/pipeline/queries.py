"""Benchmark queries: sampled, official, or kept in a run."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from lact.errors import LactError
from lact.graph.graph import Graph, Split, check_split
from lact.graph.load import GraphSource, load_graph
from lact.query.cases import Case, case_rows, make_case, read_cases
from lact.query.sample import sample_type
from lact.query.shapes import TYPES, check_types
from lact.store.lines import write_rows
from lact.store.run import Run

log = logging.getLogger(__name__)

PER_TYPE = 200
QUERIES_FILE = "queries.jsonl"


def sample_queries(
    graph: GraphSource,
    output: str | Path,
    *,
    split: Split = "test",
    per_type: int = PER_TYPE,
    seed: int = 0,
    types: Iterable[str] = TYPES,
) -> int:
    """Write up to `per_type` queries of each type with their easy and hard answers. Returns how many."""
    graph = load_graph(graph)
    cases = sample_cases(graph, split, per_type, seed, check_types(types))
    write_rows(Path(output), case_rows(cases, graph))
    return len(cases)


def sample_cases(
    graph: Graph, split: Split, per_type: int, seed: int, types: Iterable[str] = TYPES
) -> list[Case]:
    _check_count(per_type)
    if not len(graph.triples[check_split(split)]):
        raise LactError(f"The graph has no {split} triples to make queries from.")
    return [
        make_case(query, graph, type_, split)
        for type_ in types
        for query in sample_type(graph, split, type_, per_type, seed)
    ]


def benchmark_cases(
    graph: Graph, run: Run | None, split: Split, per_type: int | None, seed: int
) -> list[Case]:
    """The official queries if the graph has them, else a seeded sample, which a run keeps."""
    _check_count(per_type)
    if official := graph.official_queries(split):
        log.info("Using BetaE's official %s queries.", split)
        return capped(read_cases(official, graph), per_type, seed)
    log.info("The graph has no official %s queries, so a sample stands in.", split)
    sample = partial(sample_cases, graph, split, PER_TYPE if per_type is None else per_type, seed)
    if run is None:
        return sample()
    stage = f"queries/{split}" + ("" if per_type is None and not seed else f"-{per_type or PER_TYPE}-{seed}")
    if not run.has(stage, {"graph": graph.fingerprint}):
        keep_cases(run, stage, sample(), graph)
    return read_cases(run.path(stage) / QUERIES_FILE, graph)


def scored_cases(
    graph: Graph,
    run: Run | None,
    queries: str | Path | None = None,
    split: Split = "test",
    per_type: int | None = None,
    seed: int = 0,
) -> list[Case]:
    """The given queries, each with a split, or else the benchmark's."""
    if not queries:
        return benchmark_cases(graph, run, split, per_type, seed)
    cases = capped(read_cases(Path(queries), graph), per_type, seed)
    return [case if case.split else replace(case, split=split) for case in cases]


def keep_cases(run: Run, stage: str, cases: list[Case], graph: Graph) -> None:
    with run.writing(stage, {"graph": graph.fingerprint}) as folder:
        write_rows(folder / QUERIES_FILE, case_rows(cases, graph))


def capped(cases: list[Case], per_type: int | None, seed: int) -> list[Case]:
    """A seeded choice of at most `per_type` cases of each type, in their order."""
    if per_type is None:
        return cases
    _check_count(per_type)
    chosen: dict[str, list[int]] = {}
    for position in np.random.default_rng(abs(seed)).permutation(len(cases)).tolist():
        chosen.setdefault(cases[position].type, []).append(position)
    return [cases[position] for position in sorted(n for own in chosen.values() for n in own[:per_type])]


def _check_count(per_type: int | None) -> None:
    if per_type is not None and per_type < 1:
        raise LactError("--per-type must be at least 1.")
