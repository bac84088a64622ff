"""The models of all attributes, and their predictions from some facts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numeric.boosted.opinions import Opinions
from numeric.boosted.regression import Regression
from numeric.boosted.scales import Scales
from numeric.boosted.scope import Scope
from numeric.boosted.summary import Summariser, Summary
from numeric.boosted.traits import Held, traits_of
from numeric.boosted.weigher import Weigher, distribution
from numeric.facts import Facts, Floats, Values, column_of
from numeric.intervals import Errors
from numeric.prediction import Predictions
from numeric.selection import Chains
from numeric.settings import RetrievalSettings


@dataclass
class AttributeModel:
    regression: Regression
    scope: Scope
    errors: Errors
    # The weights of the trees and of ChainsFormer. What they leave is the median's.
    shares: Floats


@dataclass
class BoostedModel:
    scales: Scales
    weigher: Weigher
    attributes: list[AttributeModel]
    relations: NDArray[np.int64]  # (1,) how many it knows


def companion_values(
    facts: Facts,
    scales: Scales,
    regressions: list[Regression],
    attributes: NDArray[np.integer],
    entities: NDArray[np.integer],
    held: Held,
) -> Floats:
    """(entities, attributes), with a cheap estimate for each missing value."""
    table = np.empty((len(entities), len(attributes)))
    for column, attribute in enumerate(attributes.tolist()):
        given = scales.scaled(attribute, column_of(facts, attribute, entities))
        table[:, column] = np.where(
            np.isnan(given), regressions[attribute].traits.features(held)[:, 0], given
        )
    return table


class BoostedPredictor:
    def __init__(self, model: BoostedModel, facts: Facts, settings: RetrievalSettings) -> None:
        self.model, self.facts = model, facts
        self._summariser = Summariser(facts, model.scales.scaled(facts.attribute, facts.value), settings)
        self.batch_size = self._summariser.batch_size

    def applies(self, attribute: int, entities: NDArray[np.integer], held: Held) -> NDArray[np.bool_]:
        scope, regressions = (
            self.model.attributes[attribute].scope,
            [each.regression for each in self.model.attributes],
        )
        return scope.applies(
            held,
            companion_values(self.facts, self.model.scales, regressions, scope.companions, entities, held),
        )

    def predict(self, queries: Values) -> tuple[Predictions, Floats]:
        """With each query's width. A query's own value is not read, even if the facts hold it."""
        entities, tree = np.unique(queries["entity"], return_inverse=True)
        trees = self._summariser.trees(entities)
        everything = self._summariser.summarise(trees)
        centres, widths = np.empty((2, len(queries)))
        evidence = []
        for attribute in np.unique(queries["attribute"]).tolist():
            own = np.flatnonzero(queries["attribute"] == attribute)
            summary, regression = everything.of(tree[own]), self.model.attributes[attribute].regression
            opinions = regression.lines.opinions(summary, attribute)
            weights = self.model.weigher.weigh(opinions, attribute)
            centres[own], widths[own] = regression.predict(
                distribution(opinions.estimate, weights),
                regression.lines.columns(summary),
                traits_of(self.facts.edges, queries["entity"][own]),
            )
            evidence.append(_evidence(own, summary, opinions, weights))
        query, chain, estimates, shares = map(np.concatenate, zip(*evidence, strict=True))
        asked, unscaled = queries["attribute"], self.model.scales.unscaled
        chains = Chains.of(trees, chain)._replace(query=query)
        values = unscaled(asked, centres)
        return Predictions(
            queries, values, trees, tree, chains, unscaled(asked[query], estimates), shares
        ), widths


def _evidence(
    queries: NDArray[np.int64], summary: Summary, opinions: Opinions, weights: NDArray[np.float32]
) -> tuple[NDArray[Any], ...]:
    """Each opinion's query, chain, estimate and weight among its query's chains."""
    entity, slot = (opinions.row >= 0).nonzero()
    own = weights[entity, slot].astype(float) + 1e-30
    chain = summary.chain[opinions.row[entity, slot], opinions.statistic[entity, slot]]
    return (
        queries[entity],
        chain,
        opinions.estimate[entity, slot].astype(float),
        own / np.bincount(entity, own)[entity],
    )
