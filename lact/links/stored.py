"""A run's link stage: the model, and the first fold's model with the triples that it has not seen."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from lact.errors import LactError
from lact.graph.edges import Edges, Ints
from lact.graph.graph import Graph, Observed, Split
from lact.links.calibration import VALID_SHARE
from lact.links.model import LinkModel
from lact.links.newcomers import with_newcomers
from lact.links.predictor import EdgePredictor
from lact.links.ranking import Ranker
from lact.store.precision import cpu_has_bf16

_MODEL, _FOLD_MODEL, _RESERVED = "model.safetensors", "fold.safetensors", "reserved.npy"


def predictor_of(model: LinkModel, edges: Edges, missing_share: float = 1.0) -> EdgePredictor:
    """It runs on the CPU. The embedding only shortlists, so bf16 is exact enough where it is fast."""
    return EdgePredictor(with_newcomers(model, edges), edges, cpu_has_bf16(), missing_share)


def ranker_of(model: LinkModel, edges: Edges) -> Ranker:
    return Ranker(edges, predictor_of(model, edges), model.weights)


@dataclass
class StoredLinks:
    folder: Path
    graph: Graph

    def save(self, model: LinkModel, fold_model: LinkModel, reserved: Ints) -> None:
        model.save(self.folder / _MODEL)
        fold_model.save(self.folder / _FOLD_MODEL)
        np.save(self.folder / _RESERVED, reserved)

    @cached_property
    def model(self) -> LinkModel:
        return self._load(_MODEL)

    def ranker(self, observed: Observed) -> Ranker:
        return Ranker(self.graph.edges(observed), self.predictor(observed), self.model.weights)

    def predictor(self, observed: Observed) -> EdgePredictor:
        """With all facts observed, as many are taken to be missing as the two hold-outs have."""
        share = 1 - VALID_SHARE if observed == "train+valid" and len(self.graph.triples["valid"]) else 1
        return predictor_of(self.model, self.graph.edges(observed), share)

    def practice(self) -> tuple[Graph, Ranker]:
        """Train alone, with the reserved triples as its valid split, and a ranker that has not seen those."""
        train, path = self.graph.triples["train"], self.folder / _RESERVED
        try:
            reserved = np.isin(self.graph.keys_of(train), self.graph.keys_of(np.load(path)))
        except (ValueError, TypeError, EOFError) as error:
            raise LactError(f"{path} is damaged: {error}") from None
        triples: dict[Split, Ints] = {"train": train[~reserved], "valid": train[reserved], "test": train[:0]}
        graph = replace(self.graph, triples=triples, betae=None)
        return graph, ranker_of(self._load(_FOLD_MODEL), graph.edges("train"))

    def _load(self, name: str) -> LinkModel:
        return LinkModel.load(self.folder / name, len(self.graph.entities), 2 * len(self.graph.relations))
