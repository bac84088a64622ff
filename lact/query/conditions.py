"""Numeric conditions: reading them, and deciding them by the values that a graph gives."""

import math
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from lact.errors import LactError
from lact.graph.dates import parse_date
from lact.graph.edges import Ints
from lact.graph.graph import Graph, Observed
from lact.graph.names import quote
from lact.query.scan import Mask, scan
from lact.query.tree import Compare, Or, Query, cautious

_NUMBER = re.compile(
    r"[+-]?(?:\d{1,3}(?:,\d{3})+|\d+(?:_\d+)*|(?=\.\d))(?:\.\d*)?(?:[eE][+-]?\d+)?", re.ASCII
)
_SUREST = 0.999


def comparison(attribute: int, operator: str, text: str) -> Query:
    """`text` is a number or a date."""
    one, other = (float(text.replace(",", "")),) * 2 if _NUMBER.fullmatch(text) else parse_date(text)
    if one is not None and other is not None and one != other:
        raise LactError(f"The date {quote(text)} can be read two ways. Write it like 2024-01-31.")
    value = other if one is None else one
    if value is None or not math.isfinite(value):
        raise LactError(f"{quote(text[:80])} is not a number like -1234.5, or a date like 2024-01-31.")
    below, above = (
        Compare(attribute, high=math.nextafter(value, -math.inf)),
        Compare(attribute, math.nextafter(value, math.inf)),
    )
    queries: dict[str, Query] = {
        "<": below,
        "<=": Compare(attribute, high=value),
        "=": Compare(attribute, value, value),
        ">=": Compare(attribute, value),
        ">": above,
        "!=": Or((below, above)),
    }
    return queries[operator]


class Estimates(Protocol):
    """A numeric model's opinion of the values that are missing where their attribute applies."""

    def chances(self, condition: Compare) -> tuple[Ints, NDArray[np.float64]]:
        """Those entities, and the probability that each meets the condition."""
        ...

    def estimate(self, entity: int, attribute: int) -> dict[str, Any] | None:
        """Its `value` and `interval`, and the same as `text`."""
        ...


class Numbers:
    """The observed facts alone, with a model's estimates if there is one."""

    def __init__(self, graph: Graph, observed: Observed, load: Callable[[], Estimates] | None = None) -> None:
        self._entities, self._load = len(graph.entities), load
        self._tables = lambda: (graph.all_triples(observed), graph.all_values(observed))
        self._text = graph.value_text
        self._columns: dict[int, NDArray[np.float64]] = {}

    def answers(self, query: Query) -> Ints:
        """Those that hold whatever the estimated values turn out to be."""

        def meets(condition: Compare, negated: bool) -> Mask:
            found = self.meets(condition)
            if negated and self._estimates:
                found[self._estimates.chances(condition)[0]] = True
            return found

        return np.flatnonzero(scan(query, self._facts[0], self._entities, meets)).astype(np.int32)

    def certain_answers(self, query: Query) -> Ints:
        return self.answers(cautious(query))

    def meets(self, condition: Compare) -> Mask:
        """By a given value."""
        column = self._column(condition.attribute)
        return (condition.low <= column) & (column <= condition.high)

    def chances(self, condition: Compare) -> NDArray[np.float64]:
        """For every entity. Only a given value makes it certain."""
        chances = self.meets(condition).astype(float)
        if self._estimates:
            entities, estimated = self._estimates.chances(condition)
            chances[entities] = np.minimum(estimated, _SUREST)
        return chances

    def value_of(self, entity: int, attribute: int) -> dict[str, Any]:
        """Its given or estimated value, as a step of a proof tells it."""
        if not np.isnan(value := float(self._column(attribute)[entity])):
            return {"status": "known", "value": value, "text": self._text(attribute, value, 15)}
        estimate = self._estimates.estimate(entity, attribute) if self._estimates else None
        return (
            {"status": "predicted", **estimate}
            if estimate
            else {"status": "absent", "value": None, "text": "no value"}
        )

    @cached_property
    def _estimates(self) -> Estimates | None:
        return self._load() if self._load else None

    @cached_property
    def _facts(self) -> tuple[Ints, NDArray[Any]]:
        return self._tables()

    def _column(self, attribute: int) -> NDArray[np.float64]:
        if attribute not in self._columns:
            values = self._facts[1]
            own = values[(values["attribute"] == attribute) & (values["entity"] < self._entities)]
            self._columns[attribute] = np.full(self._entities, np.nan)
            self._columns[attribute][own["entity"]] = own["value"]
        return self._columns[attribute]
