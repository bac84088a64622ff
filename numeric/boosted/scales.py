"""Each attribute's working scale, chosen from its training values: linear, or like a logarithm."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from numeric.facts import Floats

# The values between the 5th and 95th percentile must differ by this factor to be taken as logarithms.
_MULTIPLICATIVE = 10
_FARTHEST = 1e6


class Scales(NamedTuple):
    """All (attributes,). On its scale, an attribute has the median 0 and a typical deviation of 1."""

    # Of the inverse hyperbolic sine, which is a logarithm that takes 0 and negatives. 0 is linear.
    unit: Floats
    middle: Floats
    spread: Floats
    least: Floats  # the training range
    greatest: Floats

    @classmethod
    def fit(cls, sorted_values: list[Floats]) -> Scales:
        return cls(
            *np.array([_fit(values if len(values) else np.zeros(1)) for values in sorted_values]).T.copy()
        )

    def scaled(self, attributes: NDArray[np.integer] | int, values: Floats) -> Floats:
        bent = _bent(values, self.unit[attributes])
        return np.asarray(
            np.clip((bent - self.middle[attributes]) / self.spread[attributes], -_FARTHEST, _FARTHEST)
        )

    def unscaled(self, attributes: NDArray[np.integer] | int, scaled: Floats) -> Floats:
        bent, unit = scaled * self.spread[attributes] + self.middle[attributes], self.unit[attributes]
        return np.where(unit > 0, np.sinh(np.clip(bent, -350, 350)) * unit, bent)

    def within_range(self, attributes: NDArray[np.integer] | int, scaled: Floats) -> Floats:
        return np.clip(self.unscaled(attributes, scaled), self.least[attributes], self.greatest[attributes])


def _bent(values: Floats, unit: Floats | float) -> Floats:
    return np.where(unit > 0, np.arcsinh(values / np.where(unit > 0, unit, 1)), values)


def _fit(values: Floats) -> tuple[float, ...]:
    def lopsidedness(numbers: Floats) -> float:
        low, middle, high = np.percentile(numbers, [5, 50, 95])
        return float(abs(high + low - 2 * middle) / ((high - low) or 1))

    unit = 0.0
    if np.percentile(values, 5) >= 0 and (values > 0).any():
        small, large = np.percentile(values[values > 0], [5, 95])
        if large > _MULTIPLICATIVE * small and lopsidedness(_bent(values, small)) < lopsidedness(values):
            unit = small
    bent = _bent(values, unit)
    deviations = np.abs(bent - np.median(bent))
    spread = np.minimum(deviations, np.percentile(deviations, 95)).mean() or deviations.mean() or 1.0
    return unit, float(np.median(bent)), spread, values[0], values[-1]
