"""The order of examples (LACT section 4.3): stages of equal length, each with its own mix of difficulties."""

import logging

import numpy as np
from numpy.typing import NDArray

from lact.errors import LactError
from lact.query.decompose import DIFFICULTIES
from lact.train.settings import TrainSettings, parse_shares

log = logging.getLogger(__name__)

Counts = NDArray[np.int64]


def _stage_counts(settings: TrainSettings, steps_per_stage: int) -> Counts:
    """Examples by stage and difficulty, (stages, 3). Rounding the running sum keeps each row's total."""
    running = np.cumsum(parse_shares(settings.shares), axis=1) * steps_per_stage * settings.batch_size
    return np.diff(np.rint(running).astype(np.int64), axis=1, prepend=0)


def _most_steps(settings: TrainSettings, examples: int) -> int:
    return examples // (len(parse_shares(settings.shares)) * settings.batch_size)


def examples_needed(settings: TrainSettings) -> dict[int, int]:
    """How many examples of each difficulty to draw, so that every stage is a whole number of steps."""
    steps = _most_steps(settings, settings.examples)
    if not steps:
        raise LactError(f"{settings.examples} examples are less than one batch for each stage.")
    return dict(zip(DIFFICULTIES, _stage_counts(settings, steps).sum(axis=0).tolist(), strict=True))


def training_order(difficulties: NDArray[np.integer], settings: TrainSettings) -> Counts:
    """Rows of the corpus, (stages, examples in a stage). No row is used twice.

    Difficulties are spread evenly through a stage, so any stretch of it has nearly the stage's shares.
    """
    random = np.random.default_rng(settings.seed)
    pools = [random.permutation(np.flatnonzero(difficulties == level)) for level in DIFFICULTIES]
    available = [len(pool) for pool in pools]
    steps = _most_steps(settings, len(difficulties))
    while steps and (_stage_counts(settings, steps).sum(axis=0) > available).any():
        steps -= 1
    if not steps:
        found = ", ".join(
            f"{count} {name}" for count, name in zip(available, DIFFICULTIES.values(), strict=True)
        )
        raise LactError(
            f"The corpus has {found} examples, too few for a batch of {settings.batch_size} in each stage "
            f"with the shares {settings.shares}. Change --types, --shares or --batch-size."
        )
    counts = _stage_counts(settings, steps)
    if unused := len(difficulties) - counts.sum():
        log.warning("%d examples are left unused, to keep each stage's shares.", unused)

    stages = []
    for wanted, ends in zip(counts, counts.cumsum(axis=0), strict=True):
        rows = np.concatenate([pool[end - n : end] for pool, n, end in zip(pools, wanted, ends, strict=True)])
        moments = np.concatenate([(np.arange(n) + 0.5) / n for n in wanted if n])
        stages.append(rows[np.argsort(moments, kind="stable")])
    order = np.stack(stages)
    return random.permutation(order.ravel()).reshape(order.shape) if settings.order == "shuffled" else order


def even_passes(steps: Counts, lengths: NDArray[np.integer], passes: int) -> Counts:
    """Each step's rows (steps, batch), dealt so that its passes (steps, passes, rows) are about equally long.

    Processes that share a step wait for the one with the longest pass.
    """
    by_length = np.take_along_axis(steps, np.argsort(lengths[steps], axis=1, kind="stable"), axis=1)
    rounds = by_length.reshape(len(steps), -1, passes)
    rounds[:, 1::2] = rounds[:, 1::2, ::-1]
    return rounds.transpose(0, 2, 1)
