"""What held-out values decide for each attribute: which method to trust, and how wide its intervals are."""

import numpy as np

from numeric.boosted.fit import Crossed
from numeric.facts import Floats, Values
from numeric.forecast import Forecaster, mix
from numeric.intervals import Errors

_MEDIAN, _TREES, _PAPER, _BOTH = np.array([[0, 0], [1, 0], [0, 1], [0.65, 0.35]], float)
# An attribute with fewer held-out errors borrows those of the others.
_ENOUGH = 40
_CONFIRMING = 15


def calibrate(forecaster: Forecaster, crossed: list[Crossed], valid: Values, method: str) -> None:
    """ChainsFormer has no errors out of fold, so where it has a share, only `valid` sets the intervals."""
    model, scales = forecaster.model, forecaster.model.scales
    batches = [(np.empty((0, 2)), np.empty(0)), *(batch[:2] for batch in forecaster.methods(valid))]
    all_centres, all_widths = map(np.concatenate, zip(*batches, strict=True))
    errors = []
    for attribute, (each, own) in enumerate(zip(model.attributes, crossed, strict=True)):
        chosen = valid["attribute"] == attribute
        values, centres, widths = valid["value"][chosen], all_centres[chosen], all_widths[chosen]

        def missed(values: Floats, centres: Floats, shares: Floats, attribute: int = attribute) -> Floats:
            return np.abs(scales.within_range(attribute, centres @ shares) - values)

        if method == "chainsformer":
            each.shares = _PAPER
        elif method == "stacked" and _is_gain(
            missed(values, centres, _TREES) - missed(values, centres, _BOTH)
        ):
            each.shares = _BOTH
        if not each.shares[1] or len(values) < _ENOUGH:
            values, widths = np.append(values, own.values), np.append(widths, own.widths)
            centres = np.vstack([centres, own.centres[:, None].repeat(2, 1)])
        if not each.shares[1]:
            # Noise is judged on the attribute's scale, where no few large values drown the rest.
            target, validated = scales.scaled(attribute, values), int(chosen.sum())
            gains = np.abs(target) - np.abs(target - centres[:, 0])
            # A left-out value is still a source for the others, so errors out of fold run a little low.
            confirmed = validated < _CONFIRMING or _is_gain(gains[:validated], 1)
            in_units = missed(values, centres, _MEDIAN) - missed(values, centres, _TREES)
            if not (confirmed and _is_gain(gains) and in_units.sum() > 0):
                each.shares = _MEDIAN
        centre, width = mix(centres, widths, each.shares)
        errors.append((scales.scaled(attribute, values) - centre) / width)
    everyone = np.quantile(np.concatenate(errors), np.linspace(0.01, 0.99, _ENOUGH))
    for each, own, own_errors in zip(model.attributes, crossed, errors, strict=True):
        borrowed = len(own_errors) < _ENOUGH and own_errors.any()
        each.errors = Errors.of(
            np.append(own_errors, everyone) if borrowed else own_errors, not (own.values % 1).any()
        )


def _is_gain(gains: Floats, standard_errors: float = 2) -> bool:
    return len(gains) > 1 and bool(gains.mean() > standard_errors * gains.std(ddof=1) / len(gains) ** 0.5)
