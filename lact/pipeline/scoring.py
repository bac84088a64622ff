"""Scores under the BetaE protocol, for a run or for anyone's predictions."""

import json
import logging
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lact.answer.answerer import RANKED
from lact.answer.predictions import read_predictions
from lact.errors import LactError
from lact.graph.graph import THROUGH, Graph, Observed, Split, check_split, splits_in
from lact.graph.load import GraphSource, find_run, load_graph
from lact.launch import led_by_first
from lact.metrics import AVERAGES, Scoreboard
from lact.pipeline.answering import Oracle
from lact.pipeline.cards import write_card
from lact.pipeline.queries import scored_cases
from lact.query.cases import Case, easy_and_hard
from lact.query.execute import compile_query
from lact.query.missing import missing_links
from lact.store.atomic import replacing
from lact.store.run import key_of, stage_inputs
from lact.train.settings import BLEND_QUERIES

log = logging.getLogger(__name__)

_MOST_LINKS = 3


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
    locate: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """What `lact-eval --json` prints. Without `predictions`, the queries are answered first.

    `options` are those of `AnswerSettings`. A run keeps the predictions and scores, and reuses the former.
    `locate` adds their path within the run, as "predictions".
    """
    if predictions and options:
        raise LactError(f"With --predictions no model answers, so {', '.join(options)} would have no effect.")
    if options.get("use", "auto") == "auto":
        options["use"] = "both"  # A language model that has no weight is scored all the same.
    oracle = None if predictions else Oracle(graph, **options)
    run, graph = find_run(graph), oracle.graph if oracle else load_graph(graph)
    cases = scored_cases(graph, run, queries, split, per_type, seed)
    splits = {check_split(case.split) for case in cases}
    if "train" in splits:
        raise LactError("Training queries have no hard answers to score. Use valid or test queries.")
    _refuse_leak(observed or "train", splits)
    if oracle is None:
        return _score(graph, cases, Path(predictions or ""), observed, splits, by_missing_links)

    observed = observed or "train"
    if oracle.knows_all_facts:
        raise LactError(
            "This run was fitted with --all-facts, so it has seen the triples that would score it."
        )
    _refuse_leak(oracle.seen(observed), splits)
    if splits.intersection(splits_in(oracle.seen(observed, cases))):
        raise LactError(
            "The numeric model followed held-out triples. To score conditions, train it with --edges train."
        )
    oracle.fit_blend(BLEND_QUERIES, keep_any=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = run.path("predictions") if run else Path(scratch)
        path = folder / f"{oracle.key(cases, observed, RANKED)}.jsonl"
        if not path.is_file():
            oracle.write(cases, path, observed, RANKED)
        scores = _score(graph, cases, path, None, splits, by_missing_links)
        if oracle.blend is not None:
            scores["blend"] = oracle.blend._asdict()
        tuned = stage_inputs(Path(oracle.model.name)) if oracle.model else None
        with replacing(path.with_suffix(".scores.json")) as draft:
            draft.write_text(json.dumps(scores | {"model": key_of(tuned) if tuned else None}, indent=2))
    if run:
        log.info("The predictions are in %s.", path)
        if locate:
            scores["predictions"] = path.relative_to(run.folder).as_posix()
        if tuned and tuned == run.inputs("model"):
            write_card(run.path("model"), run, graph, tuned)
    return scores


def _score(
    graph: Graph,
    cases: list[Case],
    path: Path,
    claimed: Observed | None,
    splits: set[Split],
    by_missing_links: bool,
) -> dict[str, Any]:
    board = Scoreboard()
    parts: dict[str, Scoreboard] = defaultdict(Scoreboard)
    by_links: dict[int, Scoreboard] = defaultdict(Scoreboard)
    seen = {claimed} if claimed else set()
    for case, prediction, observed in read_predictions(path, cases, graph):
        if observed and observed not in seen:
            _refuse_leak(observed, splits)
            if seen:
                raise LactError(f"{path} has predictions that observed {observed}, and not {seen.pop()}.")
            seen.add(observed)
        easy, hard = easy_and_hard(case, graph)
        answers = set(easy.tolist()), set(hard.tolist())
        board.add(case.type, prediction, *answers)
        for name, part in prediction.parts.items():
            parts[name].add(case.type, part, *answers)
        if by_missing_links:
            edges = graph.edges(THROUGH[case.split or "test"]), graph.edges(next(iter(seen), "train"))
            needs = np.minimum(missing_links(*edges, compile_query(case.query))[hard], _MOST_LINKS)
            for need in np.unique(needs).tolist():
                by_links[need].add(
                    case.type, prediction, set.union(*answers), set(hard[needs == need].tolist())
                )
    scores = board.summary()
    # A part that some rows lack cannot be compared.
    parts = {name: part for name, part in parts.items() if part.queries == board.queries}
    if parts:
        scores["parts"] = {name: _ranks_only(part) for name, part in parts.items()}
    if "links" in parts:
        scores["gain_over_links"] = board.gain_over(parts["links"])
    if by_missing_links:
        scores["by_missing_links"] = {
            f"{need}{'+' * (need == _MOST_LINKS)}": _ranks_only(by_links[need]) for need in sorted(by_links)
        }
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


def _ranks_only(board: Scoreboard) -> dict[str, Any]:
    """What a model wrote is judged once, on the main board."""
    summary = board.summary()
    types = {
        name: {key: value for key, value in row.items() if key not in ("f1", "decomposition")}
        for name, row in summary["types"].items()
    }
    return {key: summary[key] for key in (*AVERAGES, "margins")} | {"types": types}


def _refuse_leak(observed: Observed, splits: set[Split]) -> None:
    if leaked := splits.intersection(splits_in(observed)):
        raise LactError(
            f"Predictions that observed '{observed}' have seen the {min(leaked)} triples, "
            f"so they cannot be scored on {min(leaked)} queries."
        )
