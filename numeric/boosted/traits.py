"""An entity's traits as a sparse row: its relations, its neighbours, and each relation with its target."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.linalg import lsqr

from lact.graph.edges import Edges, Ints, Keys, stretches
from numeric.boosted.folds import Folds
from numeric.facts import Floats

_ANY_RELATION, _ANY_TARGET = 1 << 30, (1 << 32) - 1
_PENALTY, _ITERATIONS = 4.0, 25
_SHOWN_RELATIONS, _SHOWN_PAIRS = 60, 40


class Held(NamedTuple):
    """The traits that some entities hold, one in each place."""

    entities: int
    owner: NDArray[np.int64]
    key: Keys
    weight: Floats

    def matrix(self, keys: Keys) -> csr_array:
        """(entities, keys), for sorted keys."""
        places = np.searchsorted(keys, self.key)
        found = np.append(keys, -1)[places] == self.key
        cells = self.weight[found], (self.owner[found], places[found])
        return csr_array(cells, shape=(self.entities, len(keys)))


def traits_of(edges: Edges, entities: NDArray[np.integer]) -> Held:
    inside = np.flatnonzero(entities < len(edges.entity_start) - 1)
    owner, groups = stretches(edges.entity_start, entities[inside])
    owner, relations = inside[owner], edges.group_relation[groups].astype(np.int64) << 32
    sizes = edges.group_start[groups + 1] - edges.group_start[groups]
    group, places = stretches(edges.group_start, groups)
    targets, weights = edges.targets[places].astype(np.int64), sizes[group] ** -0.5
    return Held(
        len(entities),
        np.concatenate([owner, owner[group], owner[group]]),
        np.concatenate([relations | _ANY_TARGET, relations[group] | targets, _ANY_RELATION << 32 | targets]),
        np.concatenate([0.5 * np.log1p(sizes), weights, 0.5 * weights]),
    )


def is_relation(keys: Keys) -> NDArray[np.bool_]:
    return keys & _ANY_TARGET == _ANY_TARGET


class TraitModel(NamedTuple):
    """Ridge regressions on the traits. Trees get their outputs, and the commonest traits as they are."""

    keys: Keys
    weights: NDArray[np.float32]  # (keys, outputs)
    shown: Ints  # places among the keys

    def features(self, held: Held) -> Floats:
        matrix = held.matrix(self.keys)
        return np.hstack([matrix @ self.weights, matrix[:, self.shown].toarray()])


def fit_traits(held: Held, targets: Floats, folds: Folds) -> tuple[TraitModel, Floats]:
    """Also returns the features of the same entities, each from a fit that left it out."""
    keys, counts = np.unique(held.key, return_counts=True)
    keys, counts = keys[counts > 1], counts[counts > 1]
    matrix, commonest = held.matrix(keys), np.argsort(-counts, kind="stable")
    relations = is_relation(keys[commonest])
    pairs = ~relations & (keys[commonest] >> 32 != _ANY_RELATION)
    shown = np.append(commonest[relations][:_SHOWN_RELATIONS], commonest[pairs][:_SHOWN_PAIRS]).astype(
        np.int32
    )

    def ridge(rows: NDArray[np.int64]) -> NDArray[np.float32]:
        own = matrix[rows]
        solved = [lsqr(own, target[rows], _PENALTY**0.5, iter_lim=_ITERATIONS)[0] for target in targets.T]
        return np.column_stack(solved).astype(np.float32)

    outputs = np.vstack([matrix[left_out] @ ridge(kept) for kept, left_out in folds])
    model = TraitModel(keys, ridge(np.arange(len(targets))), shown)
    return model, np.hstack([outputs, matrix[:, shown].toarray()])
