"""Given values that the rest of the graph contradicts."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from numeric.boosted.scales import Scales
from numeric.facts import Facts, Floats, column_of
from numeric.forecast import Forecast

_LEAST_PAIRS, _MOST_BREACHES, _LEAST_CORRELATION = 20, 0.1, 0.5
# So many times as far from the estimate as the end of its interval.
_FAR = 4


def outliers(
    forecast: Forecast, scales: Scales, attributes: NDArray[np.integer], values: Floats
) -> NDArray[np.bool_]:
    """They must also miss by a good part of the attribute's own spread, however sure the model is."""
    given, low, high = (
        scales.scaled(attributes, each) - forecast.centre for each in (values, forecast.low, forecast.high)
    )
    return np.asarray((np.abs(given) > _FAR * np.maximum(-low, high)) & (np.abs(given) > 1))


def broken_orders(facts: Facts, scales: Scales) -> Iterator[tuple[int, int, NDArray[np.integer]]]:
    """Two attributes of which the first is nearly always the lower, and the entities where it is not.

    The two must rise together, and the order must hold far more often than between different entities.
    """
    linear = np.flatnonzero(scales.unit == 0).tolist()
    holders = {attribute: facts.entity[facts.attribute == attribute] for attribute in linear}
    for pair in combinations(linear, 2):
        entities = np.intersect1d(*(holders[attribute] for attribute in pair), assume_unique=True)  # type: ignore[call-overload]
        if len(entities) < _LEAST_PAIRS:
            continue
        for first, second in (pair, pair[::-1]):
            lower, higher = column_of(facts, first, entities), column_of(facts, second, entities)
            breaches = lower > higher
            by_chance = np.searchsorted(np.sort(higher), lower).mean() / len(entities)
            if (
                0 < breaches.mean() < min(_MOST_BREACHES, by_chance / 2)
                and _rank_correlation(lower, higher) > _LEAST_CORRELATION
            ):
                yield first, second, entities[breaches]


def _rank_correlation(one: Floats, other: Floats) -> float:
    return float(np.corrcoef(one.argsort().argsort(), other.argsort().argsort())[0, 1])
