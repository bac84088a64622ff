"""A predictions file's scores under the BetaE protocol."""

import logging
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from lact.answer.predictions import read_predictions
from lact.errors import LactError
from lact.graph.graph import THROUGH, Graph, Observed, Split, check_split, splits_in
from lact.metrics import AVERAGES, Scoreboard
from lact.query.cases import Case, easy_and_hard
from lact.query.execute import compile_query
from lact.query.missing import missing_links

log = logging.getLogger(__name__)

_MOST_LINKS = 3


def score_file(
    graph: Graph, cases: list[Case], path: Path, claimed: Observed | None, by_missing_links: bool
) -> dict[str, Any]:
    """`claimed` is what the predictions observed, if the user says."""
    board, splits = Scoreboard(), scored_splits(cases)
    refuse_leak(claimed or "train", splits)
    parts: dict[str, Scoreboard] = defaultdict(Scoreboard)
    by_links: dict[int, Scoreboard] = defaultdict(Scoreboard)
    seen = {claimed} if claimed else set()
    for case, prediction, observed in read_predictions(path, cases, graph):
        if observed and observed not in seen:
            refuse_leak(observed, splits)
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


def scored_splits(cases: list[Case]) -> set[Split]:
    splits = {check_split(case.split) for case in cases}
    if "train" in splits:
        raise LactError("Training queries have no hard answers to score. Use valid or test queries.")
    return splits


def refuse_leak(observed: Observed, splits: set[Split]) -> None:
    if leaked := splits.intersection(splits_in(observed)):
        raise LactError(
            f"Predictions that observed '{observed}' have seen the {min(leaked)} triples, "
            f"so they cannot be scored on {min(leaked)} queries."
        )
