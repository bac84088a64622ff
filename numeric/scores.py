"""Errors by attribute, and the paper's "Average*"."""

import numpy as np

from numeric.facts import Floats, Values, by_attribute


def spans(values: Values, attributes: int) -> Floats:
    """Each attribute's max - min (Eq. 23), or 1 where that is nothing."""
    return np.array([(np.ptp(own) if len(own) else 0) or 1.0 for own in by_attribute(values, attributes)])


def mae_and_rmse(errors: Floats) -> dict[str, float]:
    # hypot sums squares without overflowing.
    return {
        "mae": float(np.abs(errors).mean()),
        "rmse": float(np.hypot.reduce(np.abs(errors)) / len(errors) ** 0.5),
    }


def normalised_errors(predicted: Floats, queries: Values, span: Floats) -> dict[str, float]:
    """Means over all values, not over attributes, of the errors as shares of their attribute's span."""
    return mae_and_rmse((predicted - queries["value"]) / span[queries["attribute"]])
