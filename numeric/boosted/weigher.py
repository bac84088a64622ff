"""Small networks that weigh an entity's estimates into a distribution. They serve all attributes."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from numeric.boosted.opinions import FEATURES, NO_ROW, Opinions
from numeric.facts import Floats

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
CENTRE = QUANTILES.index(0.5)

_WIDTH, _BATCH, _EPOCHS, _MOST_STEPS = 48, 128, 10, 3000
# It is not cross-fitted, so it takes fewer passes over few values, which it could learn by heart.
_ROWS_FOR_ALL_EPOCHS = 5000
_MEMBERS = 4


class _Member(nn.Module):
    def __init__(self, attributes: int) -> None:
        super().__init__()
        self.by_attribute = nn.Parameter(torch.zeros(attributes, _WIDTH))
        self.first, self.second = nn.Linear(FEATURES, _WIDTH), nn.Linear(_WIDTH, _WIDTH)
        self.context, self.last = nn.Linear(_WIDTH, _WIDTH), nn.Linear(_WIDTH, 1)
        nn.init.zeros_(self.last.weight)

    def forward(self, features: Tensor, row: Tensor, attribute: Tensor) -> Tensor:
        """(entities, slots), summing to 1 over the slots."""
        first_guess = (3 * features[..., 0]).masked_fill(row == NO_ROW, -torch.inf)
        units = torch.relu(self.first(features) + self.by_attribute[attribute, None])
        context = self.context(first_guess.softmax(1)[:, None] @ units)
        return (first_guess + 3 * self.last(torch.relu(self.second(units) + context))[..., 0]).softmax(1)


class Weigher(nn.Module):
    """One network alone now and then stakes all on a wild estimate."""

    def __init__(self, attributes: int) -> None:
        super().__init__()
        self.members = nn.ModuleList(_Member(attributes) for _ in range(_MEMBERS))

    @torch.inference_mode()
    def weigh(self, opinions: Opinions, attribute: int) -> NDArray[np.float32]:
        parts = (torch.from_numpy(each).split(4 * _BATCH) for each in (opinions.features, opinions.row))
        asked = torch.tensor([attribute])
        weights = [
            torch.stack([member(*part, asked) for member in self.members]).mean(0)
            for part in zip(*parts, strict=True)
        ]
        return torch.cat(weights).numpy()


def fit_weigher(
    opinions: Opinions, attribute: NDArray[np.integer], target: Floats, attributes: int, seed: int
) -> Weigher:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = Weigher(attributes)
    arrays = *opinions[:3], attribute.astype(np.int64), target.astype(np.float32)
    random = np.random.default_rng(seed)
    for member in model.members:
        _train(member, [torch.from_numpy(each) for each in arrays], random)
    return model


def _train(model: nn.Module, columns: list[Tensor], random: np.random.Generator) -> None:
    """By the continuous ranked probability score, which rewards an honest spread as well as a good centre."""
    rows = len(columns[0])
    epochs = _EPOCHS * min(rows / _ROWS_FOR_ALL_EPOCHS, 1) ** 0.5
    steps = min(int(epochs * rows / _BATCH) + 1, _MOST_STEPS)
    optimiser = torch.optim.AdamW(model.parameters(), 6e-3, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    for batch in torch.from_numpy(random.integers(rows, size=(steps, _BATCH))):
        estimate, row, features, asked, truth = (column[batch] for column in columns)
        weights = model(features, row, asked)
        below = weights.cumsum(1)[:, :-1]
        missed = (weights * (estimate - truth[:, None]).abs()).sum(1)
        (missed - (below * (1 - below) * estimate.diff(dim=1)).sum(1)).mean().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()


def distribution(estimates: NDArray[np.float32], weights: NDArray[np.float32]) -> Floats:
    """(entities, 8): the QUANTILES, the mean, the weightiest estimate and its weight."""
    below, entity = weights.cumsum(1), np.arange(len(weights))
    quantiles = [estimates[entity, np.argmax(below >= quantile, 1)] for quantile in QUANTILES]
    others = (weights * estimates).sum(1), estimates[entity, weights.argmax(1)], weights.max(1)
    return np.column_stack([*quantiles, *others]).astype(np.float64)
