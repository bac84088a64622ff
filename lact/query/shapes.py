"""The named query types, as a table of shapes."""

from collections.abc import Iterable, Iterator

from lact.errors import LactError
from lact.query.tree import And, Entity, Not, Or, Project, Query, signature


def _p(source: Query) -> Query:
    return Project(0, source)


_1P = _p(Entity(0))
_2P = _p(_1P)
_DE_MORGAN = Not(And((Not(_1P), Not(_1P))))

SHAPES: dict[str, Query] = {
    "1p": _1P,
    "2p": _2P,
    "3p": _p(_2P),
    "2i": And((_1P, _1P)),
    "3i": And((_1P, _1P, _1P)),
    "pi": And((_2P, _1P)),
    "ip": _p(And((_1P, _1P))),
    "2u": Or((_1P, _1P)),
    "up": _p(Or((_1P, _1P))),
    "2in": And((_1P, Not(_1P))),
    "3in": And((_1P, _1P, Not(_1P))),
    "inp": _p(And((_1P, Not(_1P)))),
    "pin": And((_2P, Not(_1P))),
    "pni": And((Not(_2P), _1P)),
    "2u-DM": _DE_MORGAN,
    "up-DM": _p(_DE_MORGAN),
}
TYPES = tuple(SHAPES)[:14]
POSITIVE_TYPES, NEGATION_TYPES = TYPES[:9], TYPES[9:]
OOD_TYPES = ("pi", "ip", "2u", "up")
IN_DISTRIBUTION_TYPES = tuple(name for name in TYPES if name not in OOD_TYPES)

_BY_SIGNATURE = {signature(shape, shape_only=True): name for name, shape in SHAPES.items()}


def type_of(query: Query) -> str:
    """The name of a query's shape, whatever the order of its branches, or `other`."""
    return _BY_SIGNATURE.get(signature(query, shape_only=True), "other")


def check_types(names: Iterable[str]) -> tuple[str, ...]:
    """Type names in the table's order."""
    wanted = set(names)
    if not wanted or not wanted.issubset(TYPES):
        unknown = ", ".join(sorted(wanted.difference(TYPES)))
        raise LactError(f"Unknown query type '{unknown}'. The types are {', '.join(TYPES)}.")
    return tuple(name for name in TYPES if name in wanted)


def fill(shape: Query, numbers: Iterator[int]) -> Query:
    """Put names into a shape: one number for each node in post-order, as a program holds them."""
    if isinstance(shape, Entity):
        return Entity(next(numbers))
    if isinstance(shape, Project):
        source = fill(shape.source, numbers)
        return Project(next(numbers), source)
    filled: Query
    if isinstance(shape, Not):
        filled = Not(fill(shape.branch, numbers))
    else:
        filled = type(shape)(tuple([fill(branch, numbers) for branch in shape.branches]))
    next(numbers)
    return filled
