"""What a graph holds."""

from typing import Any

import numpy as np

from lact.graph.graph import SPLITS, Graph
from lact.graph.load import GraphSource, load_graph


def count_facts(graph: Graph) -> dict[str, Any]:
    return {
        "entities": len(graph.entities),
        "relations": len(graph.relations),
        "attributes": len(graph.attributes),
        "triples": {split: len(graph.triples[split]) for split in SPLITS},
        "values": {split: len(graph.values[split]) for split in SPLITS},
        "official_queries": [split for split in SPLITS if graph.official_queries(split)],
    }


def describe(graph: GraphSource) -> dict[str, Any]:
    """What `lact info --json` prints: counts, examples of relations and attributes, and queries to try."""
    from lact.query.suggest import suggest_condition, suggest_queries
    from lact.query.text import write_query

    graph = load_graph(graph)
    triples, values, name = graph.all_triples(), graph.all_values(), graph.valued_entities.labels
    relations = [
        {"name": graph.relations.short(relation), "triples": count, "head": name[head], "tail": name[tail]}
        for (head, relation, tail), count in _commonest_first(triples, triples[:, 1])
    ]
    attributes = [
        {
            "name": graph.attributes.short(attribute),
            "values": count,
            "entity": name[entity],
            "value": graph.value_text(attribute, value),
        }
        for (entity, attribute, value), count in _commonest_first(values, values["attribute"])
    ]
    trees = suggest_queries(graph.edges("all"))
    queries = [write_query(query, graph, readable=True) for query in trees + suggest_condition(trees, graph)]
    examples = {"relation_examples": relations, "attribute_examples": attributes, "sample_queries": queries}
    return count_facts(graph) | examples


def _commonest_first(rows: Any, kinds: Any) -> list[tuple[Any, int]]:
    """The first row of each kind, and how many it has."""
    _, first, counts = np.unique(kinds, return_index=True, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return list(zip(rows[first[order]].tolist(), counts[order].tolist(), strict=True))
