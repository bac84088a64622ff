"""The graphs that are timed, as the CSV files that a user would import."""

from pathlib import Path
from typing import Any

# FB15k's sizes. Entities and triples grow with the scale.
_ENTITIES, _TRIPLES, _RELATIONS = 15_000, 592_000, 1345
_KINDS, _COMMUNITY, _KNOT = 25, 12, 100


def synthetic(scale: int) -> tuple[Any, Any]:
    """Triples (n, 3), and a value for every fifth entity.

    A relation joins two kinds of entity, in dense knots as in FB15k. A quarter of the knots are around hubs.
    """
    import numpy as np

    random, members = np.random.default_rng(0), _ENTITIES * scale // _KINDS
    domain, range_ = random.integers(_KINDS, size=(2, _RELATIONS))
    knots = _TRIPLES * scale * 2 // _KNOT
    relations = (_RELATIONS * random.random(knots) ** 3).astype(int).repeat(_KNOT)
    places = random.integers(members // _COMMUNITY, size=knots).repeat(_KNOT) * _COMMUNITY
    heads, near = places + random.integers(_COMMUNITY, size=(2, len(places)))
    hubs = (members ** random.random(len(places)) ** 3).astype(int) - 1
    tails = np.where((random.random(knots) < 0.25).repeat(_KNOT), hubs, near)
    triples = np.column_stack(
        [heads * _KINDS + domain[relations], relations, tails * _KINDS + range_[relations]]
    )
    _, first = np.unique(
        (triples[:, 0] * _RELATIONS + relations) * members * _KINDS + triples[:, 2], return_index=True
    )
    valued = np.arange(0, members * _KINDS, 5)
    values = np.sin(valued // (_KINDS * _COMMUNITY)) * 100 + random.normal(size=len(valued))
    return triples[np.sort(first)[: _TRIPLES * scale]], (valued, values)


def write_tables(graph: str, folder: str) -> dict[str, Any]:
    """`graph` is a name, or `x10` for a synthetic graph of ten times FB15k's size."""
    import numpy as np
    import pyarrow
    from pyarrow import csv

    import lact

    if graph.startswith("x"):
        triples, (valued, values) = synthetic(int(graph[1:]))
        entities = [f"e{number}" for number in range(_ENTITIES * int(graph[1:]))]
        relations, attributes = [f"r{number}" for number in range(_RELATIONS)], ["size"] * len(values)
    else:
        loaded = lact.load_graph(graph)
        triples, given = loaded.all_triples(), loaded.all_values()
        entities, relations = loaded.valued_entities.ids, loaded.relations.ids
        valued, values = given["entity"], given["value"]
        attributes = [loaded.attributes.ids[number] for number in given["attribute"]]
    things, kinds = pyarrow.array(entities), pyarrow.array(relations)
    tables = {
        "facts": {
            "head": things.take(triples[:, 0]),
            "relation": kinds.take(triples[:, 1]),
            "tail": things.take(triples[:, 2]),
        },
        "values": {"entity": things.take(valued), "attribute": attributes, "value": values},
        "news": {"head": ["newcomer"], "relation": relations[:1], "tail": entities[:1]},
    }
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, columns in tables.items():
        csv.write_csv(pyarrow.table(columns), Path(folder, f"{name}.csv"))
    uses = np.bincount(triples[:, 1])
    return {
        "triples": len(triples),
        "hub": int(np.bincount(triples[:, ::2].ravel()).max()),
        "relation": relations[np.argsort(uses)[len(uses) // 2]],
        "value": [entities[valued[0]], attributes[0]],
    }
