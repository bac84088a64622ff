"""Predictions of a trained model, with the chains that they rest on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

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
    chains: Chains  # those that the filter kept
    estimates: Floats  # (chains,)
    weights: Floats  # (chains,)


class Predictor:
    def __init__(self, model: ChainsFormer, facts: Facts) -> None:
        self.model, self.facts = model, facts
        self._sources = model.sources(facts)

    def batches(self, queries: Values) -> Iterator[Predictions]:
        """Each query's attribute must have had a training value. The queries' values are not read."""
        size = min(max(_CHAINS_PER_BATCH // self.model.settings.chains, 1), 64)
        for start in range(0, len(queries), size):
            yield self._predict(queries[start : start + size])

    def values(self, queries: Values) -> Floats:
        return np.concatenate([np.empty(0), *(batch.values for batch in self.batches(queries))])

    @torch.inference_mode()
    def _predict(self, queries: Values) -> Predictions:
        model, asked = self.model, np.ascontiguousarray(queries["attribute"])
        trees = retrieve(self.facts, queries, model.settings, _DRAW, torch.get_num_threads())
        chains = model.select(trees, self.facts, asked)
        scaled, estimates, weights = (each.cpu().numpy() for each in model(chains, self._sources, asked))
        unscaled = model.scaling.unscaled
        return Predictions(
            queries, unscaled(asked, scaled), trees, chains, unscaled(asked[chains.query], estimates), weights
        )
