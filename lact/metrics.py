"""Filtered ranks and their averages: the BetaE protocol (LACT Appendix D.3)."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from statistics import NormalDist, fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lact.query.shapes import NEGATION_TYPES, OOD_TYPES, POSITIVE_TYPES, SHAPES

HITS = (1, 3, 10)
AVERAGES = {"avg_p": POSITIVE_TYPES, "avg_ood": OOD_TYPES, "avg_n": NEGATION_TYPES}
MEASURES = ("mrr", *(f"hits@{k}" for k in HITS), "accuracy", "f1", "decomposition")
COUNTS = ("missing", "over_long", "unparsed", "cut_off", "invented", "no_hard_answer")
_Z_95 = 1.96


@dataclass(frozen=True, slots=True)
class Prediction:
    """One query's answers as distinct entity numbers, best first."""

    answers: Sequence[int] = ()
    scores: Sequence[float] | None = None
    generated: Sequence[int] | None = None  # the language model's own list, if `answers` holds more
    is_list: bool = True  # a link model ranks every entity, so its answers claim nothing to judge by F1
    invented: int = 0  # distinct names that are no entity
    decomposed: bool | None = None
    problem: str | None = None  # one of COUNTS
    parts: Mapping[str, Prediction] = field(default_factory=dict)  # those of the models in a blend


def hard_ranks(prediction: Prediction, easy: Collection[int], hard: Collection[int]) -> list[float]:
    """The rank of each listed hard answer among the entities that are no answer. Ties take the mean."""
    scores = range(len(prediction.answers)) if prediction.scores is None else prediction.scores
    unfiltered = [
        (score, entity in hard)
        for score, entity in zip(scores, prediction.answers, strict=True)
        if entity in hard or entity not in easy
    ]
    ranks: list[float] = []
    wrong_above = 0
    for _, tie in groupby(unfiltered, key=lambda pair: pair[0]):
        verdicts = [is_hard for _, is_hard in tie]
        wrong = verdicts.count(False)
        ranks += [1 + wrong_above + wrong / 2] * (len(verdicts) - wrong)
        wrong_above += wrong
    return ranks


def reciprocal_rank(prediction: Prediction, easy: Collection[int], hard: Collection[int]) -> float:
    """One query's MRR. A hard answer that is not listed scores 0."""
    return _mean_reciprocal(hard_ranks(prediction, easy, hard), len(hard))


def _mean_reciprocal(ranks: Sequence[float], count: int) -> float:
    return sum(1 / rank for rank in ranks) / count


def margin(groups: Sequence[Sequence[float]]) -> float | None:
    """Half the 95% confidence interval of the mean of the groups' means, by the normal approximation."""
    if not groups or min(map(len, groups)) < 2:
        return None
    return _Z_95 * math.sqrt(sum(np.var(group, ddof=1) / len(group) for group in groups)) / len(groups)


def is_gain(differences: NDArray[np.float64], tried: int = 1) -> bool:
    """Whether paired differences lie above 0 beyond noise, although they are the best of so many tried."""
    noise = margin([differences.tolist()])
    return noise is not None and bool(
        differences.mean() > noise * NormalDist().inv_cdf(1 - 0.025 / tried) / _Z_95
    )


def easy_f1(prediction: Prediction, easy: set[int], hard: set[int]) -> float:
    """F1 of the model's own list against the easy answers. Hard ones are ignored; invented ones are wrong."""
    listed = set(prediction.answers if prediction.generated is None else prediction.generated) - (hard - easy)
    return 2 * len(listed & easy) / (len(listed) + prediction.invented + len(easy))


class Scoreboard:
    """Averages over a query's hard answers, then over a type's queries, then over types."""

    def __init__(self) -> None:
        self._values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        self._counts = Counter(dict.fromkeys(COUNTS, 0))
        self.queries = 0

    def add(self, type_: str, prediction: Prediction, easy: set[int], hard: set[int]) -> None:
        values = self._values[type_]
        self.queries += 1
        self._counts["invented"] += prediction.invented
        if prediction.problem:
            self._counts[prediction.problem] += 1
        if easy and prediction.is_list:
            values["f1"].append(easy_f1(prediction, easy, hard))
        if prediction.decomposed is not None:
            values["decomposition"].append(prediction.decomposed)
        if not hard:
            self._counts["no_hard_answer"] += 1
            return
        ranks = hard_ranks(prediction, easy, hard)
        values["mrr"].append(_mean_reciprocal(ranks, len(hard)))
        for k in HITS:
            values[f"hits@{k}"].append(sum(rank <= k for rank in ranks) / len(hard))
        values["accuracy"].append(len(ranks) / len(hard))

    def summary(self) -> dict[str, Any]:
        """A figure that no query supports is None. An average covers those of its types that are present."""
        order = [name for name in SHAPES if name in self._values] + sorted(self._values.keys() - SHAPES)
        types = {
            name: {measure: _mean(self._values[name][measure]) for measure in MEASURES}
            | {"queries": len(self._values[name]["mrr"]), "margin": margin([self._values[name]["mrr"]])}
            for name in order
        }

        def over(names: Collection[str], measure: str) -> float | None:
            return _mean([types[name][measure] for name in names if name in types])

        named = [name for name in types if not name.endswith("-DM")]
        return {
            **{average: over(names, "mrr") for average, names in AVERAGES.items()},
            **{measure: over(named, measure) for measure in ("accuracy", "f1", "decomposition")},
            "margins": {average: margin(self._scores(names)) for average, names in AVERAGES.items()},
            "types": types,
            "counts": dict(self._counts),
        }

    def gain_over(self, other: Scoreboard) -> dict[str, Any]:
        """The difference in each average from a board of the same queries, with its paired margin."""
        differences = {
            average: [
                np.subtract(*pair).tolist()
                for pair in zip(self._scores(names), other._scores(names), strict=True)
            ]
            for average, names in AVERAGES.items()
        }
        return {
            **{average: _mean(list(map(fmean, groups))) for average, groups in differences.items()},
            "margins": {average: margin(groups) for average, groups in differences.items()},
        }

    def _scores(self, types: Collection[str]) -> list[list[float]]:
        return [scores for name in types if name in self._values and (scores := self._values[name]["mrr"])]


def _mean(values: Sequence[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return fmean(present) if present else None
