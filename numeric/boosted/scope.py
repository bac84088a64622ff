"""The entities to which an attribute applies: those that look like the ones that have it.

An entity without a value may merely lack it, so the threshold comes from the holders' own scores. Whether
an entity has other values is hidden, since a place that lacks its latitude often lacks its longitude too.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from lact.graph.edges import Ints
from numeric.boosted.folds import Boosted, boost, make_folds
from numeric.boosted.traits import Held, Keys, TraitModel, fit_traits, is_relation
from numeric.facts import Floats

_LEAST_ROWS = 15
_MISSED_HOLDERS = 0.05
# The threshold lies between these shares of the typical holder's score.
_BOUNDS = (0.03, 0.25)
_OPTIONS = {
    "objective": "binary",
    "learning_rate": 0.2,
    "num_leaves": 12,
    "feature_fraction": 0.5,
    "lambda_l2": 2,
}


@dataclass
class Scope:
    required: Keys  # with few holders, the relations that they all have
    companions: Ints  # other attributes that bear on it, as a birth does on a death
    traits: TraitModel
    score: Boosted
    threshold: Floats  # (1,)

    def applies(self, held: Held, companions: Floats) -> NDArray[np.bool_]:
        """`companions` are the entities' values of those attributes, estimated where missing."""
        has_all = (held.matrix(self.required) > 0).sum(1) == len(self.required)
        scores = expit(self.score(np.hstack([self.traits.features(held), companions])))
        return np.asarray(has_all & (scores >= self.threshold))


def fit_scope(held: Held, has: NDArray[np.bool_], companions: Ints, values: Floats, seed: int) -> Scope:
    folds = make_folds(len(has))
    traits, features = fit_traits(held, has[:, None].astype(float), folds)
    if min(has.sum(), (~has).sum()) < _LEAST_ROWS:
        keys, counts = np.unique(held.key[has[held.owner] & is_relation(held.key)], return_counts=True)
        required = keys[counts == has.sum()]
        return Scope(
            required,
            companions,
            traits,
            Boosted(),
            np.array([0.0 if len(required) or has.mean() > 0.5 else 1]),
        )
    options = _OPTIONS | {"min_data_in_leaf": min(20, int(has.sum()) // 4), "seed": seed % 2**31}
    score, log_odds = boost(np.hstack([features, values]), has.astype(float), folds, 60, **options)
    low, typical = np.quantile(expit(log_odds[has]), [_MISSED_HOLDERS, 0.5])
    threshold = np.clip(low, *np.multiply(_BOUNDS, typical))
    return Scope(np.empty(0, np.int64), companions, traits, score, np.array([threshold]))
