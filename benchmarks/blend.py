"""What a run's language model adds to its link model on 1p queries, by the edges that the anchor has."""

from dataclasses import replace
from pathlib import Path

import cyclopts
import numpy as np

import lact
from lact.answer.blend import Blend, Opinion, best_blend, fit_blend
from lact.graph.graph import Split
from lact.links.paths import degree
from lact.links.ranking import Ranking
from lact.links.trials import Trial, trial_scores
from lact.metrics import margin
from lact.pipeline.queries import benchmark_cases
from lact.query.cases import easy_and_hard
from lact.query.execute import compile_query, execute
from lact.query.kernel import NUMBER

_FEW_EDGES = 2

Consulted = tuple[list[Trial], list[Ranking], list[Opinion]]


def consult(oracle: lact.Oracle, split: Split, count: int) -> Consulted:
    cases = [case for case in benchmark_cases(oracle.graph, None, split, count, 0) if case.type == "1p"]
    trials = [Trial(case.query, case.type, *easy_and_hard(case, oracle.graph)) for case in cases]
    answerer = replace(oracle.answerer("train"), scores_candidates=True)
    outcomes = list(answerer.answer([trial.query for trial in trials]))
    opinions = [outcome.reply.opinion for outcome in outcomes if outcome.reply]
    return trials, [outcome.parts["links"] for outcome in outcomes], opinions


def main(run: Path, queries: int = 500) -> None:
    """Weights are chosen on so many validation queries, and scored on so many test queries."""
    oracle = lact.Oracle(run)
    valid, (trials, rankings, opinions) = (consult(oracle, split, queries) for split in ("valid", "test"))
    edges = oracle.graph.edges("train")
    few = np.array([degree(edges, compile_query(trial.query)[0, NUMBER]) <= _FEW_EDGES for trial in trials])
    known = [execute(trial.query, edges) for trial in trials]

    def scores(blend: Blend) -> np.ndarray:
        return 100 * trial_scores(trials, list(map(blend.apply, rankings, known, opinions, strict=True)))

    best, _ = best_blend(*valid)
    print(f"Best on validation: {best}. Kept as beyond noise: {any(fit_blend(*valid))}")
    links, gains = scores(Blend()), scores(best) - scores(Blend())
    for name, own in (("all", few | ~few), (f"up to {_FEW_EDGES} edges", few), ("more edges", ~few)):
        gain = f"{gains[own].mean():+.2f} ±{margin([gains[own].tolist()]):.2f}"
        print(f"{name}: {own.sum()} queries, link model {links[own].mean():.1f}, blend {gain}")


if __name__ == "__main__":
    cyclopts.run(main)
