"""The training loss: Eq. 23 and 24, and the filter's own signal."""

import numpy as np
from torch import Tensor, nn

from numeric.facts import Values
from numeric.model import ChainsFormer, Sources
from numeric.retrieval import retrieve
from numeric.selection import Chains, first_found

# The filter's loss calls a source good if it is within about this share of the scale from the answer.
_CLOSE = 0.03
_FILTER_SAMPLE = 128
_SHARPNESS = 4.0
# Scaled errors are about a tenth of the filter's loss.
_ERROR_WEIGHT = 10


class Objective(nn.Module):
    """The summed loss of a batch of training queries, from retrieval on."""

    def __init__(self, model: ChainsFormer, sources: Sources, threads: int) -> None:
        super().__init__()
        self.model = model
        self._sources, self._threads = sources, threads

    def forward(self, queries: Values, draw: int) -> Tensor:
        model, settings, facts = self.model, self.model.settings, self._sources.facts
        asked = np.ascontiguousarray(queries["attribute"])
        trees = retrieve(facts, queries, settings, draw, self._threads)
        chains = model.select(trees, facts, asked)
        answers = model.tensor(model.scaling.scaled(asked, queries["value"]))
        span = model.tensor(model.scaling.span[asked])
        predictions = model(chains, self._sources, asked).predictions
        errors = (predictions - answers) / span
        loss = (errors.abs() if settings.loss == "l1" else errors.square()).sum() * _ERROR_WEIGHT
        if settings.filter == "random" or not settings.filter_loss:
            return loss

        sample = Chains.of(trees, first_found(trees, _FILTER_SAMPLE))
        owner = model.tensor(sample.query)
        misses = (model.tensor(self._sources.scaled[sample.source]) - answers[owner]).abs() / span[owner]
        scores = model.affinity(sample, facts, asked)
        return loss + settings.filter_loss * ranking_loss(scores, misses, owner, len(queries))


def ranking_loss(scores: Tensor, misses: Tensor, owner: Tensor, queries: int) -> Tensor:
    """Top-k passes no gradient, so the filter is taught to rank each query's chains as their misses do.

    This is the cross-entropy of a softmax over -scores against one over -misses, all (chains,).
    """

    def log_shares(logits: Tensor) -> Tensor:
        zeros = logits.new_zeros(queries)
        highest = zeros.scatter_reduce(0, owner, logits.detach(), "amax", include_self=False)
        logits = logits - highest[owner]
        return logits - zeros.index_add(0, owner, logits.exp())[owner].log()

    return -(log_shares(-misses / _CLOSE).exp() * log_shares(-scores * _SHARPNESS)).sum()
