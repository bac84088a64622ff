"""Constraints on variables, folded into a tree that has the selected variable at its root."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lact.errors import LactError
from lact.query.sparql.syntax import Unsupported
from lact.query.tree import MAX_DEPTH, TOO_DEEP, And, Or, Query, combine


@dataclass(frozen=True, eq=False)
class Among:
    """The variable is one of a set."""

    variable: str
    members: Query


@dataclass(frozen=True, eq=False)
class Path:
    subject: str
    object: str
    follow: Callable[[Query, bool], Query]  # from a set, backwards if told so


@dataclass(frozen=True, eq=False)
class Union:
    branches: list[list[Constraint]]
    variables: dict[str, None]


Constraint = Among | Path | Union


def variables_of(constraints: Sequence[Constraint]) -> dict[str, None]:
    """In the order of the query."""
    return {variable: None for constraint in constraints for variable in _variables(constraint)}


def _variables(constraint: Constraint) -> list[str]:
    if isinstance(constraint, Among):
        return [constraint.variable]
    return (
        [constraint.subject, constraint.object]
        if isinstance(constraint, Path)
        else list(constraint.variables)
    )


def solve(constraints: Sequence[Constraint], root: str, depth: int = 0) -> Query:
    """The values of `root` that meet all the constraints."""
    touching: dict[str, list[Constraint]] = defaultdict(list)
    for constraint in constraints:
        for variable in _variables(constraint):
            touching[variable].append(constraint)
    if root not in touching:
        raise LactError(f"{root} is in no triple pattern of its group.")
    seen: set[str] = set()

    def values(variable: str, parent: Constraint | None, depth: int) -> Query:
        if variable in seen:
            raise Unsupported(f"The cycle through {variable}", "A pattern must have the shape of a tree.")
        if depth > MAX_DEPTH:
            raise LactError(TOO_DEEP)
        seen.add(variable)
        return combine(
            And, [part(each, variable, depth + 1) for each in touching[variable] if each is not parent]
        )

    def part(constraint: Constraint, variable: str, depth: int) -> Query:
        if isinstance(constraint, Among):
            return constraint.members
        if isinstance(constraint, Path):
            backwards = variable == constraint.subject
            other = constraint.object if backwards else constraint.subject
            return constraint.follow(values(other, constraint, depth), backwards)
        # What the rest says of a union's other variables goes into each of its branches.
        shared = [other for other in constraint.variables if other != variable and len(touching[other]) > 1]
        given = [Among(other, values(other, constraint, depth)) for other in shared]
        for branch in constraint.branches:
            for lacking in {variable, *shared}.difference(variables_of(branch)):
                raise Unsupported(f"A UNION with a branch that leaves {lacking} unbound")
        seen.update(constraint.variables)
        return combine(Or, [solve([*branch, *given], variable, depth) for branch in constraint.branches])

    query = values(root, None, depth)
    for variable in touching:
        if variable not in seen:
            raise Unsupported(f"A pattern that does not join {variable} to {root}")
    return query
