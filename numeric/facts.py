"""What chains may use: edges, and the values that they start from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lact.graph.edges import Edges, Ints, index_edges, stretches
from lact.graph.graph import Graph, Observed

Floats = NDArray[np.float64]
Values = NDArray[Any]  # (n,) of `lact.graph.graph.VALUE`


class Facts(NamedTuple):
    """The values are sorted by entity, then attribute. A source is a position among them."""

    edges: Edges
    value_start: Ints  # (entities + outsiders + 1,) an entity's stretch of the values
    entity: Ints
    attribute: Ints
    value: Floats


def trained_attributes(graph: Graph) -> int:
    """How many attributes have a training value. They are numbered first."""
    return int(graph.values["train"]["attribute"].max(initial=-1)) + 1


def gather_facts(
    graph: Graph,
    *,
    edges: Observed,
    values: Observed,
    attributes: int | None = None,
    relations: int | None = None,
) -> Facts:
    """A model from before an update knows only the first so many `attributes` and `relations`."""
    known = graph.all_values(values)
    known = known[known["attribute"] < (trained_attributes(graph) if attributes is None else attributes)]
    known = known[np.lexsort((known["attribute"], known["entity"]))]
    starts = np.searchsorted(known["entity"], np.arange(len(graph.entities) + len(graph.outsiders) + 1))
    columns = (np.ascontiguousarray(known[column]) for column in ("entity", "attribute", "value"))
    if relations is None or relations >= len(graph.relations):
        index = graph.edges(edges)
    else:
        triples = graph.all_triples(edges)
        index = index_edges(triples[triples[:, 1] < relations], len(graph.entities), relations)
    return Facts(index, starts.astype(np.int32), *columns)


def column_of(facts: Facts, attribute: int, entities: NDArray[np.integer]) -> Floats:
    """These entities' values of one attribute, or NaN."""
    owner, places = stretches(facts.value_start, entities)
    own, column = facts.attribute[places] == attribute, np.full(len(entities), np.nan)
    column[owner[own]] = facts.value[places[own]]
    return column


def by_attribute(values: Values, attributes: int) -> list[Floats]:
    """Each attribute's values, sorted."""
    ordered = values[np.lexsort((values["value"], values["attribute"]))]
    ends = np.searchsorted(ordered["attribute"], np.arange(1, attributes + 1))
    return np.split(ordered["value"], ends)[:attributes]
