"""The query tree that every syntax parses to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from lact.errors import LactError

MAX_DEPTH = 100
MAX_NODES = 2000


@dataclass(frozen=True, slots=True)
class Entity:
    number: int


@dataclass(frozen=True, slots=True)
class Project:
    relation: int  # directed: 2k, or 2k + 1 for the inverse
    source: "Query"


@dataclass(frozen=True, slots=True)
class Not:
    branch: "Query"


@dataclass(frozen=True, slots=True)
class And:
    branches: tuple["Query", ...]


@dataclass(frozen=True, slots=True)
class Or:
    branches: tuple["Query", ...]


Query = Entity | Project | Not | And | Or

# Every entity: the intersection of no sets.
ANYTHING = And(())


def combine(kind: type[And] | type[Or], branches: Iterable[Query]) -> Query:
    """Join branches, flattening those of the same kind."""
    flat = tuple(part for each in branches for part in (children(each) if type(each) is kind else [each]))
    _check_nodes(len(flat))
    return flat[0] if len(flat) == 1 else kind(flat)


def children(query: Query) -> tuple[Query, ...]:
    if isinstance(query, Project):
        return (query.source,)
    if isinstance(query, Entity):
        return ()
    return (query.branch,) if isinstance(query, Not) else query.branches


def map_children(query: Query, change: Callable[[Query], Query]) -> Query:
    if isinstance(query, Project):
        return Project(query.relation, change(query.source))
    if isinstance(query, Entity):
        return query
    if isinstance(query, Not):
        return Not(change(query.branch))
    return combine(type(query), [change(branch) for branch in query.branches])


def cautious(query: Query, negated: bool = False) -> Query:
    """The query whose answers are those of this one that rest on no fact being absent."""
    if isinstance(query, Project) and negated:
        # Any entity could be a missing target.
        return ANYTHING
    return map_children(query, lambda child: cautious(child, negated != isinstance(query, Not)))


def signature(query: Query, *, shape_only: bool = False) -> str:
    """Equal for queries that differ in the order of branches alone, or in their names too."""
    inside = ",".join(sorted([signature(child, shape_only=shape_only) for child in children(query)]))
    number = query.number if isinstance(query, Entity) else getattr(query, "relation", "")
    return f"{type(query).__name__}{'' if shape_only else number}({inside})"


def check_size(query: Query) -> Query:
    """Refuse a tree that would exhaust the stack or the memory of the code that walks it."""
    level, nodes = [query], 0
    for _ in range(MAX_DEPTH):
        nodes += len(level)
        _check_nodes(nodes)
        level = [child for node in level for child in children(node)]
        if not level:
            return query
    raise LactError(f"The query is nested more than {MAX_DEPTH} levels deep.")


def _check_nodes(count: int) -> None:
    if count > MAX_NODES:
        raise LactError(f"The query has more than {MAX_NODES} parts.")
