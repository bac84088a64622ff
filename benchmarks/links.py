"""A run's link model: its calibration, and the MRR of QTO's scoring rule on its embedding."""

from itertools import pairwise
from pathlib import Path

import cyclopts
import numpy as np
import torch

import lact
from lact.graph.edges import Ints
from lact.graph.graph import Graph, Split
from lact.links.predictor import EdgePredictor
from lact.links.ranking import PredictedRows, Ranker, Weights
from lact.links.selection import largest
from lact.links.stored import StoredLinks
from lact.metrics import AVERAGES, Prediction, Scoreboard
from lact.pipeline.queries import benchmark_cases, sample_cases
from lact.query.cases import Case, easy_and_hard
from lact.query.execute import execute
from lact.query.kernel import span_of
from lact.query.shapes import NEGATION_TYPES

app = cyclopts.App(help=__doc__)

_BINS = (0.02, 0.1, 0.2, 0.4, 0.6, 0.8, 0.9, 1.0)


@app.command
def calibration(run: Path, per_type: int = 100) -> None:
    """How many predicted answers hold on the whole graph, by their probability when inferring from train."""
    graph = lact.load_graph(run)
    ranker = StoredLinks(run / "links", graph).ranker("train")
    kinds = {
        "test queries, which each have a test answer": benchmark_cases(graph, None, "test", per_type, 1),
        "queries drawn from train alone": sample_cases(graph, "train", per_type, 1),
    }
    for name, cases in kinds.items():
        scores, truths = [], []
        for case, trace in zip(cases, ranker.trace([case.query for case in cases]), strict=True):
            known = execute(case.query, ranker.edges)
            predicted = ranker.ranking(trace, known, 100).without(known)
            scores.append(predicted.scores)
            truths.append(np.isin(predicted.entities, execute(case.query, graph.edges("all"))))
        score, truth = np.concatenate(scores), np.concatenate(truths)
        print(name)
        for low, high in pairwise(_BINS):
            if (own := (low < score) & (score <= high)).any():
                given, true = score[own].mean(), truth[own].mean()
                print(f"  {low} to {high}: {own.sum()} answers, given {given:.2f}, true {true:.2f}")


class QtoPredictor(EdgePredictor):
    """QTO's rule: the softmax over all targets, times the number of known ones, scaled up for negation."""

    scale = 1.0

    @torch.no_grad()
    def predict(self, rows: Ints) -> PredictedRows:
        spans = np.array([span_of(self.edges, source, relation) for source, relation, _ in rows])
        sizes = torch.from_numpy(np.maximum(spans[:, 1:] - spans[:, :1], 1))
        chances = self.score_targets(rows)[1].softmax(1).mul_(sizes * self.scale).clamp_(max=0.9999).numpy()
        best = [largest(own, 64) for own in chances]
        return PredictedRows(
            np.cumsum([0, *map(len, best)]),
            np.concatenate(best),
            np.concatenate([own[entities] for own, entities in zip(chances, best, strict=True)]),
            chances,
        )


@app.command
def qto(run: Path, negation_scale: float, per_type: int = 1000, split: Split = "test") -> None:
    """QTO's scoring, with our beam of sources, on the queries that `lact-eval --per-type` scores."""
    graph = lact.load_graph(run)
    edges = graph.edges("train")
    predictor = QtoPredictor(StoredLinks(run / "links", graph).model, edges, bf16=False)
    ranker, board = Ranker(edges, predictor, Weights(known_support=0, predicted_support=0)), Scoreboard()
    cases = benchmark_cases(graph, None, split, per_type, 0)
    for negated, predictor.scale in ((False, 1), (True, negation_scale)):
        _score(ranker, [case for case in cases if (case.type in NEGATION_TYPES) == negated], graph, board)
    scores = board.summary()
    print("  ".join(f"{name} {100 * row['mrr']:.1f}" for name, row in scores["types"].items()))
    print(
        "  ".join(
            f"{name} {100 * scores[name]:.1f} ±{100 * scores['margins'][name]:.1f}" for name in AVERAGES
        )
    )


def _score(ranker: Ranker, cases: list[Case], graph: Graph, board: Scoreboard) -> None:
    for case, trace in zip(cases, ranker.trace([case.query for case in cases]), strict=True):
        entities, scores = ranker.ranking(trace, execute(case.query, ranker.edges), 500)
        easy, hard = (set(answers.tolist()) for answers in easy_and_hard(case, graph))
        board.add(case.type, Prediction(entities.tolist(), scores.tolist()), easy, hard)


if __name__ == "__main__":
    app()
