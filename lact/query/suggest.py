"""Queries to try on a graph, each of which has an answer."""

import numpy as np

from lact.graph.edges import Edges
from lact.graph.graph import Graph
from lact.query.execute import execute
from lact.query.tree import And, Compare, Entity, Not, Or, Project, Query

_ATTEMPTS = 300
_READABLE = 15


def suggest_queries(edges: Edges) -> list[Query]:
    """One hop, two hops, an intersection, a negation and a union, as far as the graph has them."""
    random = np.random.default_rng(0)

    def hop_to(entity: int, avoid: int = -1) -> tuple[int, int]:
        """A source and relation that reach the entity."""
        groups = np.arange(edges.entity_start[entity], edges.entity_start[entity + 1])
        others = groups[edges.group_relation[groups] != avoid]
        group = random.choice(others if len(others) else groups)
        source = edges.targets[random.integers(edges.group_start[group], edges.group_start[group + 1])]
        return int(source), int(edges.group_relation[group]) ^ 1

    best: dict[int, tuple[float, Query]] = {}
    for answer in random.choice(edges.targets, _ATTEMPTS if len(edges.targets) < 2_000_000 else 30).tolist():
        middle, relation = hop_to(answer)
        start, first = hop_to(middle, relation)
        other, second = hop_to(answer, relation ^ 1)
        one, two = Project(relation, Entity(middle)), Project(second, Entity(other))
        chain = Project(relation, Project(first, Entity(start)))
        parts = [len(execute(part, edges)) for part in (one, two)]
        shapes: list[Query] = [one, chain, And((one, two)), And((one, Not(two))), Or((one, two))]
        for shape, query in enumerate(shapes):
            count = len(execute(query, edges))
            # Best is a short list that no branch gives by itself.
            flaws = abs(np.log((count or 1) / (_READABLE / 3))) + 5 * (count in parts if shape > 1 else 0)
            flaws += 5 * (shape == 1 and first == relation ^ 1)
            if count and (shape < 2 or one != two) and flaws < best.get(shape, (np.inf,))[0]:
                best[shape] = flaws, query
    return [best[shape][1] for shape in sorted(best)]


def suggest_condition(queries: list[Query], graph: Graph) -> list[Query]:
    """One of the queries, narrowed to the upper half of an attribute, if its answers have one."""
    values = graph.all_values()
    for query in queries:
        own = values[np.isin(values["entity"], execute(query, graph.edges("all")))]
        if len(own) > 1:
            attribute = int(np.bincount(own["attribute"]).argmax())
            column = own["value"][own["attribute"] == attribute]
            middle = float(np.median(column))
            rounded = float(np.floor(middle)) if graph.is_date(attribute) else float(f"{middle:.2g}")
            return [And((query, Compare(attribute, min(rounded, float(column.max())))))]
    return []
