"""Candidate edges labelled by held-out triples, sampled so that their weights stand for every row."""

import numpy as np
import torch
from numpy.typing import NDArray

from lact.graph.edges import Edges, Ints, Keys, among, index_edges, stretches
from lact.links.predictor import EdgePredictor
from lact.links.ranking import MOST_CANDIDATES
from lact.links.reranker import Examples

# A wrong candidate further down than this is kept with a chance that falls with its rank.
_ALWAYS_KEPT = 12
_SUGGESTING_ALIKE = 3


def labelled_examples(
    predictor: EdgePredictor, right: Ints, unlabelled: Ints, rows: int, random: np.random.Generator
) -> Examples:
    """`right` and `unlabelled` are triples that the predictor lacks. The latter are left out altogether."""
    entities, width = len(predictor.sources.entities), len(predictor.edges.relation_start) - 1
    right_edges, hidden_edges = (index_edges(each, entities, width // 2) for each in (right, unlabelled))
    right_keys, hidden_keys = (_edge_keys(each, entities, width) for each in (right_edges, hidden_edges))
    keys, row_weights = _sample_rows(predictor, _row_keys(right_edges, width), rows, random)
    parts = []
    for start in range(0, len(keys), predictor.tile):
        own = keys[start : start + predictor.tile]
        tile = np.column_stack([*np.divmod(own, width), np.full(len(own), MOST_CANDIDATES)]).astype(np.int32)
        candidates, _ = predictor.candidates(tile)
        row = np.repeat(np.arange(len(own)), np.diff(candidates.start))
        edge_keys = own[row] * entities + candidates.entity
        label = among(edge_keys, right_keys)
        chance = np.where(
            label, 1, np.minimum(_ALWAYS_KEPT / (1 + np.arange(len(row)) - candidates.start[row]), 1)
        )
        kept = (random.random(len(row)) < chance) & ~among(edge_keys, hidden_keys)
        weight = (row_weights[start + row] / chance).astype(np.float32)
        columns = candidates.features, tile[row, 1], label.astype(np.float32), weight, start + row
        parts.append([column[kept] for column in columns])
    return Examples._make(torch.from_numpy(np.concatenate(column)) for column in zip(*parts, strict=True))


def plausible_rows(predictor: EdgePredictor) -> Keys:
    """The rows that a query might meet: a source has the relation, or a look-alike has it."""
    edges, width = predictor.edges, len(predictor.edges.relation_start) - 1
    keys = [_row_keys(edges, width)]
    for alike in predictor.sources.alike.T[1 : 1 + _SUGGESTING_ALIKE]:
        sources, groups = stretches(edges.entity_start, alike)
        keys.append(sources * width + edges.group_relation[groups])
    return np.unique(np.concatenate(keys))


def _sample_rows(
    predictor: EdgePredictor, lacking: Keys, count: int, random: np.random.Generator
) -> tuple[Keys, NDArray[np.float64]]:
    """Rows in random order, and how many each stands for."""
    edges, width = predictor.edges, len(predictor.edges.relation_start) - 1
    complete = np.setdiff1d(plausible_rows(predictor), lacking)
    # A few rows that make no sense, such as a film's birthplace, teach the re-ranker to know them.
    senseless = np.setdiff1d(
        random.integers((len(edges.entity_start) - 1) * width, size=len(complete) // 4), lacking
    )
    keys, weights = [], []
    for stratum, share in ((lacking, 0.5), (complete, 0.45), (senseless, 0.05)):
        keys.append(random.choice(stratum, min(int(share * count), len(stratum)), replace=False))
        weights.append(np.full(len(keys[-1]), len(stratum) / max(len(keys[-1]), 1)))
    order = random.permutation(sum(map(len, keys)))
    return np.concatenate(keys)[order], np.concatenate(weights)[order]


def _row_keys(edges: Edges, width: int) -> Keys:
    return edges.group_source.astype(np.int64) * width + edges.group_relation


def _edge_keys(edges: Edges, entities: int, width: int) -> Keys:
    return np.repeat(_row_keys(edges, width), np.diff(edges.group_start)) * entities + edges.targets
