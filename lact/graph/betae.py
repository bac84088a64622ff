"""The files of the BetaE release: pickled id maps, and triples written with numbers."""

import pickle
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lact.errors import LactError
from lact.graph.build import Triple, build_graph
from lact.graph.folder import find_table, read_labels, read_triples
from lact.graph.graph import SPLITS, Graph, Split

FILES = ("id2ent.pkl", "id2rel.pkl", *(f"{split}-queries.pkl" for split in SPLITS))

_CONTAINERS: dict[tuple[str, str], type] = {
    (module, kind.__name__): kind
    for module in ("builtins", "__builtin__")
    for kind in (dict, list, tuple, set, frozenset)
} | {("collections", "defaultdict"): defaultdict}


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if (module, name) not in _CONTAINERS:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only plain containers are read")
        return _CONTAINERS[module, name]


def load_mapping(path: Path) -> dict[Any, Any]:
    """Unpickle a dictionary of plain containers, running none of the file's code."""
    with path.open("rb") as file:
        try:
            return dict(_PlainUnpickler(file).load())
        except Exception as error:  # A damaged pickle may raise anything.
            raise LactError(f"{path} cannot be loaded: {error}.") from None


def read_id_maps(folder: Path) -> tuple[dict[int, str], dict[int, str]]:
    """Entity ids by number, and relation ids by forward (even) number."""
    entities, relations = (load_mapping(folder / name) for name in FILES[:2])
    if not all(type(n) is int and type(id_) is str for n, id_ in [*entities.items(), *relations.items()]):
        raise LactError(f"The id maps in {folder} must map numbers to names.")
    return entities, {n: id_.removeprefix("+") for n, id_ in relations.items() if n % 2 == 0}


def read_betae_triples(folder: Path, split: Split) -> Iterator[Triple]:
    """The release writes each triple twice; both rows become the forward triple."""
    entities, relations = read_id_maps(folder)
    path = find_table(folder, split)
    triples: dict[Triple, None] = {}
    for row in read_triples(path):
        try:
            head, relation, tail = map(int, row)
            if relation % 2:
                head, relation, tail = tail, relation - 1, head
            triples[entities[head], relations[relation], entities[tail]] = None
        except ValueError, KeyError:
            raise LactError(f"{path}: the row {' '.join(row)} is not three numbers of the id maps.") from None
    yield from triples


def read_betae_folder(folder: Path) -> Graph:
    return build_graph(
        {split: read_betae_triples(folder, split) for split in SPLITS},
        {},
        read_labels(folder, "entity"),
        read_labels(folder, "relation"),
        train_entities_only=True,
        betae=folder,
    )
