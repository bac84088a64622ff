"""Embeddings for entities that a model was not fitted on, from their edges to those that it was."""

from dataclasses import replace

import numpy as np
import torch
from torch.nn.functional import normalize

from lact.graph.edges import Edges, degrees, stretches
from lact.links.embedding import Embedding, times
from lact.links.model import LinkModel, look_alikes

_EDGES_PER_PASS = 16_384


def with_newcomers(model: LinkModel, edges: Edges) -> LinkModel:
    """Each points the way that scores its edges highest, and is as long as those with as many edges."""
    entities, relations = model.embedding
    known, end = len(entities), int(edges.group_source.max(initial=-1)) + 1
    if end <= known:
        return model
    owner, places = stretches(
        edges.group_start, np.arange(edges.entity_start[known], len(edges.group_source))
    )
    groups = owner + edges.entity_start[known]
    rows = np.column_stack([edges.group_source[groups], edges.group_relation[groups], edges.targets[places]])
    rows = rows[(rows[:, 1] < len(relations)) & (rows[:, 2] < known)]
    directions = torch.zeros(end - known, entities.shape[1])
    for part in torch.from_numpy(rows).long().split(_EDGES_PER_PASS):
        source, relation, target = part.T
        as_target = times(entities[target], relations[relation ^ 1])
        as_source = times(entities[target], relations[relation], conjugate=True)
        directions.index_add_(0, source - known, normalize(as_target) + normalize(as_source))

    bands = np.log2(1 + degrees(edges)[:end]).astype(int)
    counts = np.bincount(bands[:known])
    present = np.flatnonzero(counts)
    usual = np.bincount(bands[:known], entities.norm(dim=1).numpy())[present] / counts[present]
    lengths = torch.from_numpy(np.interp(bands[known:], present, usual)).float()
    entities = torch.cat([entities, normalize(directions) * lengths[:, None]])
    alike, likeness = look_alikes(entities, edges, torch.float32, first=known, count=model.alike.shape[1])
    return replace(
        model,
        embedding=Embedding(entities, relations),
        alike=torch.cat([model.alike, alike]),
        likeness=torch.cat([model.likeness, likeness]),
    )
