"""Trained ChainsFormers and their errors on each test value. Studies share them, and none is made twice."""

import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lact.graph.graph import Graph
from lact.graph.load import load_graph
from lact.pipeline.configure import configure
from lact.pipeline.numeric_training import check_trainable, train_chainsformer
from lact.store.atomic import remove
from lact.store.precision import uses_bf16
from lact.store.run import Run, key_of
from lact.studies.claims import Scores
from lact.studies.presets import Preset
from numeric.facts import Facts, Floats, Values, gather_facts, trained_attributes
from numeric.prediction import Predictor
from numeric.scores import spans
from numeric.settings import NumericSettings
from numeric.stored import load_model, save_model
from numeric.training import Training

log = logging.getLogger(__name__)

_PREDICTED = "predicted.npy"


@dataclass
class NumericLab:
    folder: Path
    preset: Preset
    name: str  # of the graph

    @cached_property
    def graph(self) -> Graph:
        return load_graph(self.name)

    @cached_property
    def queries(self) -> Values:
        test = self.graph.values["test"]
        return test[test["attribute"] < trained_attributes(self.graph)]

    @cached_property
    def run(self) -> Run:
        return Run.create(self.folder / "runs" / f"numeric-{self.graph.fingerprint}")

    def settings(self, **changes: Any) -> NumericSettings:
        settings = configure(NumericSettings, self.preset.numeric | {"method": "chainsformer"} | changes)
        # The default is the same model under another name.
        return settings.model_copy(update={"filter_width": settings.filter_width or settings.width})

    def errors(self, **changes: Any) -> Scores:
        """(seeds, test values), as shares of their attribute's range."""
        folders = (
            self._trained(self.settings(seed=seed, **changes)) for seed in range(self.preset.numeric_seeds)
        )
        return np.array([self.misses(np.load(folder / _PREDICTED), self.queries) for folder in folders])

    def misses(self, predicted: Floats, queries: Values) -> Floats:
        span = spans(self.graph.all_values(), len(self.graph.attributes))
        return np.abs(predicted - queries["value"]) / span[queries["attribute"]]

    def predictor(self) -> Predictor:
        settings = self.settings()
        return Predictor(load_model(self._trained(settings), settings), self._facts(settings))

    def _facts(self, settings: NumericSettings) -> Facts:
        return gather_facts(self.graph, edges=settings.edges, values="train")

    def _trained(self, settings: NumericSettings) -> Path:
        check_trainable(self.graph, settings)
        stage = key_of(inputs := settings.model_dump())
        checkpoint = self.run.path(f"{stage}.pt")
        if not self.run.has(stage, inputs):
            # The stage's lock also guards its checkpoint.
            with self.run.writing(stage, inputs) as folder:
                log.info("Training ChainsFormer on %s, as %s.", self.name, stage)
                training = Training(self.graph, settings, bf16=uses_bf16(settings.precision))
                train_chainsformer(training, checkpoint)
                save_model(training.model, folder)
                predictor = Predictor(training.model, self._facts(settings))
                np.save(folder / _PREDICTED, predictor.values(self.queries))
        remove(checkpoint)
        return self.run.path(stage)
