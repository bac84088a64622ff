"""For one attribute, how each pattern's statistics estimate it.

A pattern's estimate is a line through one of its statistics, with the error that this line makes in training.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lact.graph.compiled import kernel
from lact.graph.edges import Ints
from numeric.boosted.summary import GREATEST, MEDIAN, NEAREST, Summary
from numeric.facts import Floats

STATISTIC, SLOPE, OFFSET, ERROR, GAIN, ROWS = range(6)
# The line of a pattern of which training showed nothing.
AS_IT_IS = (MEDIAN, 1.0, 0.0, 0.95, 0.0, 0.0)

_LEAST_ROWS, _MOST_ROWS = 5, 300
# A pattern is taken to have made so many more errors, of the size that the median makes.
_DOUBT = 2.0
_USELESS = 0.95


class Patterns(NamedTuple):
    key: NDArray[np.int64]  # (patterns,) sorted
    line: Floats  # (patterns, 6)

    def find(self, keys: NDArray[np.int64]) -> Ints:
        """Each key's place, or -1."""
        return _find(self.key, keys)


class Grouped(NamedTuple):
    """The rows of a summary, pattern by pattern."""

    key: NDArray[np.int64]
    same: NDArray[np.bool_]  # its source is the attribute itself
    start: NDArray[np.int64]
    entity: NDArray[np.int64]
    statistics: NDArray[np.float32]


def group(summary: Summary, attribute: int, same_attribute: bool) -> Grouped:
    """The pattern of an entity's own value of the attribute is left out, so no model has a line for it."""
    same = summary.source == attribute
    rows = np.flatnonzero(np.where(same, summary.hops > 0, not same_attribute))
    rows = rows[np.argsort(summary.key[rows], kind="stable")]
    starts = np.flatnonzero(np.diff(summary.key[rows], prepend=-1))
    entity = np.repeat(np.arange(len(summary.start) - 1), np.diff(summary.start))
    return Grouped(
        summary.key[rows[starts]],
        same[rows[starts]],
        np.append(starts, len(rows)),
        entity[rows],
        summary.statistics[rows],
    )


def fit_patterns(grouped: Grouped, target: Floats, used: NDArray[np.bool_]) -> Patterns:
    """On the entities that are `used`."""
    lines = _fit_lines(grouped, target, used, _loss(target) / len(target) + 1e-9)
    useful = lines[:, ERROR] < _USELESS
    return Patterns(grouped.key[useful], lines[useful])


@kernel
def _find(known: NDArray[np.int64], keys: NDArray[np.int64]) -> Ints:
    """Keys are hashes, so their leading bits say nearly where they stand."""
    buckets = (
        np.searchsorted(known >> 47, np.arange((1 << 16) + 1))
        if len(keys) > 1 << 14
        else np.empty(0, np.int64)
    )
    places = np.full(len(keys), -1, np.int32)
    for row, key in enumerate(keys):
        place = buckets[key >> 47] if len(buckets) else np.searchsorted(known, key)
        while place < len(known) and known[place] < key:
            place += 1
        if place < len(known) and known[place] == key:
            places[row] = place
    return places


@kernel
def _loss(errors: Floats) -> float:
    """The sum of absolute errors, in which a wild one counts only so much."""
    total = 0.0
    for error in errors:
        total += min(abs(error), 4.0)
    return total


@kernel
def _fit_lines(grouped: Grouped, target: Floats, used: NDArray[np.bool_], baseline: float) -> Floats:
    lines = np.ones((len(grouped.key), 6))
    for pattern, line in enumerate(lines):
        first, end, same = grouped.start[pattern], grouped.start[pattern + 1], grouped.same[pattern]
        rows = first + np.flatnonzero(used[grouped.entity[first:end]])[:_MOST_ROWS]
        if len(rows) < (1 if same else _LEAST_ROWS):
            continue
        y = target[grouped.entity[rows]]
        flat = _loss(y - np.median(y)) / len(y) / baseline
        # For another attribute, NEAREST was chosen by the very value that is being predicted.
        for statistic in range((NEAREST if same else GREATEST) + 1):
            x = grouped.statistics[rows, statistic].astype(np.float64)
            # The value as it is, then shifted, then on a line. Each freedom must earn its keep.
            for freedom in range(0 if same else 1, min(len(rows) // _LEAST_ROWS, 2) + 1):
                slope = _robust_slope(x, y) if freedom == 2 else 1.0
                offset = np.median(y - slope * x) if freedom else 0.0
                left = len(rows) - freedom - 0.5 * (statistic != MEDIAN)
                error = (_loss(y - slope * x - offset) / baseline + _DOUBT) / (left + _DOUBT)
                error *= 1.05**freedom if same else 1.0
                if error < line[ERROR]:
                    gain = max(flat - error, 0) * (end - first)
                    line[:] = float(statistic), slope, offset, error, gain, float(len(rows))
    return lines


@kernel
def _robust_slope(x: Floats, y: Floats) -> float:
    """A few steps of reweighted least squares, toward the line of least absolute error."""
    weights = np.ones(len(x))
    for _ in range(4):
        weights /= weights.sum()
        across, up = x - (weights * x).sum(), y - (weights * y).sum()
        slope = (weights * across * up).sum() / ((weights * across * across).sum() + 1e-9)
        weights = 1 / (np.abs(up - slope * across) + 0.02)
    return float(slope)
