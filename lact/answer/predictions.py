"""Predictions files: writing them as answers come, and reading anyone's."""

import logging
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from lact.answer.answerer import Answerer, Outcome
from lact.errors import LactError
from lact.graph.graph import Graph, Observed, splits_in
from lact.links.ranking import Ranking
from lact.metrics import COUNTS, Prediction
from lact.query.cases import Case, id_list, query_text
from lact.query.text import parse_query
from lact.query.tree import signature
from lact.store.atomic import replacing_file
from lact.store.lines import read_rows, row_line

log = logging.getLogger(__name__)

_DIGITS = 7
_PARTS = ("language", "links")


def write_predictions(path: Path, key: str, count: int, lines: Callable[[int], Iterator[str]]) -> None:
    """`lines(n)` are the rows after the first n. A call with the same key continues their draft."""
    if path.suffix == ".gz":
        raise LactError("Predictions are written as they come, uncompressed. Name a .jsonl file.")
    with replacing_file(path, resume_key=key) as draft:
        done = _keep_whole_rows(draft)
        if done:
            log.info("Continuing after %d of %d queries.", done, count)
        rows = lines(done) if done < count else ()
        with draft.open("a", encoding="utf-8", buffering=1) as file:
            file.writelines(
                tqdm(rows, "answering", count, initial=done, unit=" queries", smoothing=0, disable=None)
            )


def prediction_lines(
    answerer: Answerer, cases: Sequence[Case], ids: NDArray[np.object_], observed: Observed, top: int
) -> list[str]:
    outcomes = answerer.answer([case.query for case in cases], top)
    return [
        row_line({"query": case.text, **_row(outcome, ids, top, case.limit), "observed": observed})
        for case, outcome in zip(cases, outcomes, strict=True)
    ]


def _keep_whole_rows(draft: Path) -> int:
    rows = length = 0
    with draft.open("a+b") as file:
        file.seek(0)
        for line in file:
            if line.endswith(b"\n"):
                rows, length = rows + 1, length + len(line)
        file.truncate(length)
    return rows


def _row(outcome: Outcome, ids: NDArray[np.object_], top: int, limit: int | None) -> dict[str, Any]:
    def listed(ranking: Ranking) -> dict[str, Any]:
        predicted = ~np.isin(ranking.entities, outcome.known)
        kept = ~predicted | (predicted.cumsum() <= top)
        if limit is not None:
            # As in `ask`, known answers have first claim on a LIMIT.
            kept[np.argsort(predicted, kind="stable")[limit:]] = False
        return {
            "answers": ids[ranking.entities[kept]].tolist(),
            "scores": _rounded(ranking.scores[kept]).tolist(),
            "known": (~predicted[kept]).nonzero()[0].tolist(),
        }

    row = listed(outcome.ranking)
    if outcome.parts:
        row["parts"] = {name: listed(ranking) for name, ranking in outcome.parts.items()}
    if reply := outcome.reply:
        row |= {
            "generated": ids[reply.reading.entities].tolist(),
            "guessed": ids[reply.reading.guessed].tolist(),
            "invented": reply.reading.invented,
            "decomposed": reply.reading.decomposed,
            "problem": reply.problem,
            "completion": reply.completion,
        }
    return row


def _rounded(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """To the digits that mean something, which halves a file. The order stays."""
    scale = 10 ** (_DIGITS - np.ceil(np.log10(scores.clip(1e-200))))
    return np.minimum.accumulate(np.round(scores * scale) / scale)


def read_predictions(
    path: Path, cases: Sequence[Case], graph: Graph
) -> Iterator[tuple[Case, Prediction, Observed | None]]:
    """Each case with its row's prediction and what the row observed. Cases without a row come last."""
    waiting: dict[str, deque[Case]] = defaultdict(deque)
    signatures = {}
    for case in cases:
        signatures[case.text] = signature(case.query)
        waiting[signatures[case.text]].append(case)
    for place, row in read_rows(path):
        try:
            text = query_text(row)
            matches = waiting.get(signatures.get(text) or signature(parse_query(text, graph)))
            if not matches:
                problem = "is not among the queries being scored" if matches is None else "has a row already"
                raise LactError(f"{text} {problem}. Give --queries the file that was answered.")
            if (observed := row.get("observed")) is not None:
                splits_in(observed)
            prediction = _prediction(row, graph.entities.index)
        except LactError as error:
            raise LactError(f"{place}: {error}") from None
        yield matches.popleft(), prediction, observed
    for matches in waiting.values():
        yield from ((case, Prediction(problem="missing"), None) for case in matches)


def _prediction(row: dict[str, Any], index: dict[str, int]) -> Prediction:
    names = id_list(row, "answers")
    scores = row.get("scores")
    if scores is not None and not (
        isinstance(scores, list)
        and len(scores) == len(names)
        and all(type(score) in (int, float) and score == score for score in scores)
        and all(earlier >= later for earlier, later in pairwise(scores))
    ):
        raise LactError('"scores" must hold a number for each answer, highest first.')
    distinct = dict.fromkeys(names)
    listed = [name for name in distinct if name in index]
    if scores is not None:
        first_score = dict(zip(reversed(names), reversed(scores), strict=True))
        scores = [first_score[name] for name in listed]
    generated, invented = (
        id_list(row, key) if row.get(key) is not None else None for key in ("generated", "invented")
    )
    parts = row["parts"] if isinstance(row.get("parts"), dict) else {}
    return Prediction(
        answers=[index[name] for name in listed],
        scores=scores,
        generated=None if generated is None else [index[name] for name in generated if name in index],
        is_list=generated is not None or "known" not in row,
        invented=len(distinct) - len(listed) + len(invented or ()),
        decomposed=row["decomposed"] if isinstance(row.get("decomposed"), bool) else None,
        problem=row["problem"] if row.get("problem") in COUNTS else None,
        parts={name: _prediction(parts[name], index) for name in _PARTS if isinstance(parts.get(name), dict)},
    )
