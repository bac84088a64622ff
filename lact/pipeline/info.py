"""What a graph holds."""

from typing import Any

from lact.graph.graph import SPLITS
from lact.graph.load import GraphSource, load_graph


def describe(graph: GraphSource) -> dict[str, Any]:
    """The counts that `lact info --json` prints."""
    graph = load_graph(graph)
    return {
        "entities": len(graph.entities),
        "relations": len(graph.relations),
        "attributes": len(graph.attributes),
        "triples": {split: len(graph.triples[split]) for split in SPLITS},
        "values": {split: len(graph.values[split]) for split in SPLITS},
        "official_queries": [split for split in SPLITS if graph.official_queries(split)],
    }
