"""Scoring a run, which answers the queries first, or anyone's predictions."""

import json
import logging
import tempfile
from pathlib import Path
from typing import Any, Literal, NamedTuple

from lact.answer.answerer import RANKED
from lact.errors import LactError
from lact.graph.graph import Observed, splits_in
from lact.graph.load import GraphSource, find_run, load_graph
from lact.launch import led_by_first
from lact.pipeline.answering import write_answers
from lact.pipeline.cards import write_card
from lact.pipeline.oracle import Oracle
from lact.pipeline.queries import scored_cases
from lact.pipeline.scoring import refuse_leak, score_file, scored_splits
from lact.query.cases import Case
from lact.store.atomic import replacing
from lact.store.run import key_of, stage_inputs
from lact.train.settings import BLEND_QUERIES

log = logging.getLogger(__name__)


class Evaluation(NamedTuple):
    oracle: Oracle
    cases: list[Case]
    predictions: Path  # gone again, unless the graph is a run
    scores: dict[str, Any]


@led_by_first
def evaluate(
    graph: GraphSource,
    *,
    queries: str | Path | None = None,
    predictions: str | Path | None = None,
    observed: Observed | None = None,
    split: Literal["valid", "test"] = "test",
    per_type: int | None = None,
    seed: int = 0,
    by_missing_links: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """What `lact-eval --json` prints. Without `predictions`, the queries are answered first.

    `options` are those of `AnswerSettings`. A run keeps the predictions and scores, and reuses the former.
    """
    if not predictions:
        return answer_and_score(
            graph, queries, observed, split, per_type, seed, by_missing_links, **options
        ).scores
    if options:
        raise LactError(f"With --predictions no model answers, so {', '.join(options)} would have no effect.")
    loaded = load_graph(graph)
    cases = scored_cases(loaded, find_run(graph), queries, split, per_type, seed)
    return score_file(loaded, cases, Path(predictions), observed, by_missing_links)


def answer_and_score(
    graph: GraphSource,
    queries: str | Path | None = None,
    observed: Observed | None = None,
    split: Literal["valid", "test"] = "test",
    per_type: int | None = None,
    seed: int = 0,
    by_missing_links: bool = False,
    **options: Any,
) -> Evaluation:
    if options.get("use", "auto") == "auto":
        options["use"] = "both"  # A language model that has no weight is scored all the same.
    oracle, observed = Oracle(graph, **options), observed or "train"
    run, cases = oracle.run, scored_cases(oracle.graph, oracle.run, queries, split, per_type, seed)
    _check_unseen(oracle, cases, observed)
    oracle.fit_blend(BLEND_QUERIES, keep_any=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = run.path("predictions") if run else Path(scratch)
        path = folder / f"{oracle.key(cases, observed, RANKED)}.jsonl"
        if not path.is_file():
            write_answers(oracle, cases, path, observed, RANKED)
        scores = score_file(oracle.graph, cases, path, None, by_missing_links)
    if oracle.blend is not None:
        scores["blend"] = oracle.blend._asdict()
    if run:
        log.info("The predictions are in %s.", path)
        tuned = stage_inputs(Path(oracle.model.name)) if oracle.model else None
        with replacing(path.with_suffix(".scores.json")) as draft:
            draft.write_text(json.dumps(scores | {"model": key_of(tuned) if tuned else None}, indent=2))
        if tuned and tuned == run.inputs("model"):
            write_card(run.path("model"), run, oracle.graph, tuned)
    return Evaluation(oracle, cases, path, scores)


def _check_unseen(oracle: Oracle, cases: list[Case], observed: Observed) -> None:
    splits = scored_splits(cases)
    refuse_leak(observed, splits)
    if oracle.knows_all_facts:
        raise LactError(
            "This run was fitted with --all-facts, so it has seen the triples that would score it."
        )
    refuse_leak(oracle.seen(observed), splits)
    if splits.intersection(splits_in(oracle.seen(observed, cases))):
        raise LactError(
            "The numeric model followed held-out triples. To score conditions, train it with --edges train."
        )
