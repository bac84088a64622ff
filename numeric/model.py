"""ChainsFormer (Figure 3): filter, chain encoder, affine transfer and reasoner, over a batch of trees."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lact.graph.edges import Ints
from numeric.encoder import ChainEncoder, Patterns
from numeric.facts import Facts, Floats
from numeric.filter import Filter
from numeric.reasoner import Reasoner
from numeric.retrieval import NO_HOP, Trees
from numeric.scaling import Scaling
from numeric.selection import Chains, first_found, nearest
from numeric.settings import NumericSettings
from numeric.transfer import AffineTransfer
from numeric.transformer import blocks_of


class Sources(NamedTuple):
    facts: Facts
    scaled: Floats  # the values of `facts`, as the model sees them


class Reasoning(NamedTuple):
    """In scaled units. A query without chains gets its attribute's median."""

    predictions: Tensor  # (queries,)
    estimates: Tensor  # (chains,)
    weights: Tensor  # (chains,)


class ChainsFormer(nn.Module):
    def __init__(self, settings: NumericSettings, scaling: Scaling, relations: int) -> None:
        super().__init__()
        self.settings, self.scaling = settings, scaling
        self.filter = Filter(settings, len(scaling.middle), relations)
        self.encoder = ChainEncoder(settings)
        self.transfer = None if settings.value_code == "none" else AffineTransfer(settings)
        self.reasoner = Reasoner(settings)

    def sources(self, facts: Facts) -> Sources:
        return Sources(facts, self.scaling.scaled(facts.attribute, facts.value))

    def tensor(self, array: NDArray[np.generic] | Tensor) -> Tensor:
        return torch.as_tensor(array, device=self.filter.embeddings.device)

    @torch.no_grad()
    def select(self, trees: Trees, facts: Facts, asked: Ints) -> Chains:
        """The chains that the filter keeps, for queries of the attributes `asked`."""
        settings = self.settings
        if settings.filter == "random":
            return Chains.of(trees, first_found(trees, settings.chains))
        paths = self.filter.path_scores(
            self.tensor(trees.path_relations), self.tensor(asked[trees.path_query])
        )
        every = self.tensor(np.arange(self.filter.attributes))
        attributes = self.filter.attribute_scores(every, self.tensor(asked)[:, None])
        scores = paths.cpu().numpy(), attributes.cpu().numpy()
        rules = settings.chains, settings.chains_per_pattern, settings.walk_prior
        return Chains.of(trees, nearest(trees, facts, *scores, *rules))

    def affinity(self, chains: Chains, facts: Facts, asked: Ints) -> Tensor:
        """Eq. 9, (chains,). It is a distance, so the best chains have the smallest."""
        known, wanted = self.tensor(facts.attribute[chains.source]), self.tensor(asked[chains.query])
        paths = self.filter.path_scores(self.tensor(chains.relations), wanted)
        return paths + self.filter.attribute_scores(known, wanted)

    def forward(self, chains: Chains, sources: Sources, asked: Ints) -> Reasoning:
        # Queries with equally many chains stand together, to share one attention product.
        sizes = np.bincount(chains.query, minlength=len(asked))
        order = np.argsort(sizes[chains.query], kind="stable")
        query, source, visits, relations, _ = chains.take(order)

        embeddings = self.filter.embeddings
        rows = self.filter.attributes, len(embeddings)
        patterns = Patterns.find(sources.facts.attribute[source], relations, asked[query], rows)
        vectors = self.encoder(embeddings, patterns)
        values = self.tensor(sources.scaled[source])
        if self.transfer is not None:
            vectors = self.transfer(vectors, values)

        middle, span = self.tensor(self.scaling.middle[asked]), self.tensor(self.scaling.span[asked])
        owner = self.tensor(query)
        estimates = self.reasoner.estimates(vectors, values, middle[owner], span[owner])
        weights = self.reasoner.weights(
            vectors,
            self.tensor((relations != NO_HOP).sum(1)),
            self.tensor(visits).log() if self.settings.count_repeats else None,
            blocks_of(np.sort(sizes[sizes > 0])),
        )
        predictions = (middle * self.tensor(sizes == 0)).index_add(0, owner, weights * estimates)
        restore = self.tensor(np.argsort(order))
        return Reasoning(predictions, estimates[restore], weights[restore])
