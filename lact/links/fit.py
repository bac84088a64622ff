"""Fitting the link model: embeddings on folds, the re-ranker on what they lack, then all of train."""

import copy
import logging
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from tqdm import tqdm

from lact.errors import LactError
from lact.graph.edges import Edges, Ints, index_edges
from lact.links.calibration import VALID_SHARE, calibrate
from lact.links.embedding import Embedding, EmbeddingTrainer
from lact.links.examples import labelled_examples
from lact.links.folds import Fold, draw_folds, holds_out_pairs
from lact.links.model import LinkModel, look_alikes
from lact.links.predictor import EdgePredictor
from lact.links.reranker import Examples, Reranker, fit_reranker
from lact.links.rules import mine_rules
from lact.links.settings import LinkSettings
from lact.store.atomic import replacing
from lact.store.precision import cpu_has_bf16

log = logging.getLogger(__name__)

_RERANKER_ROWS, _CALIBRATION_ROWS = 60_000, 12_000
# The first fold's embedding goes on to train on all of train, for this share of its epochs.
_FINAL_SHARE = 0.25
_CHECKPOINT_SECONDS = 30


class Fitted(NamedTuple):
    model: LinkModel
    fold_model: LinkModel  # the first fold's, for training prompts
    reserved: Ints  # the training triples that it has not seen


@dataclass
class Fitting:
    """`run` is given no test triple, and knows only the entities and relations of train."""

    train: Ints
    valid: Ints
    settings: LinkSettings
    bf16: bool
    checkpoints: Path

    def __post_init__(self) -> None:
        self._counts = int(self.train[:, ::2].max()) + 1, int(self.train[:, 1].max()) + 1
        entities, relations = self._counts
        self.valid = self.valid[(self.valid < (entities, relations, entities)).all(1)]
        self._sizes = self.settings.sizes(len(self.train))
        self._whole_pairs = holds_out_pairs(self.train, self.valid)
        self._random = np.random.default_rng(self.settings.seed)
        self._device = "cuda" if torch.cuda.is_available() else "cpu"

    def run(self) -> Fitted:
        """Continues from the embeddings in the folder `checkpoints`."""
        rank, epochs, count = self._sizes
        log.info("Fitting a link model of rank %d: %d epochs on each of %d folds.", rank, epochs, count)
        folds = draw_folds(self.train, count, self._whole_pairs, self.settings.seed)
        examples = []
        for number, fold in reversed(list(enumerate(folds))):
            edges = index_edges(fold.kept, *self._counts)
            trainer = EmbeddingTrainer(edges, rank, self.settings, self._device, self.bf16)
            self._train(trainer, f"fold-{number + 1}", range(epochs))
            fold_model = self._assemble(trainer.embedding, edges)
            examples.append(self._examples(fold_model, edges, fold, _RERANKER_ROWS // count))
        held = sum(len(fold.held) for fold in folds) / count
        reranker = fit_reranker(
            Examples._make(map(torch.cat, zip(*examples, strict=True))),
            2 * self._counts[1],
            held / max(held + len(self.valid) / VALID_SHARE, 1),
            self.settings.seed,
        )

        edges = index_edges(self.train, *self._counts)
        trainer.use(edges)
        self._train(trainer, "train", self._further_epochs(0))
        self._trainer = trainer
        model = replace(self._assemble(trainer.embedding, edges), reranker=reranker)
        if len(self.valid):
            checks = self._examples(
                model, edges, Fold(self.train, self.valid, self.valid[:0]), _CALIBRATION_ROWS
            )
            with torch.no_grad():
                log_odds = reranker(checks.features, checks.relation)
            model.slope, model.offset = calibrate(log_odds, checks.label, checks.weight)
        fold_model = replace(fold_model, reranker=reranker, slope=model.slope, offset=model.offset)
        return Fitted(model, fold_model, folds[0].reserved)

    def absorb(self, model: LinkModel, edges: Edges) -> LinkModel:
        """After `run`, go on to train its model on more edges. The re-ranker and the calibration stay."""
        trainer = EmbeddingTrainer(edges, self._sizes.rank, self.settings, self._device, self.bf16)
        for name, tensor in self._trainer.state().items():
            trainer.state()[name][: len(tensor)] = tensor
        self._train(trainer, "all", self._further_epochs(1))
        grown, reranker = self._assemble(trainer.embedding, edges), copy.deepcopy(model.reranker)
        added = len(grown.embedding.relations) - len(reranker.by_relation)
        reranker.by_relation.data = torch.nn.functional.pad(reranker.by_relation.data, (0, 0, 0, added))
        return replace(
            grown, reranker=reranker, slope=model.slope, offset=model.offset, weights=model.weights
        )

    def _further_epochs(self, stage: int) -> range:
        count = max(round(self._sizes.epochs * _FINAL_SHARE), 1)
        return range(self._sizes.epochs + stage * count, self._sizes.epochs + (stage + 1) * count)

    def _assemble(self, embedding: Embedding, edges: Edges) -> LinkModel:
        # Where held-out pairs are never linked in train, "already linked" would reveal how the split was cut.
        rules = mine_rules(edges, one_hop=not self._whole_pairs)
        tables = Embedding._make(table.to("cpu", copy=True) for table in embedding)
        alike = look_alikes(embedding.entities, edges, torch.bfloat16 if self.bf16 else torch.float32)
        return LinkModel(tables, *alike, rules, Reranker(len(tables.relations)))

    def _examples(self, model: LinkModel, edges: Edges, fold: Fold, rows: int) -> Examples:
        # It runs on the CPU, whatever the GPU can multiply.
        predictor = EdgePredictor(model, edges, self.bf16 and cpu_has_bf16())
        return labelled_examples(predictor, fold.held, fold.reserved, rows, self._random)

    def _train(self, trainer: EmbeddingTrainer, name: str, epochs: range) -> None:
        path, state = self.checkpoints / f"checkpoint-{name}.safetensors", trainer.state()
        first = epochs.start
        if path.is_file():
            try:
                saved = load(path.read_bytes())
                first = int(saved["epochs"])
                for key, tensor in state.items():
                    tensor.copy_(saved[key])
            except SafetensorError, KeyError, RuntimeError:
                raise LactError(f"{path} is damaged. Delete it to start again.") from None
        saved_at = time.monotonic()
        done = first - epochs.start
        for epoch in tqdm(
            epochs[done:], name, len(epochs), initial=done, unit=" epochs", leave=False, disable=None
        ):
            trainer.epoch(epoch)
            if epoch == epochs[-1] or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                with replacing(path) as draft:
                    draft.write_bytes(save(state | {"epochs": torch.tensor(epoch + 1)}))
                saved_at = time.monotonic()
