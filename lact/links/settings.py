"""How the link model is fitted."""

from typing import NamedTuple

from pydantic import Field, NonNegativeFloat, PositiveInt

from lact.store.settings import BaseSettings, Precision

# Epochs and folds are chosen so that training visits about this many triples, within bounds.
_TRIPLE_VISITS, _LEAST_EPOCHS, _MOST_EPOCHS = 6_000_000, 6, 40
_HELD_TRIPLES, _MOST_FOLDS = 2500, 4
_HUGE = 1_500_000


class Sizes(NamedTuple):
    rank: int
    epochs: int
    folds: int


class LinkSettings(BaseSettings):
    rank: int | None = Field(default=None, ge=2, le=8192)
    """Complex numbers in each embedding. By default 256, or fewer on a small or a huge graph."""
    epochs: PositiveInt | None = None
    """Passes over the triples for each fold. By default from 6 on a huge graph to 40 on a small one."""
    folds: int | None = Field(default=None, ge=1, le=8)
    """Eighths of train held out in turn, to fit the re-ranker. By default 1, or up to 4 on a small graph."""
    regularisation: NonNegativeFloat = 0.05
    """The weight of the N3 penalty."""
    relation_weight: NonNegativeFloat = 0.5
    """The weight of predicting a triple's relation from its entities."""
    tuning_queries: int = Field(default=60, ge=0, le=100_000)
    """Validation queries of each type, on which the ranking's few weights are chosen."""
    all_facts: bool = False
    """End by training on valid and test too. The run then refuses to be scored on them."""
    precision: Precision = "auto"
    """Of training. `auto` is bf16 where the hardware multiplies it natively."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Fixes the folds, the first weights and the order of training."""

    def sizes(self, triples: int) -> Sizes:
        rank = 32 if triples < 2000 else 64 if triples < 20_000 else 256 if triples < _HUGE else 128
        epochs = min(max(_TRIPLE_VISITS // triples, _LEAST_EPOCHS), _MOST_EPOCHS)
        folds = min(-(-8 * _HELD_TRIPLES // triples), _MOST_FOLDS)
        return Sizes(self.rank or rank, self.epochs or epochs, self.folds or folds)
