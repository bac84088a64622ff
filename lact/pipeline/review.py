"""A second look at scored predictions: how far their probabilities hold, and some with their reasons."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lact.answer.explain import result_of
from lact.answer.predictions import read_predictions
from lact.links.ranking import Ranking
from lact.pipeline.evaluation import Evaluation
from lact.query.cases import Case, easy_and_hard
from lact.query.execute import execute
from lact.query.text import write_query
from lact.query.tree import has_conditions
from lact.report.answers import proof_lines
from lact.report.parts import Chart, Example, Part
from lact.store.lines import read_rows

_BINS = np.array([0.02, 0.1, 0.2, 0.4, 0.6, 0.8, 0.9])
_LEAST_IN_BIN = 10
_EXAMPLES = 5  # right ones, and as many wrong
_NAMES_SHOWN = 8


class _Sample(NamedTuple):
    case: Case
    first: int  # the best answer that is not an easy one
    hard: list[int]
    completion: str | None


class Review:
    def __init__(self, evaluation: Evaluation) -> None:
        self._oracle, cases, path, scores = evaluation
        self._observed, graph = scores["observed"], self._oracle.graph
        # Each bin's answers, their summed probabilities, and how many hold.
        self._bins = np.zeros((3, len(_BINS) + 1))
        self._samples: dict[bool, dict[str, _Sample]] = {True: {}, False: {}}
        for (case, prediction, _), (_, row) in zip(
            read_predictions(path, cases, graph), read_rows(path), strict=True
        ):
            easy, hard = easy_and_hard(case, graph)
            answers, chances = np.array(prediction.answers, int), np.array(prediction.scores)
            predicted = ~np.isin(np.arange(len(answers)), row["known"])
            if not has_conditions(case.query):
                holds = np.isin(answers, execute(case.query, graph.edges("all")))
                for total, weights in zip(
                    self._bins, (predicted, predicted * chances, predicted & holds), strict=True
                ):
                    total += np.bincount(np.digitize(chances, _BINS), weights, len(total))
            for first in answers[predicted & ~np.isin(answers, easy)][:1].tolist():
                sample = _Sample(case, first, hard.tolist(), row.get("completion"))
                self._samples[first in sample.hard].setdefault(case.type, sample)

    def calibration(self) -> Iterator[Part]:
        """Without a link model, a score is no probability."""
        count, given, holding = self._bins[:, self._bins[0] >= _LEAST_IN_BIN]
        if len(count) and "link model" in self._oracle.models and self._oracle.settings.use != "language":
            series = {"": ((given / count).tolist(), (holding / count).tolist())}
            yield Chart(
                "Calibration of predicted answers",
                ("probability", "share that the graph confirms"),
                series,
                diagonal=True,
            )
            yield "Each test query was chosen for having a held-out answer, which raises this curve."

    def examples(self) -> list[Part]:
        chosen = [(right, each) for right, own in self._samples.items() for each in _spread([*own.values()])]
        note = "For some types, the first query whose best new answer is a held-out one, or is not."
        return [note, *(self._example(*each) for each in chosen)] if chosen else ["No answer was predicted."]

    def _example(self, right: bool, sample: _Sample) -> Example:
        oracle, (case, first, hard, completion) = self._oracle, sample
        answerer, names = oracle.answerer(self._observed), oracle.graph.entities
        more = f", and {len(hard) - _NAMES_SHOWN} more" * (len(hard) > _NAMES_SHOWN)
        texts = {
            "Best new answer": names.labels[first],
            "Held-out answers": "; ".join(names.labels[each] for each in hard[:_NAMES_SHOWN]) + more,
        }
        (outcome,) = replace(answerer, speaker=None).answer([case.query], traced=True)
        place = outcome.ranking.entities == first
        alone = replace(
            outcome,
            known=outcome.known[:0],
            ranking=Ranking(outcome.ranking.entities[place], outcome.ranking.scores[place]),
        )
        for row in result_of(oracle.read(case.text, explain=True), alone, answerer)["answers"]:
            texts["Proof"] = "\n".join(proof_lines(row))
        if completion is not None:
            texts |= {"Prompt": answerer.prompt_text(case.query), "Completion": completion}
        return Example(f"{case.type}: {write_query(case.query, oracle.graph, readable=True)}", right, texts)


def _spread(samples: list[_Sample]) -> list[_Sample]:
    """From the simplest type to the last."""
    places = np.linspace(0, len(samples) - 1, min(_EXAMPLES, len(samples)))
    return [samples[round(place)] for place in places.tolist()]
