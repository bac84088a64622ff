"""The query tree that every syntax parses to."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from lact.errors import LactError

MAX_DEPTH = 100
MAX_NODES = 2000
TOO_DEEP = f"The query is nested more than {MAX_DEPTH} levels deep."


@dataclass(frozen=True, slots=True)
class Entity:
    number: int


@dataclass(frozen=True, slots=True)
class Project:
    relation: int  # directed: 2k, or 2k + 1 for the inverse
    source: Query


@dataclass(frozen=True, slots=True)
class Not:
    branch: Query


@dataclass(frozen=True, slots=True)
class And:
    branches: tuple[Query, ...]


@dataclass(frozen=True, slots=True)
class Or:
    branches: tuple[Query, ...]


@dataclass(frozen=True, slots=True)
class Compare:
    """The entities whose value of an attribute is from `low` to `high`."""

    attribute: int
    low: float = -math.inf
    high: float = math.inf


Query = Entity | Project | Not | And | Or | Compare

# Every entity: the intersection of no sets.
ANYTHING = And(())


def combine(kind: type[And] | type[Or], branches: Iterable[Query]) -> Query:
    """Join branches, flattening those of the same kind."""
    flat = tuple(part for each in branches for part in (children(each) if type(each) is kind else [each]))
    _check_nodes(len(flat))
    if kind is And and Compare in map(type, flat):
        flat = _with_ranges_joined(flat)
    return flat[0] if len(flat) == 1 else kind(flat)


def _with_ranges_joined(branches: tuple[Query, ...]) -> tuple[Query, ...]:
    """Two conditions on one missing value are dependent, so their probabilities must not be multiplied."""
    joined: dict[object, Query] = {}
    for place, branch in enumerate(branches):
        key = ("attribute", branch.attribute) if isinstance(branch, Compare) else place
        if isinstance(branch, Compare) and isinstance(earlier := joined.get(key), Compare):
            branch = Compare(branch.attribute, max(branch.low, earlier.low), min(branch.high, earlier.high))
        joined[key] = branch
    return tuple(joined.values())


def post_order(query: Query) -> Iterator[Query]:
    for child in children(query):
        yield from post_order(child)
    yield query


def has_conditions(query: Query) -> bool:
    return isinstance(query, Compare) or any(map(has_conditions, children(query)))


def children(query: Query) -> tuple[Query, ...]:
    if isinstance(query, Project):
        return (query.source,)
    if isinstance(query, Entity | Compare):
        return ()
    return (query.branch,) if isinstance(query, Not) else query.branches


def map_children(query: Query, change: Callable[[Query], Query]) -> Query:
    if isinstance(query, Project):
        return Project(query.relation, change(query.source))
    if isinstance(query, Entity | Compare):
        return query
    if isinstance(query, Not):
        return Not(change(query.branch))
    return combine(type(query), [change(branch) for branch in query.branches])


def cautious(query: Query, negated: bool = False) -> Query:
    """The query whose answers are those of this one that rest on no fact being absent."""
    if isinstance(query, Project) and negated:
        # Any entity could be a missing target.
        return ANYTHING
    if isinstance(query, Compare) and negated:
        return Or((query, Not(Compare(query.attribute))))
    return map_children(query, lambda child: cautious(child, negated != isinstance(query, Not)))


def signature(query: Query, *, shape_only: bool = False) -> str:
    """Equal for queries that differ in the order of branches alone, or in their names too."""
    inside = ",".join(sorted([signature(child, shape_only=shape_only) for child in children(query)]))
    number = (
        query.number
        if isinstance(query, Entity)
        else getattr(query, "relation", query if isinstance(query, Compare) else "")
    )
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
    raise LactError(TOO_DEEP)


def _check_nodes(count: int) -> None:
    if count > MAX_NODES:
        raise LactError(f"The query has more than {MAX_NODES} parts.")
