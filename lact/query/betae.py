"""BetaE's query tuples.

A chain is `(start, (step, ...))`, where a step is a relation or -2 for negation. Any other tuple is an
intersection of its members, or a union if it ends with `(-1,)`.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from lact.errors import LactError
from lact.graph.betae import load_mapping, read_id_maps
from lact.graph.edges import directed
from lact.graph.graph import SPLITS, Graph, Split
from lact.query.shapes import SHAPES, type_of
from lact.query.tree import And, Entity, Not, Or, Project, Query, check_size, combine

NEGATION, UNION = -2, (-1,)


def from_tuple(nested: Any, entities: Mapping[int, int], relations: Mapping[int, int]) -> Query:
    """The mappings take the release's numbers to the graph's."""
    if isinstance(nested, int):
        return Entity(entities[nested])
    *members, last = nested
    if last == UNION:
        return combine(Or, [from_tuple(member, entities, relations) for member in members])
    if not all(isinstance(step, int) for step in last):
        return combine(And, [from_tuple(member, entities, relations) for member in nested])
    (start,) = members
    query = from_tuple(start, entities, relations)
    for step in last:
        query = Not(query) if step == NEGATION else Project(relations[step], query)
    return query


def split_of_file(path: Path) -> Split:
    return next((split for split in SPLITS if path.name.startswith(split)), "test")


class BetaEQueries:
    """A `*-queries.pkl` file. Tuples become trees on demand, since a training file holds millions."""

    def __init__(self, path: Path, graph: Graph) -> None:
        self._path = path
        maps = path.parent if (path.parent / "id2ent.pkl").is_file() else graph.betae
        self._entities, self._relations = _renumbering(maps, graph)
        structures = load_mapping(path).values()
        try:
            groups = [sorted(tuples) for tuples in structures if tuples]
        except TypeError:
            raise LactError(f"{path} does not map query structures to sets of queries.") from None
        by_type: dict[str, list[Any]] = {name: [] for name in (*SHAPES, "other")}
        for tuples in groups:
            by_type[type_of(self.tree(tuples[0]))] += tuples
        self.tuples = {name: tuples for name, tuples in by_type.items() if tuples}

    def tree(self, nested: Any) -> Query:
        try:
            return check_size(from_tuple(nested, self._entities, self._relations))
        except KeyError as error:
            raise LactError(f"{self._path} uses the number {error}, which this graph lacks.") from None
        except TypeError, ValueError, RecursionError:
            raise LactError(f"{self._path} holds something that is not a BetaE query.") from None

    def __iter__(self) -> Iterator[tuple[str, Query]]:
        return ((name, self.tree(nested)) for name, tuples in self.tuples.items() for nested in tuples)


def _renumbering(maps: Path | None, graph: Graph) -> tuple[dict[int, int], dict[int, int]]:
    if maps is None:
        # The release numbers by first appearance in train, as the graph does.
        return {n: n for n in range(len(graph.entities))}, {n: n for n in range(2 * len(graph.relations))}
    entity_ids, relation_ids = read_id_maps(maps)
    entities = {n: graph.entities.index[id_] for n, id_ in entity_ids.items() if id_ in graph.entities.index}
    relations = {
        n + inverse: directed(graph.relations.index[id_], inverse=inverse)
        for n, id_ in relation_ids.items()
        if id_ in graph.relations.index
        for inverse in (False, True)
    }
    return entities, relations
