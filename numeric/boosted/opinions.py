"""An entity's most promising estimates of an attribute, with what bears on trusting each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lact.graph.compiled import kernel
from lact.graph.edges import Ints
from numeric.boosted.patterns import AS_IT_IS, ERROR, OFFSET, ROWS, SLOPE, STATISTIC, Patterns
from numeric.boosted.summary import (
    END_EDGES,
    GAP,
    HUB_EDGES,
    MEDIAN,
    NEAREST,
    SHARE,
    SOURCES,
    SPREAD,
    Summary,
)
from numeric.facts import Floats

KEPT, FEATURES = 40, 25
NO_ROW, PRIOR = -1, -2
PRIOR_QUANTILES = (0.03, 0.15, 0.33, 0.5, 0.67, 0.85, 0.97)

_BANDWIDTHS = (0.03, 0.15, 0.6)


class Opinions(NamedTuple):
    """In the order of the estimates. Quantiles of the training values stand among them, as a prior."""

    estimate: NDArray[np.float32]  # (entities, slots)
    row: Ints  # (entities, slots) of the summary, or PRIOR or NO_ROW
    features: NDArray[np.float32]  # (entities, slots, FEATURES)
    statistic: NDArray[np.int8]  # (entities, slots) the one that its line goes through

    @classmethod
    def joined(cls, parts: list[Opinions]) -> Opinions:
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


def gather_opinions(summary: Summary, attribute: int, patterns: Patterns, prior: Floats) -> Opinions:
    places = patterns.find(summary.key)
    same = (summary.source == attribute) & (summary.hops > 0)
    places[same & (places < 0)] = len(patterns.key)
    return _gather(summary, places, same, np.vstack([patterns.line, AS_IT_IS]), prior)


@kernel
def _gather(
    summary: Summary, places: Ints, same: NDArray[np.bool_], lines: Floats, prior: Floats
) -> Opinions:
    shape = len(summary.start) - 1, KEPT + len(prior)
    out = Opinions(
        np.zeros(shape, np.float32),
        np.full(shape, NO_ROW, np.int32),
        np.zeros((*shape, FEATURES), np.float32),
        np.zeros(shape, np.int8),
    )
    for entity in range(shape[0]):
        low = summary.start[entity]
        rows = low + np.flatnonzero(places[low : summary.start[entity + 1]] >= 0)
        estimates, errors, every = np.empty(len(rows)), np.empty(len(rows)), len(rows)
        for number, row in enumerate(rows):
            line, own = lines[places[row]], summary.statistics[row]
            estimates[number] = line[SLOPE] * own[int(line[STATISTIC])] + line[OFFSET]
            # Sources that disagree, or that few walks found, promise less.
            spread = abs(line[SLOPE]) * own[SPREAD] if own[SOURCES] > 1 else line[ERROR] / 2
            errors[number] = (line[ERROR] + 0.3 * spread) * own[SHARE] ** -0.15
        kept = np.argsort(errors)[:KEPT]
        estimates = np.concatenate((estimates[kept], prior))
        order = np.argsort(estimates)
        rows = np.concatenate((rows[kept], np.full(len(prior), PRIOR)))[order]
        estimates, weights = (
            estimates[order],
            np.concatenate((errors[kept], np.full(len(prior), 3.0)))[order] ** -3,
        )
        total = weights.sum()
        weights /= total
        centre = estimates[np.searchsorted(np.cumsum(weights), 0.5)]
        doubt = (weights * np.abs(estimates - centre)).sum()

        out.estimate[entity], out.row[entity, : len(rows)] = estimates[-1], rows
        for slot, row in enumerate(rows):
            estimate, features = estimates[slot], out.features[entity, slot]
            out.estimate[entity, slot] = estimate
            features[0], features[1] = np.log(weights[slot]) / 3, np.log(total) / 3
            features[2], features[3] = np.log(doubt + 0.01), np.log1p(every) / 2
            features[4], features[5] = np.arcsinh(estimate), np.arcsinh(4 * (estimate - centre))
            for column, bandwidth in enumerate(_BANDWIDTHS):
                agreement = 1e-3
                for other in range(len(rows)):
                    agreement += (
                        weights[other]
                        * (other != slot)
                        / (1 + ((estimates[other] - estimate) / bandwidth) ** 2)
                    )
                features[6 + column] = np.log(agreement) / 2
            if row == PRIOR:
                features[9] = 1
                continue
            line, own = lines[places[row]], summary.statistics[row]
            out.statistic[entity, slot] = line[STATISTIC]
            features[10], features[11], features[12] = (
                np.log(line[ERROR]),
                np.log1p(line[ROWS]) / 2,
                same[row],
            )
            features[13], features[14] = line[SLOPE] == 1 and line[OFFSET] == 0, line[STATISTIC] == MEDIAN
            features[15], features[16] = summary.hops[row] - 1, summary.hops[row] == 1
            features[17], features[18] = np.log(own[SHARE]) / 2, np.log(own[SOURCES])
            features[19] = np.log(abs(line[SLOPE]) * own[SPREAD] + 0.01) * (own[SOURCES] > 1)
            features[20], features[21] = own[END_EDGES] / 2, own[HUB_EDGES] / 2
            # For another attribute, the gap may be one in the very value that is being predicted.
            if same[row] and np.isfinite(own[GAP]):
                features[22], features[23] = 1, np.log(own[GAP] + 0.002) / 2
                features[24] = np.log(abs(own[NEAREST] - estimate) + 0.01) / 2
    return out
