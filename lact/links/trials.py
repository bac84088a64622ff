"""Queries with the answers that validation triples add, on which a ranking's few weights are chosen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lact.graph.edges import Ints
from lact.graph.graph import Graph, Split
from lact.links.ranking import Ranking
from lact.metrics import Prediction, reciprocal_rank
from lact.query.cases import easy_and_hard, make_case
from lact.query.sample import sample_numbers
from lact.query.shapes import SHAPES, TYPES, fill
from lact.query.tree import Query


class Trial(NamedTuple):
    query: Query
    type: str
    known: Ints
    missing: Ints


def sample_trials(graph: Graph, split: Split, per_type: int, seed: int) -> list[Trial]:
    """Those of the valid split each have a missing answer, and those of train need not."""
    trials = []
    for type_ in TYPES:
        for numbers in sample_numbers(graph, split, type_, per_type, seed).tolist():
            query = fill(SHAPES[type_], iter(numbers))
            trials.append(Trial(query, type_, *easy_and_hard(make_case(query, graph, type_, "valid"), graph)))
    return trials


def trial_scores(trials: Sequence[Trial], rankings: Sequence[Ranking]) -> NDArray[np.float64]:
    """Each trial's MRR."""
    predictions = (Prediction(ranking.entities.tolist(), ranking.scores.tolist()) for ranking in rankings)
    return np.array(
        [
            reciprocal_rank(prediction, set(trial.known.tolist()), set(trial.missing.tolist()))
            for trial, prediction in zip(trials, predictions, strict=True)
        ]
    )
