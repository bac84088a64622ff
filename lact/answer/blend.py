"""One ranking from the link model's and a language model's opinion of its candidates."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lact.graph.edges import Ints
from lact.links.ranking import Ranking
from lact.links.trials import Trial, trial_scores
from lact.metrics import is_gain

_LIKELIHOOD_WEIGHTS = (0, 0.03, 0.1, 0.3, 1)
_LISTED_WEIGHTS = (0, 0.3, 1, 3)
# The most probability that a name gets for being listed, if the link model did not rank it.
_UNRANKED = 1e-4


class Opinion(NamedTuple):
    """Of entities that the known facts neither prove nor rule out."""

    listed: Ints = np.empty(0, np.int32)  # in the order that the model wrote them
    scored: Ints = np.empty(0, np.int32)
    log_likelihoods: NDArray[np.float64] = np.empty(0)  # of each of `scored` as the first name


class Blend(NamedTuple):
    """What each part of an opinion adds to a log-odds. At zero, the link model's order stands."""

    likelihood: float = 0.0
    listed: float = 0.0

    def apply(self, links: Ranking, known: Ints, opinion: Opinion) -> Ranking:
        if not any(self):
            return links
        unranked = opinion.listed[~np.isin(opinion.listed, links.entities)]
        floor = links.scores.min(initial=_UNRANKED) / (2 + np.arange(len(unranked)))
        entities, scores = np.concatenate([links.entities, unranked]), np.concatenate([links.scores, floor])
        predicted = ~np.isin(entities, known) & (scores > 0)
        if predicted.any():
            order, shifts = np.argsort(entities), np.zeros(len(entities))
            scored, listed = (
                order[np.searchsorted(entities, some, sorter=order)]
                for some in (opinion.scored, opinion.listed)
            )
            if len(scored):
                shifts[scored] = self.likelihood * (opinion.log_likelihoods - opinion.log_likelihoods.mean())
            shifts[listed] += self.listed / (1 + np.arange(len(listed)))
            # The shifts move probability between answers, and add next to none.
            shifts = shifts[predicted] - np.average(shifts[predicted], weights=scores[predicted])
            scores[predicted] = 1 / (1 + (1 / scores[predicted] - 1) * np.exp(-shifts.clip(-30, 10)))
        return Ranking.by_score(entities, scores)


_BLENDS = [Blend(*weights) for weights in product(_LIKELIHOOD_WEIGHTS, _LISTED_WEIGHTS)]


def best_blend(
    trials: Sequence[Trial], rankings: Sequence[Ranking], opinions: Sequence[Opinion]
) -> tuple[Blend, NDArray[np.float64]]:
    """The weights with the highest MRR, and each trial's gain over the link model."""
    parts = list(zip(rankings, (trial.known for trial in trials), opinions, strict=True))
    scores = np.array([trial_scores(trials, [blend.apply(*part) for part in parts]) for blend in _BLENDS])
    best = scores.sum(1).argmax()
    return _BLENDS[best], scores[best] - scores[0]


def fit_blend(trials: Sequence[Trial], rankings: Sequence[Ranking], opinions: Sequence[Opinion]) -> Blend:
    """The best weights on validation queries if they beat the link model beyond noise, or else zeros."""
    blend, gains = best_blend(trials, rankings, opinions)
    return blend if is_gain(gains, tried=len(_BLENDS) - 1) else Blend()
