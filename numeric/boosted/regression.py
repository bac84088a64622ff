"""One attribute's model: trees that correct the weighed estimates, and trees that foretell the error."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from numeric.boosted.folds import Boosted, Folds, boost
from numeric.boosted.opinions import PRIOR_QUANTILES, Opinions, gather_opinions
from numeric.boosted.patterns import AS_IT_IS, GAIN, OFFSET, SLOPE, STATISTIC, Patterns, fit_patterns, group
from numeric.boosted.summary import Summary
from numeric.boosted.traits import Held, TraitModel, fit_traits
from numeric.boosted.weigher import CENTRE, QUANTILES
from numeric.facts import Floats

# So many patterns are features of their own.
_SHOWN, _OWN_VALUES = 60, 20
_LEAST_ROWS = 30
_SHRUNK = {"feature_fraction": 0.3, "bagging_fraction": 0.8, "bagging_freq": 1, "lambda_l2": 2}
# The fair loss is a smooth absolute error.
_CENTRE = _SHRUNK | {
    "objective": "fair",
    "fair_c": 0.2,
    "metric": "l1",
    "learning_rate": 0.015,
    "num_leaves": 31,
}
_WIDTH = _SHRUNK | {"objective": "huber", "alpha": 1.5, "learning_rate": 0.08, "num_leaves": 6}
_NARROWEST = 0.003


class Lines(NamedTuple):
    """What turns a summary into an attribute's opinions."""

    patterns: Patterns
    prior: Floats
    shown: Patterns

    def opinions(self, summary: Summary, attribute: int) -> Opinions:
        return gather_opinions(summary, attribute, self.patterns, self.prior)

    def columns(self, summary: Summary) -> Floats:
        """(entities, shown) estimates, or NaN."""
        places, entities = self.shown.find(summary.key), len(summary.start) - 1
        rows, table = np.flatnonzero(places >= 0), np.full((entities, len(self.shown.key)), np.nan)
        lines = self.shown.line[places[rows]]
        estimates = (
            lines[:, SLOPE] * summary.statistics[rows, lines[:, STATISTIC].astype(int)] + lines[:, OFFSET]
        )
        table[np.searchsorted(summary.start, rows, "right") - 1, places[rows]] = estimates
        return table


def fit_lines(
    summary: Summary, attribute: int, target: Floats, folds: Folds, same_attribute: bool
) -> tuple[Lines, Opinions]:
    """Also returns each entity's opinions, from lines that left it out."""
    grouped, prior = (
        group(summary, attribute, same_attribute),
        np.quantile(target, PRIOR_QUANTILES).astype(float),
    )
    patterns, parts = fit_patterns(grouped, target, np.ones(len(target), bool)), []
    for kept, left_out in folds:
        own = fit_patterns(grouped, target, np.bincount(kept, minlength=len(target)) > 0)
        parts.append(gather_opinions(summary.of(left_out), attribute, own, prior))
    best = np.argsort(-patterns.line[:, GAIN], kind="stable")[:_SHOWN]
    # An entity's other values may bear on this one along no line, as a town's place does on its age.
    others, counts = np.unique(
        summary.key[(summary.hops == 0) & (summary.source != attribute)], return_counts=True
    )
    others = others[np.argsort(-counts, kind="stable")[: 0 if same_attribute else _OWN_VALUES]]
    keys, first = np.unique(np.append(patterns.key[best], others), return_index=True)
    shown = Patterns(keys, np.vstack([patterns.line[best], np.tile(AS_IT_IS, (len(others), 1))])[first])
    return Lines(patterns, prior, shown), Opinions.joined(parts)


@dataclass
class Regression:
    lines: Lines
    traits: TraitModel
    unit: Floats  # (1,) of the correction
    correction: Boosted
    error: Boosted

    def predict(self, weighed: Floats, columns: Floats, held: Held) -> tuple[Floats, Floats]:
        """Centres and widths on the attribute's scale. `weighed` is the weigher's distribution."""
        features = _features(weighed, columns, self.traits.features(held))
        shift = self.unit * self.correction(features)
        spread = _spread(weighed, self.unit)
        return weighed[:, CENTRE] + shift, spread * np.exp(self.error(np.column_stack([features, spread])))


def fit_regression(
    lines: Lines,
    weighed: Floats,
    columns: Floats,
    held: Held,
    target: Floats,
    folds: Folds,
    rounds: int,
    seed: int,
) -> tuple[Regression, Floats, Floats]:
    """Also returns each entity's centre and width, from trees that left it out."""
    missed = target - weighed[:, CENTRE]
    usual = np.abs(missed).mean()
    clipped = np.column_stack([target.clip(-4, 4), missed.clip(-2 * usual, 2 * usual)])
    traits, by_traits = fit_traits(held, clipped, folds)
    features, unit = (
        _features(weighed, columns, by_traits),
        np.array([np.median(np.abs(missed)) + 0.3 * usual]),
    )
    correction, error, spread = Boosted(), Boosted(), _spread(weighed, unit)
    shift = log_error = np.zeros(len(target))
    if len(target) >= _LEAST_ROWS and unit > 0:
        options: dict[str, Any] = {"seed": seed % 2**31, "min_data_in_leaf": min(15, len(target) // 10)}
        if rounds:
            correction, shift = boost(features, missed / unit, folds, rounds, **_CENTRE | options)
        errors = np.log((np.abs(missed - unit * shift) + 0.05 * spread) / spread)
        error, log_error = boost(np.column_stack([features, spread]), errors, folds, 100, **_WIDTH | options)
    return (
        Regression(lines, traits, unit, correction, error),
        weighed[:, CENTRE] + unit * shift,
        spread * np.exp(log_error),
    )


def _spread(weighed: Floats, unit: Floats) -> Floats:
    inner, outer = (
        weighed[:, CENTRE + 1] - weighed[:, CENTRE - 1],
        weighed[:, len(QUANTILES) - 1] - weighed[:, 0],
    )
    return np.asarray(0.4 * inner + 0.15 * outer + 0.05 * unit + _NARROWEST)


def _features(weighed: Floats, columns: Floats, by_traits: Floats) -> NDArray[np.float64]:
    """Trees cannot subtract, so each estimate is given as its difference from the first."""
    first = weighed[:, [CENTRE]]
    estimates = np.hstack([np.delete(weighed[:, :-1], CENTRE, 1), columns, by_traits[:, :1]])
    return np.hstack([first, weighed[:, -1:], estimates - first, by_traits])
