"""A small network from a candidate edge's evidence to the log-odds that it is missing from the graph."""

import copy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lact.links.calibration import partial_label_losses
from lact.links.features import FEATURES, LOG_SHARE

_WIDTH = 64
_PASSES, _LEAST_STEPS, _CHECKS = 8, 600, 12
_BATCH = 2048


class Examples(NamedTuple):
    """Candidate edges, all (n, ...). The weights undo the sampling."""

    features: Tensor
    relation: Tensor
    label: Tensor
    weight: Tensor
    row: Tensor

    def take(self, which: Tensor) -> Examples:
        return Examples(*(column[which] for column in self))


class Reranker(nn.Module):
    """It starts as the embedding's own order."""

    mean: Tensor
    spread: Tensor

    def __init__(self, relations: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(FEATURES))
        self.register_buffer("spread", torch.ones(FEATURES))
        self.by_relation = nn.Parameter(torch.zeros(relations, _WIDTH))
        self.first = nn.Linear(FEATURES, _WIDTH)
        self.rest = nn.Sequential(nn.SiLU(), nn.Linear(_WIDTH, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, 1))
        for weight in self.rest[-1].parameters():
            nn.init.zeros_(weight)

    def forward(self, features: Tensor, relation: Tensor) -> Tensor:
        units = self.first((features - self.mean) / self.spread) + self.by_relation.index_select(0, relation)
        return self.rest(units)[:, 0] + features[:, LOG_SHARE] - 2


def fit_reranker(examples: Examples, relations: int, labelled_share: float, seed: int) -> Reranker:
    """`labelled_share` of the true candidates are labelled. A tenth of the rows choose when to stop."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = Reranker(relations)
    checks, examples = examples.take(examples.row % 10 == 0), examples.take(examples.row % 10 != 0)
    if not examples.label.any() or not len(checks.label):
        return model
    model.mean, model.spread = (
        examples.features.mean(0),
        examples.features.std(0, correction=0).clamp(min=0.1),
    )
    batch = min(_BATCH, len(examples.label) // 32 + 32)
    steps = max(_PASSES * len(examples.label) // _BATCH, _LEAST_STEPS)
    optimiser = torch.optim.AdamW(model.parameters(), 6e-3, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    random, best, least = np.random.default_rng(seed), model, np.inf

    def loss_on(some: Examples) -> Tensor:
        log_odds = model(some.features, some.relation)
        return (partial_label_losses(log_odds, some.label, labelled_share) * some.weight).mean()

    for step in range(steps + 1):
        if (steps - step) % (steps // _CHECKS) == 0:
            with torch.no_grad():
                if (loss := loss_on(checks).item()) < least:
                    best, least = copy.deepcopy(model), loss
        loss_on(examples.take(torch.from_numpy(random.integers(len(examples.label), size=batch)))).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return best
