"""Predictions of a trained model, with the chains that they rest on."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from numeric.facts import Facts, Floats, Values
from numeric.model import ChainsFormer
from numeric.retrieval import Trees, retrieve
from numeric.selection import Chains

# Training draws from 1 up, so predictions have walks of their own, the same each time.
_DRAW = 0
_CHAINS_PER_BATCH = 4096


class Predictions(NamedTuple):
    """Of one batch of queries, in the attributes' own units."""

    queries: Values
    values: Floats  # (queries,)
    trees: Trees
    tree: NDArray[np.int64]  # (queries,) each one's place among the trees
    chains: Chains  # those that the filter kept
    estimates: Floats  # (chains,)
    weights: Floats  # (chains,)


class Predictor:
    def __init__(self, model: ChainsFormer, facts: Facts) -> None:
        self.model, self.facts = model, facts
        self._sources = model.sources(facts)
        self.batch_size = min(max(_CHAINS_PER_BATCH // model.settings.chains, 1), 64)

    def values(self, queries: Values) -> Floats:
        starts = range(0, len(queries), self.batch_size)
        return np.concatenate(
            [np.empty(0), *(self.predict(queries[n : n + self.batch_size]).values for n in starts)]
        )

    @torch.inference_mode()
    def predict(self, queries: Values) -> Predictions:
        """Each query's attribute must have had a training value. The queries' values are not read."""
        model, asked = self.model, np.ascontiguousarray(queries["attribute"])
        trees = retrieve(self.facts, queries, model.settings, _DRAW, torch.get_num_threads())
        chains = model.select(trees, self.facts, asked)
        scaled, estimates, weights = (each.cpu().numpy() for each in model(chains, self._sources, asked))
        unscaled = model.scaling.unscaled
        return Predictions(
            queries,
            unscaled(asked, scaled),
            trees,
            np.arange(len(queries)),
            chains,
            unscaled(asked[chains.query], estimates),
            weights,
        )
