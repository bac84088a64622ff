"""What training ChainsFormer would take, from one forward pass over a few queries."""

import math
from typing import Any

import numpy as np
import torch

from lact.graph.graph import Graph
from numeric.facts import gather_facts
from numeric.objective import Objective
from numeric.retrieval import NO_HOP, retrieve
from numeric.settings import NumericSettings
from numeric.training import epochs_of, new_model, training_queries

_SAMPLE = 16
_TOKENS_BESIDE_HOPS = 3


def training_plan(graph: Graph, settings: NumericSettings) -> dict[str, Any]:
    """Its activations are the bytes of a whole batch."""
    model, (queries, _) = new_model(graph, settings), training_queries(graph, settings.seed)
    facts = gather_facts(graph, edges=settings.edges, values="train")
    sample = np.random.default_rng(settings.seed).permutation(queries)[: min(_SAMPLE, settings.batch_size)]
    chains = model.select(retrieve(facts, sample, settings, 1), facts, sample["attribute"].copy())
    tokens = ((chains.relations != NO_HOP).sum() + _TOKENS_BESIDE_HOPS * len(chains.query)) / len(sample)
    saved: dict[int, int] = {}

    def note(tensor: torch.Tensor) -> torch.Tensor:
        saved[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        Objective(model, model.sources(facts), 1)(sample, 1)
    activations = sum(saved.values()) * settings.batch_size // len(sample)
    steps, weights = math.ceil(len(queries) / settings.batch_size), sum(map(torch.numel, model.parameters()))
    epochs = epochs_of(settings, steps)
    return {
        "examples": len(queries),
        "tokens": round(tokens * len(queries) * epochs),
        "steps": steps * epochs,
        "weights": weights,
        "activations": activations,
        "notes": [f"Tokens and steps are for all {epochs} epochs. Early stopping may end sooner."],
    }
