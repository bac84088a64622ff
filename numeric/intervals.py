"""Conformal intervals and probabilities, from held-out errors in units of their predicted widths."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from numeric.facts import Floats

COVERAGE = 0.9

_KNOTS = 400
_RAREST = 1e-4


class Errors(NamedTuple):
    knots: Floats  # sorted
    levels: Floats  # the chance that a new error lies below each
    whole: NDArray[np.bool_]  # (1,) the attribute's values are all whole numbers

    @classmethod
    def of(cls, errors: Floats, whole: bool) -> Errors:
        """A new error is as likely to fall in any of the n + 1 gaps that n earlier ones leave."""
        ordered = np.sort(errors)
        places = np.unique(np.linspace(0, len(ordered) - 1, _KNOTS).round().astype(int))
        return cls(ordered[places], (places + 1) / (len(ordered) + 1), np.array([whole]))

    def interval(self) -> tuple[float, float]:
        low, high = np.interp([(1 - COVERAGE) / 2, (1 + COVERAGE) / 2], *self._with_tails()[::-1])
        return min(low, 0), max(high, 0)

    def below(self, errors: Floats) -> Floats:
        return np.interp(errors, *self._with_tails(), left=0, right=1)

    def _with_tails(self) -> tuple[Floats, Floats]:
        reach, rarest = np.ptp(self.knots) + 1e-9, min(_RAREST, self.levels[0] / 2)
        return np.r_[self.knots[0] - reach, self.knots, self.knots[-1] + reach], np.r_[
            rarest, self.levels, 1 - rarest
        ]
