"""Scores under the BetaE protocol, for a run or for anyone's predictions."""

import json
import logging
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from lact.answer.predictions import read_predictions
from lact.errors import LactError
from lact.graph.graph import Graph, Observed, Split, check_split, splits_in
from lact.graph.load import GraphSource, find_run, load_graph
from lact.metrics import Scoreboard
from lact.pipeline.answering import Oracle
from lact.pipeline.queries import benchmark_cases, capped
from lact.query.cases import Case, easy_and_hard, read_cases
from lact.store.atomic import replacing

log = logging.getLogger(__name__)


def evaluate(
    graph: GraphSource,
    *,
    queries: str | Path | None = None,
    predictions: str | Path | None = None,
    observed: Observed | None = None,
    split: Literal["valid", "test"] = "test",
    per_type: int | None = None,
    seed: int = 0,
    **options: Any,
) -> dict[str, Any]:
    """What `lact-eval --json` prints. Without `predictions`, the queries are answered first.

    `options` are those of `AnswerSettings`. A run keeps the predictions and scores, and reuses the former.
    """
    if predictions and options:
        raise LactError(f"With --predictions no model answers, so {', '.join(options)} would have no effect.")
    oracle = None if predictions else Oracle(graph, **options)
    run, graph = find_run(graph), oracle.graph if oracle else load_graph(graph)
    if queries:
        cases = capped(read_cases(Path(queries), graph), per_type, seed)
        cases = [case if case.split else replace(case, split=split) for case in cases]
    else:
        cases = benchmark_cases(graph, run, split, per_type, seed)
    splits = {check_split(case.split) for case in cases}
    if "train" in splits:
        raise LactError("Training queries have no hard answers to score. Use valid or test queries.")
    _refuse_leak(observed or "train", splits)
    if oracle is None:
        return _score(graph, cases, Path(predictions or ""), observed, splits)

    observed = observed or "train"
    _refuse_leak(oracle.seen(observed), splits)
    with tempfile.TemporaryDirectory() as scratch:
        folder = run.path("predictions") if run else Path(scratch)
        path = folder / f"{oracle.key(cases, observed, None)}.jsonl"
        if not path.is_file():
            oracle.write(cases, path, observed, None)
        scores = _score(graph, cases, path, None, splits)
        with replacing(path.with_suffix(".scores.json")) as draft:
            draft.write_text(json.dumps(scores, indent=2))
    if run:
        log.info("The predictions are in %s.", path)
    return scores


def _score(
    graph: Graph, cases: list[Case], path: Path, claimed: Observed | None, splits: set[Split]
) -> dict[str, Any]:
    board = Scoreboard()
    seen = {claimed} if claimed else set()
    for case, prediction, observed in read_predictions(path, cases, graph):
        if observed and observed not in seen:
            _refuse_leak(observed, splits)
            if seen:
                raise LactError(f"{path} has predictions that observed {observed}, and not {seen.pop()}.")
            seen.add(observed)
        easy, hard = easy_and_hard(case, graph)
        board.add(case.type, prediction, set(easy.tolist()), set(hard.tolist()))
    scores = board.summary()
    if not any(row["queries"] for row in scores["types"].values()):
        raise LactError("None of the queries has a hard answer, so there is nothing to score.")
    if missing := scores["counts"]["missing"]:
        log.warning("%s has no row for %d of the %d queries. They score 0.", path, missing, len(cases))
    if not seen:
        log.warning("%s does not say what it observed, so train is assumed.", path)
    return scores | {
        "observed": seen.pop() if seen else "train",
        "split": "+".join(sorted(splits, reverse=True)),
    }


def _refuse_leak(observed: Observed, splits: set[Split]) -> None:
    if leaked := splits.intersection(splits_in(observed)):
        raise LactError(
            f"Predictions that observed '{observed}' have seen the {min(leaked)} triples, "
            f"so they cannot be scored on {min(leaked)} queries."
        )
