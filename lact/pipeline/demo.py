"""The demo: a small model learns to read the `geo` graph, in minutes on a CPU."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

from lact.evidence.neighbourhood import retrieve
from lact.graph.graph import Graph, Split
from lact.graph.load import load_graph
from lact.pipeline.answering import ask
from lact.pipeline.queries import QUERIES_FILE, keep_cases
from lact.pipeline.scoring import evaluate
from lact.pipeline.training import fine_tune
from lact.query.cases import Case, make_case
from lact.query.execute import compile_query, execute
from lact.query.kernel import NO_VEIL
from lact.query.sample import sample_numbers
from lact.query.shapes import SHAPES, fill
from lact.query.tree import And, Query, children, signature
from lact.store.run import Run

QUESTION = 'borders("Spain") and not borders("France")'
READING_TYPES = ("1p", "2p", "2i", "2in")

# Equal thirds by difficulty.
_TRAINING_QUERIES = {"1p": 260, "2p": 220, "2i": 260, "2in": 220, "pi": 240, "pin": 240}
_HELD_OUT_QUERIES = 25
_CANDIDATES = {"train": 8000, "valid": 2000, "test": 2000}
_MAX_FACTS = 10
_SETTINGS: dict[str, Any] = {
    "max_tokens": 256,
    "answer_tokens": 40,
    "context_facts": 1,
    "hidden_share": 0.02,
    "redraws": 0,
    "batch_size": 4,
    "learning_rate": 1e-3,
    "logging_steps": 30,
    "checkpoint_steps": 30,
}


def run_demo(output: str | Path, model: str, *, overwrite: bool = False) -> dict[str, Any]:
    """The tuned and untuned scores on short test queries, and the tuned model's answers to `QUESTION`."""
    graph = load_graph("geo")
    training = [case for type_ in _TRAINING_QUERIES for case in _training_cases(graph, type_)]
    run = Run(fine_tune(graph, output, queries=training, model=model, overwrite=overwrite, **_SETTINGS))

    trained_on = {signature(case.query) for case in training}
    for split in ("valid", "test"):
        cases: list[Case] = []
        for type_ in _TRAINING_QUERIES:
            unseen = (
                case for case in _short_cases(graph, split, type_) if signature(case.query) not in trained_on
            )
            cases += islice(unseen, _HELD_OUT_QUERIES)
        keep_cases(run, f"queries/{split}", cases, graph)
    keep_cases(run, "queries/reading", [case for case in cases if case.type in READING_TYPES], graph)
    return {
        "tuned": evaluate(run.folder),
        "untuned": evaluate(run.folder, queries=run.path("queries/reading") / QUERIES_FILE, model=model),
        "answers": ask(run.folder, QUESTION),
    }


def reading_f1(scores: dict[str, Any]) -> float:
    return fmean(scores["types"][type_]["f1"] for type_ in READING_TYPES)


def _training_cases(graph: Graph, type_: str) -> Iterator[Case]:
    """In most of geo's intersections one branch is already the answer, and those teach only copying."""

    def has_idle_branch(query: Query) -> bool:
        sizes = [len(execute(part, graph.edges("train"))) for part in (query, *children(query))]
        return isinstance(query, And) and sizes[0] in sizes[1:]

    cases = _short_cases(graph, "train", type_)
    kept = (case for number, case in enumerate(cases) if number % 12 == 0 or not has_idle_branch(case.query))
    return islice(kept, _TRAINING_QUERIES[type_])


def _short_cases(graph: Graph, split: Split, type_: str) -> Iterator[Case]:
    """Sampled queries that have an answer on the training graph, and a short walk there."""
    for numbers in sample_numbers(graph, split, type_, _CANDIDATES[split], seed=0).tolist():
        query = fill(SHAPES[type_], iter(numbers))
        evidence = retrieve(graph.edges("train"), compile_query(query), NO_VEIL, _MAX_FACTS + 1, 0)
        if len(evidence.answers) and len(evidence.facts) <= _MAX_FACTS:
            yield make_case(query, graph, type_, split)
