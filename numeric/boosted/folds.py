"""Cross-fitting, so that what is learned from a model's output sees it as it is for a new entity."""

from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray

from numeric.facts import Floats

Folds = list[tuple[NDArray[np.int64], NDArray[np.int64]]]  # the rows kept, and those left out

FOLDS = 5
_PATIENCE = 30
_COMMON = {"verbose": -1, "num_threads": 1, "max_bin": 63, "force_col_wise": True, "deterministic": True}


def make_folds(rows: int) -> Folds:
    """The rows must be in random order. Those left out follow each other, from the first to the last."""
    every = np.arange(rows)
    return [(np.delete(every, part), part) for part in np.array_split(every, max(min(FOLDS, rows), 1))]


class Boosted:
    """Trees whose output is added to a first guess. Without any, it is 0."""

    def __init__(self, text: str = "") -> None:
        self.text = text
        self._booster = lightgbm.Booster(model_str=text) if text else None

    def __call__(self, features: Floats) -> Floats:
        if self._booster is None or not len(features):
            return np.zeros(len(features))
        return np.asarray(self._booster.predict(features, raw_score=True, num_threads=1))


def boost(
    features: Floats, target: Floats, folds: Folds, rounds: int, **options: Any
) -> tuple[Boosted, Floats]:
    """Trees for all rows, as many as the folds favour, and each row's output from those that left it out."""
    options = _COMMON | options
    data = lightgbm.Dataset(features, target, params=options, free_raw_data=False)
    stopping = lightgbm.early_stopping(_PATIENCE, verbose=False)
    result = lightgbm.cv(options, data, rounds, folds, callbacks=[stopping], return_cvbooster=True)
    crossed: Any = result["cvbooster"]
    best = crossed.best_iteration if crossed.best_iteration > 0 else rounds
    outputs = [
        booster.predict(features[left_out], num_iteration=best, raw_score=True, num_threads=1)
        for booster, (_, left_out) in zip(crossed.boosters, folds, strict=True)
    ]
    return Boosted(lightgbm.train(options, data, best).model_to_string()), np.concatenate(outputs)
