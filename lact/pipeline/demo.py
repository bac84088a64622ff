"""The demo: a small model learns to read the `geo` graph, in minutes on a CPU."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

from lact.evidence.neighbourhood import retrieve
from lact.graph.graph import BEFORE, Graph, Observed, Split
from lact.graph.load import load_graph
from lact.pipeline.asking import ask
from lact.pipeline.evaluation import evaluate
from lact.pipeline.numeric_training import train_numeric
from lact.pipeline.queries import QUERIES_FILE, keep_cases
from lact.pipeline.reporting import write_report
from lact.pipeline.training import fine_tune
from lact.query.cases import Case, make_case
from lact.query.execute import compile_query, execute
from lact.query.kernel import NO_VEIL
from lact.query.sample import sample_numbers
from lact.query.shapes import SHAPES, fill
from lact.query.tree import And, Query, children, signature
from lact.store.run import Run

QUESTION = 'borders("Spain") and not borders("France")'
NUMERIC_QUESTION = '^country(borders("Spain")) and population > 1000000'
READING_TYPES = ("1p", "2p", "2i", "2in")

# Set operations take the small model longest to learn, so the stages lean to the medium types.
_SHARES = "60/30/10,10/80/10,10/50/40"
_TRAINING_QUERIES = {"1p": 200, "2p": 184, "2i": 400, "2in": 368, "pi": 144, "pin": 144}
_HELD_OUT_QUERIES = 25
_CANDIDATES = {"train": 12_000, "valid": 2000, "test": 2000}
_MAX_FACTS = 10
# As in the paper. These are the facts that the easy answers hold on.
_OBSERVED: Observed = "train+valid"
_SETTINGS: dict[str, Any] = {
    "guesses": 2,
    "least_guess": 0.1,
    "blend_queries": 2,
    "max_tokens": 256,
    "answer_tokens": 48,
    "context_facts": 1,
    "hidden_share": 0.02,
    "redraws": 0,
    "shares": _SHARES,
    "batch_size": 4,
    "logging_steps": 30,
    "checkpoint_steps": 30,
}


def run_demo(output: str | Path, model: str, *, overwrite: bool = False) -> dict[str, Any]:
    """The tuned and untuned scores on short test queries, and the tuned model's answers to `QUESTION`."""
    graph = load_graph("geo")
    training = [case for type_ in _TRAINING_QUERIES for case in _training_cases(graph, type_)]
    run = Run(fine_tune(graph, output, queries=training, model=model, overwrite=overwrite, **_SETTINGS))

    train_numeric(graph, output, overwrite=overwrite)

    held_out = {split: _unseen_cases(graph, split, training) for split in BEFORE}
    for split, cases in held_out.items():
        keep_cases(run, f"queries/{split}", cases, graph)
    keep_cases(run, "queries/reading", [c for c in held_out["test"] if c.type in READING_TYPES], graph)
    reading = run.path("queries/reading") / QUERIES_FILE
    return {
        "tuned": write_report(run.folder, observed=_OBSERVED),
        "untuned": evaluate(run.folder, queries=reading, observed=_OBSERVED, model=model, use="language"),
        "answers": ask(run.folder, QUESTION, top=6),
        # With the held-out values hidden, some must be estimated.
        "numeric": ask(run.folder, NUMERIC_QUESTION, top=6, observed="train", explain=True),
    }


def reading_f1(scores: dict[str, Any]) -> float:
    return fmean(scores["types"][type_]["f1"] for type_ in READING_TYPES)


def _training_cases(graph: Graph, type_: str) -> Iterator[Case]:
    """Mostly instructive queries, which are rare: in geo, most chains and intersections are trivial."""

    def is_instructive(query: Query) -> bool:
        answers, *branches = (len(execute(part, graph.edges("train"))) for part in (query, *children(query)))
        return answers not in branches if isinstance(query, And) else answers > 1

    cases = enumerate(_short_cases(graph, "train", type_))
    kept = (case for number, case in cases if number % 12 == 0 or is_instructive(case.query))
    return islice(kept, _TRAINING_QUERIES[type_])


def _unseen_cases(graph: Graph, split: Split, training: list[Case]) -> list[Case]:
    trained_on = {signature(case.query) for case in training}
    cases: list[Case] = []
    for type_ in _TRAINING_QUERIES:
        unseen = (c for c in _short_cases(graph, split, type_) if signature(c.query) not in trained_on)
        cases += islice(unseen, _HELD_OUT_QUERIES)
    return cases


def _short_cases(graph: Graph, split: Split, type_: str) -> Iterator[Case]:
    """Sampled queries that have an answer on the training graph, and a short walk there."""
    for numbers in sample_numbers(graph, split, type_, _CANDIDATES[split], seed=0).tolist():
        query = fill(SHAPES[type_], iter(numbers))
        evidence = retrieve(graph.edges("train"), compile_query(query), NO_VEIL, _MAX_FACTS + 1, 0)
        if len(evidence.answers) and len(evidence.facts) <= _MAX_FACTS:
            yield make_case(query, graph, type_, split)
