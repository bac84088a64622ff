"""Training (Algorithm 1) with early stopping, resumable from the end of any epoch."""

import copy
import io
import logging
import math
import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.state import AcceleratorState
from tqdm import tqdm

from lact.graph.graph import Graph
from lact.store.atomic import replacing
from lact.store.memory import recycling
from numeric.facts import Values, by_attribute, gather_facts, trained_attributes
from numeric.model import ChainsFormer
from numeric.objective import Objective
from numeric.prediction import Predictor
from numeric.scaling import Scaling
from numeric.scores import normalised_errors, spans
from numeric.settings import NumericSettings

log = logging.getLogger(f"lact.{__name__}")

_EPOCHS, _LEAST_STEPS, _MOST_EPOCHS = 12, 1000, 100
_WARMUP = 0.05
# Narrower products are too small to gain from bf16.
_BF16_WIDTH = 128
# Without validation values, one training query in this many is kept for early stopping.
_STAND_IN = 10


class DamagedCheckpoint(Exception):
    """Its argument is the file."""


@dataclass
class Progress:
    history: list[dict[str, float]] = field(default_factory=list)  # a row for each finished epoch
    best_epoch: int = 0
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)


def new_model(graph: Graph, settings: NumericSettings) -> ChainsFormer:
    scaling = Scaling.fit(by_attribute(graph.values["train"], trained_attributes(graph)), settings.scale)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        return ChainsFormer(settings, scaling, len(graph.relations))


def training_queries(graph: Graph, seed: int) -> tuple[Values, Values]:
    """The values to learn from, and those to stop by."""
    train, valid = graph.values["train"], graph.values["valid"]
    valid = valid[valid["attribute"] < trained_attributes(graph)]
    if len(valid):
        return train, valid
    shuffled = np.random.default_rng(seed).permutation(train)
    return shuffled[len(train) // _STAND_IN :], shuffled[: len(train) // _STAND_IN]


def epochs_of(settings: NumericSettings, steps_per_epoch: int) -> int:
    return settings.epochs or min(max(_EPOCHS, _LEAST_STEPS // steps_per_epoch), _MOST_EPOCHS)


class Training:
    """Under a launcher, each process takes its share of every batch."""

    def __init__(self, graph: Graph, settings: NumericSettings, *, bf16: bool) -> None:
        self.settings = settings
        bf16 = bf16 and (settings.precision == "bf16" or settings.width >= _BF16_WIDTH)
        # The state is global, and an earlier training in this process may have had another precision.
        AcceleratorState._reset_state()
        self.accelerator = Accelerator(
            # The filter and the estimates need float64, which Apple's GPUs lack.
            cpu=not torch.cuda.is_available(),
            mixed_precision="bf16" if bf16 else "no",
            kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
        )
        self.model = new_model(graph, settings)
        self.queries, self.validation = training_queries(graph, settings.seed)
        self._spans = spans(graph.values["train"], trained_attributes(graph))
        facts = gather_facts(graph, edges=settings.edges, values="train")
        self._predictor = Predictor(self.model, facts)
        objective = Objective(self.model, self.model.sources(facts), torch.get_num_threads())
        self._objective = self.accelerator.prepare_model(objective)
        self._optimiser = torch.optim.AdamW(
            self.model.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )
        self._steps = math.ceil(len(self.queries) / settings.batch_size)
        self.epochs = epochs_of(settings, self._steps)

    def run(self, checkpoint: Path) -> Progress:
        """Train, continuing from the file `checkpoint` if it exists. The model ends with its best weights."""
        progress = self._resume(checkpoint) if checkpoint.is_file() else Progress()
        while (done := len(progress.history)) < min(
            self.epochs, progress.best_epoch + self.settings.patience
        ):
            row = {"epoch": done + 1, "loss": self.epoch(done + 1), **self._validate()}
            progress.history.append(row)
            if not done or row.get("mae", -1) < progress.history[progress.best_epoch - 1].get("mae", 0):
                progress.best_epoch, progress.best_weights = done + 1, copy.deepcopy(self.model.state_dict())
            validation = f", validation MAE {row['mae']:.5f}" if "mae" in row else ""
            log.info("Epoch %d of %d: loss %.4f%s", done + 1, self.epochs, row["loss"], validation)
            if self.accelerator.is_main_process:
                # In memory first, since torch would report a full disk as a fault of its own.
                torch.save(self._state() | {"progress": vars(progress)}, saved := io.BytesIO())
                with replacing(checkpoint) as draft:
                    draft.write_bytes(saved.getbuffer())
        self.model.load_state_dict(progress.best_weights)
        return progress

    def step(self, queries: Values, epoch: int, rate: float) -> float:
        """One optimiser step. Returns the summed loss."""
        accelerator = self.accelerator
        loss = self._objective(queries[accelerator.process_index :: accelerator.num_processes], epoch)
        total = accelerator.reduce(loss.detach()).item()
        if not math.isfinite(total):
            raise FloatingPointError(f"the loss is {total} in epoch {epoch}")
        accelerator.backward(loss * accelerator.num_processes / len(queries))
        accelerator.clip_grad_norm_(self.model.parameters(), 1.0)
        for group in self._optimiser.param_groups:
            group["lr"] = rate
        self._optimiser.step()
        self._optimiser.zero_grad()
        return total

    def epoch(self, epoch: int) -> float:
        size = self.settings.batch_size
        shuffled = np.random.default_rng([self.settings.seed, epoch]).permutation(self.queries)
        hidden = None if self.accelerator.is_main_process else True  # None draws only on a terminal.
        total = 0.0
        with recycling():
            for step in tqdm(range(self._steps), f"Epoch {epoch}", leave=False, disable=hidden):
                rate = self._rate((epoch - 1) * self._steps + step)
                total += self.step(shuffled[step * size : (step + 1) * size], epoch, rate)
        return total / len(shuffled)

    def _rate(self, step: int) -> float:
        if self.settings.schedule == "constant":
            return self.settings.learning_rate
        done = (step + 0.5) / (self.epochs * self._steps)
        return self.settings.learning_rate * min(done / _WARMUP, (1 - done) / (1 - _WARMUP))

    def _validate(self) -> dict[str, float]:
        if not len(self.validation):
            return {}
        accelerator = self.accelerator
        own = slice(accelerator.process_index, None, accelerator.num_processes)
        predicted = np.zeros(len(self.validation))
        predicted[own] = self._predictor.values(self.validation[own])
        predicted = accelerator.reduce(self.model.tensor(predicted)).cpu().numpy()
        return normalised_errors(predicted, self.validation, self._spans)

    def _state(self) -> dict[str, Any]:
        return {"model": self.model.state_dict(), "optimiser": self._optimiser.state_dict()}

    def _resume(self, checkpoint: Path) -> Progress:
        try:
            state = torch.load(checkpoint, map_location=self.accelerator.device, weights_only=True)
            self.model.load_state_dict(state["model"])
            self._optimiser.load_state_dict(state["optimiser"])
        except OSError, EOFError, KeyError, RuntimeError, pickle.UnpicklingError:
            raise DamagedCheckpoint(checkpoint) from None
        log.info("Continuing after epoch %d.", len(state["progress"]["history"]))
        return Progress(**state["progress"])
