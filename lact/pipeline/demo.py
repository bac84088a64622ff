"""The demo: a small model learns to read the `geo` graph, in minutes on a CPU."""

from pathlib import Path
from statistics import fmean
from typing import Any

from lact.corpus.settings import SMALL_MODEL
from lact.evidence.neighbourhood import retrieve
from lact.graph.graph import Graph, Split
from lact.graph.load import load_graph
from lact.pipeline.answering import ask
from lact.pipeline.queries import keep_cases
from lact.pipeline.scoring import evaluate
from lact.pipeline.training import fine_tune
from lact.query.cases import Case, make_case
from lact.query.execute import compile_query
from lact.query.kernel import NO_VEIL
from lact.query.sample import sample_numbers
from lact.query.shapes import SHAPES, fill
from lact.query.tree import signature
from lact.store.run import Run

QUESTION = 'currency(borders("Germany") and not borders("Poland"))'
READING_TYPES = ("1p", "2p", "2i", "2in")

# Equal thirds by difficulty.
_TRAINING_QUERIES = {"1p": 120, "2p": 280, "2i": 160, "2in": 240, "ip": 100, "inp": 150, "pin": 150}
_TEST_QUERIES = 25
_MAX_FACTS = 12
_SETTINGS = {"max_tokens": 256, "context_facts": 2, "hidden_share": 0.02, "redraws": 0, "learning_rate": 1e-3}


def run_demo(output: str | Path, *, overwrite: bool = False, **options: Any) -> dict[str, Any]:
    """The tuned and untuned scores on short test queries, and the tuned model's answers to `QUESTION`."""
    graph = load_graph("geo")
    training = [
        case
        for type_, count in _TRAINING_QUERIES.items()
        for case in _short_cases(graph, "train", type_)[:count]
    ]
    settings = _SETTINGS | options
    run = Run(fine_tune(graph, output, queries=training, overwrite=overwrite, **settings))

    trained_on = {signature(case.query) for case in training}
    unseen = {
        type_: [
            case for case in _short_cases(graph, "test", type_) if signature(case.query) not in trained_on
        ]
        for type_ in _TRAINING_QUERIES
    }
    keep_cases(
        run, "queries/test", [case for cases in unseen.values() for case in cases[:_TEST_QUERIES]], graph
    )
    return {
        "tuned": evaluate(run.folder),
        "untuned": evaluate(run.folder, model=settings.get("model", SMALL_MODEL)),
        "answers": ask(run.folder, QUESTION),
    }


def reading_f1(scores: dict[str, Any]) -> float:
    return fmean(scores["types"][type_]["f1"] for type_ in READING_TYPES)


def _short_cases(graph: Graph, split: Split, type_: str) -> list[Case]:
    """Sampled queries whose whole walk of the training graph takes from 1 to `_MAX_FACTS` facts."""
    queries = (
        fill(SHAPES[type_], iter(row)) for row in sample_numbers(graph, split, type_, 2000, 0).tolist()
    )
    return [
        make_case(query, graph, type_, split)
        for query in queries
        if 0
        < len(retrieve(graph.edges("train"), compile_query(query), NO_VEIL, _MAX_FACTS + 1, 0).facts)
        <= _MAX_FACTS
    ]
