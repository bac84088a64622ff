"""What the model sees of a value. Each attribute's scale is fitted on its training values alone."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lact.graph.edges import Ints, groups_of
from numeric.facts import Floats
from numeric.settings import Scale

_KNOTS = 129


class Scaling(NamedTuple):
    """An increasing, piecewise linear map of each attribute's training range, and its inverse.

    Except for `raw`, it maps into [1, 2). There a factor can move any value, zero included; attributes
    in different units are comparable; and a float64's bits are the digits of a fixed-point number.
    """

    knots: Floats  # (2, knots) values, and what they map to
    knot_start: NDArray[np.int64]  # (attributes + 1,)
    middle: Floats  # (attributes,) the median, scaled
    span: Floats  # (attributes,) the unit of a scaled error

    @classmethod
    def fit(cls, sorted_values: list[Floats], scale: Scale) -> Scaling:
        knots = [np.stack(_knots(values, scale)) for values in sorted_values]
        middle = [
            np.interp(np.median(values), *own) for values, own in zip(sorted_values, knots, strict=True)
        ]
        span = [(np.ptp(own[1]) or 1.0) if scale == "raw" else 1.0 for own in knots]
        starts = np.cumsum([0, *(own.shape[1] for own in knots)])
        return cls(np.hstack(knots), starts, np.array(middle), np.array(span))

    def scaled(self, attributes: Ints, values: Floats) -> Floats:
        return self._mapped(attributes, values, 1)

    def unscaled(self, attributes: Ints, scaled: Floats) -> Floats:
        """Always within the training range."""
        return self._mapped(attributes, scaled, -1)

    def _mapped(self, attributes: Ints, numbers: Floats, direction: int) -> Floats:
        result = np.empty(len(numbers))
        for own in groups_of(attributes):
            start, end = self.knot_start[attributes[own[0]] :][:2]
            result[own] = np.interp(numbers[own], *self.knots[::direction, start:end])
        return result


def _knots(values: Floats, scale: Scale) -> tuple[Floats, Floats]:
    ends = np.unique(values[[0, -1]])
    if scale == "raw":
        return ends, ends
    if len(ends) == 1:
        return ends, np.array([1.5])
    if scale == "range":
        return ends, np.array([1, 2 - 2**-40])
    normal = NormalDist()
    reach = -normal.inv_cdf(0.5 / len(values))
    ranks = np.array([normal.cdf(score) for score in np.linspace(-reach, reach, _KNOTS)]) * len(values)
    knots = np.unique(values[ranks.astype(int)])
    # Equal values share their mean rank.
    shares = (np.searchsorted(values, knots) + np.searchsorted(values, knots, "right")) / (2 * len(values))
    scores = np.array([normal.inv_cdf(share) for share in shares])
    return knots, 1.5 + scores / (2 * max(5.0, 1.01 * np.abs(scores).max()))
