"""A run's numeric model, as queries with conditions see it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lact.graph.edges import Ints
from lact.graph.graph import Observed
from lact.pipeline.estimating import Estimator
from lact.query.tree import Compare
from numeric.forecast import Forecast


class MissingValues:
    """An attribute's missing values are all estimated when a query first asks for it."""

    def __init__(self, estimator: Estimator, observed: Observed) -> None:
        self._graph, self._forecaster = estimator.graph, estimator.forecaster(observed, observed)
        self._filled: dict[int, tuple[Ints, Forecast]] = {}

    def chances(self, condition: Compare) -> tuple[Ints, NDArray[np.float64]]:
        entities, forecast = self._fill(condition.attribute)
        if not len(entities):
            return entities, np.empty(0)
        return entities, self._forecaster.chances(
            condition.attribute, forecast, condition.low, condition.high
        )

    def estimate(self, entity: int, attribute: int) -> dict[str, Any] | None:
        entities, forecast = self._fill(attribute)
        place = np.searchsorted(entities, entity)
        if entity not in entities[place : place + 1]:
            return None
        value, *interval = (float(column[place]) for column in forecast[:3])
        texts = (self._graph.value_text(attribute, each, 4) for each in (value, *interval))
        return {"value": value, "interval": interval, "text": "about {} (90%: {} to {})".format(*texts)}

    def _fill(self, attribute: int) -> tuple[Ints, Forecast]:
        if attribute not in self._filled:
            queries = self._forecaster.missing(
                [attribute] if attribute < len(self._forecaster.model.attributes) else []
            )
            queries = queries[queries["entity"] < len(self._graph.entities)]
            self._filled[attribute] = (
                np.ascontiguousarray(queries["entity"]),
                self._forecaster.forecast(queries),
            )
        return self._filled[attribute]
