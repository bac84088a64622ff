"""The ranking's few weights, chosen on validation queries."""

import logging
from collections.abc import Sequence

import numpy as np
import torch

from lact.graph.graph import Graph
from lact.links.calibration import calibrate
from lact.links.ranking import Ranker, Ranking
from lact.links.trials import Trial, sample_trials, trial_scores
from lact.metrics import is_gain
from lact.query.shapes import NEGATION_TYPES

log = logging.getLogger(__name__)

_CHAINED = ("2p", "3p", "pi", "ip", "up", "inp", "pin")
# Each weight, the types that it bears on, and the values to try.
_CHOICES = (
    ("known_support", _CHAINED, (0.25, 1.0)),
    ("predicted_support", _CHAINED, (0.1, 1.0)),
    ("negation", NEGATION_TYPES, (0.5, 2.0)),
)
_TOP = 100


def tune(ranker: Ranker, graph: Graph, per_type: int, seed: int) -> None:
    """Set `ranker.weights`. A weight leaves its default only for a gain beyond noise."""
    trials = sample_trials(graph, "valid", per_type, seed)
    rankings = rank_trials(ranker, trials)
    for name, types, values in _CHOICES:
        bearing = [number for number, trial in enumerate(trials) if trial.type in types]
        own = [trials[number] for number in bearing]
        for value in values:
            other = Ranker(ranker.edges, ranker.predictor, ranker.weights._replace(**{name: value}))
            theirs = rank_trials(other, own)
            if is_gain(
                trial_scores(own, theirs) - trial_scores(own, [rankings[number] for number in bearing])
            ):
                ranker.weights = other.weights
                for number, ranking in zip(bearing, theirs, strict=True):
                    rankings[number] = ranking
    # Validation queries are sampled for having a validation answer, and would overstate how many are missing.
    unselected = sample_trials(graph, "train", per_type, seed)
    _calibrate_answers(ranker, trials + unselected, rankings + rank_trials(ranker, unselected))
    if trials:
        log.info(
            "MRR on %d validation queries: %.1f%%.", len(trials), 100 * trial_scores(trials, rankings).mean()
        )


def rank_trials(ranker: Ranker, trials: Sequence[Trial]) -> list[Ranking]:
    traces = ranker.trace([trial.query for trial in trials])
    return [ranker.ranking(trace, trial.known, _TOP) for trace, trial in zip(traces, trials, strict=True)]


def _calibrate_answers(ranker: Ranker, trials: Sequence[Trial], rankings: Sequence[Ranking]) -> None:
    scores, labels = [np.empty(0)], [np.empty(0, bool)]
    for trial, ranking in zip(trials, rankings, strict=True):
        predicted = ~np.isin(ranking.entities, trial.known)
        scores.append(ranking.scores[predicted])
        labels.append(np.isin(ranking.entities[predicted], trial.missing))
    log_odds = torch.from_numpy(np.concatenate(scores)).logit(1e-12)
    slope, offset = calibrate(log_odds, torch.from_numpy(np.concatenate(labels)), torch.ones(()))
    ranker.weights = ranker.weights._replace(slope=slope, offset=offset)
