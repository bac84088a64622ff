"""The likeliest missing triples of a whole graph."""

from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from lact.graph.edges import Ints, as_triples
from lact.links.examples import plausible_rows
from lact.links.predictor import EdgePredictor
from lact.links.selection import Floats

_CANDIDATES = 32


def propose(predictor: EdgePredictor, least: float, relations: Sequence[int]) -> tuple[Ints, Floats]:
    """Triples (n, 3) and their probabilities, likeliest first. Of two directions, the higher counts."""
    rows = np.column_stack(np.divmod(plausible_rows(predictor), len(predictor.edges.relation_start) - 1))
    kept = (rows < (predictor.entities, predictor.relations)).all(1)
    rows = rows[kept & np.isin(rows[:, 1] >> 1, relations) if relations else kept]
    rows = np.column_stack([rows, np.full(len(rows), _CANDIDATES)]).astype(np.int32)
    found, chances = [np.empty((0, 3), np.int32)], [np.empty(0, np.float32)]
    for start in tqdm(range(0, len(rows), predictor.tile), "predicting", leave=False, disable=None):
        tile = rows[start : start + predictor.tile]
        predicted = predictor.predict(tile)
        likely = predicted.chance >= least
        starts = np.repeat(tile[:, :2], np.diff(predicted.start), axis=0)
        found.append(as_triples(np.column_stack([starts, predicted.entity])[likely]))
        chances.append(predicted.chance[likely])
    triples, probabilities = np.concatenate(found), np.concatenate(chances)
    order = np.argsort(-probabilities, kind="stable")
    order = order[np.sort(np.unique(triples[order], axis=0, return_index=True)[1])]
    return triples[order], probabilities[order]
