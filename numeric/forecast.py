"""Values with their intervals, whichever method predicts them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lact.graph.graph import VALUE
from numeric.boosted.model import BoostedModel, BoostedPredictor
from numeric.boosted.traits import traits_of
from numeric.facts import Facts, Floats, Values, column_of
from numeric.model import ChainsFormer
from numeric.prediction import Predictions, Predictor
from numeric.settings import NumericSettings

_ENTITIES_PER_PASS = 20_000


class Forecast(NamedTuple):
    """All (queries,)."""

    value: Floats
    low: Floats
    high: Floats
    centre: Floats  # on the attribute's scale, as is
    width: Floats
    has_chains: NDArray[np.bool_]


class Forecaster:
    def __init__(
        self, model: BoostedModel, chainsformer: ChainsFormer | None, facts: Facts, settings: NumericSettings
    ) -> None:
        self.model, self.facts = model, facts
        self._boosted = BoostedPredictor(model, facts, settings)
        self._paper = Predictor(chainsformer, facts) if chainsformer else None
        self._explains_by_paper = settings.method == "chainsformer"

    def missing(self, attributes: list[int]) -> Values:
        """The values that the facts lack where their attribute applies, by entity."""
        found = [np.empty(0, VALUE)]
        known = np.union1d(self.facts.edges.group_source, self.facts.entity)
        for entities in np.array_split(known, len(known) // _ENTITIES_PER_PASS + 1):
            held = traits_of(self.facts.edges, entities)
            for attribute in attributes:
                lacking = np.isnan(column_of(self.facts, attribute, entities))
                own = entities[lacking & self._boosted.applies(attribute, entities, held)]
                found.append(np.zeros(len(own), VALUE))
                found[-1]["entity"], found[-1]["attribute"] = own, attribute
        return np.sort(np.concatenate(found), order=["entity", "attribute"])

    def applies(self, entity: int, attribute: int) -> bool:
        entities = np.array([entity])
        return bool(self._boosted.applies(attribute, entities, traits_of(self.facts.edges, entities))[0])

    def methods(self, queries: Values) -> Iterator[tuple[Floats, Floats, Predictions]]:
        """For each batch, both methods' scaled centres (queries, 2), the widths, and the chains."""
        size = (
            min(self._boosted.batch_size, self._paper.batch_size) if self._paper else self._boosted.batch_size
        )
        for start in range(0, len(queries), size):
            own = queries[start : start + size]
            boosted, widths = self._boosted.predict(own)
            paper = self._paper.predict(own) if self._paper else boosted
            centres = [self.model.scales.scaled(own["attribute"], each.values) for each in (boosted, paper)]
            yield np.column_stack(centres), widths, paper if self._explains_by_paper else boosted

    def batches(self, queries: Values) -> Iterator[tuple[Forecast, Predictions]]:
        """The model must know each query's attribute. The queries' values are not read."""
        models, scales = self.model.attributes, self.model.scales
        shares = np.array([each.shares for each in models])
        margins = np.array([each.errors.interval() for each in models])
        for centres, widths, evidence in self.methods(queries):
            asked = evidence.queries["attribute"]
            has_chains = (np.bincount(evidence.chains.query, minlength=len(asked)) > 0) & shares[asked].any(1)
            centre, width = mix(centres, widths, shares[asked])
            value = scales.within_range(asked, centre)
            low, high = (scales.unscaled(asked, centre + width * margin) for margin in margins[asked].T)
            # An attribute that has never been negative is taken to stay so.
            low = np.where(scales.least[asked] >= 0, np.maximum(low, 0), low)
            yield (
                Forecast(value, np.minimum(low, value), np.maximum(high, value), centre, width, has_chains),
                evidence,
            )

    def forecast(self, queries: Values) -> Forecast:
        empty = Forecast(*np.empty((5, 0)), np.empty(0, bool))  # type: ignore[call-arg]
        parts = [empty, *(forecast for forecast, _ in self.batches(queries))]
        return Forecast._make(map(np.concatenate, zip(*parts, strict=True)))

    def chances(self, attribute: int, forecast: Forecast, low: float, high: float) -> Floats:
        """That each value lies from `low` to `high`."""
        errors, bounds = self.model.attributes[attribute].errors, np.array([low, high])
        if errors.whole[0]:
            bounds = np.array([np.ceil(low) - 0.5, np.floor(high) + 0.5])
        if self.model.scales.least[attribute] >= 0:
            bounds[bounds <= 0] = -np.inf
        scaled = np.where(np.isinf(bounds), bounds, self.model.scales.scaled(attribute, bounds))
        under, over = (errors.below((bound - forecast.centre) / forecast.width) for bound in scaled)
        return np.maximum(over - under, 0)


def mix(centres: Floats, widths: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Where the median stands in, which is 0 on the scale, all widths are alike."""
    return (centres * shares).sum(-1), np.where(shares.any(-1), widths, 1)
