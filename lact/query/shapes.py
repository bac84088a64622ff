"""The named query types, as a table of shapes."""

from collections.abc import Iterable, Iterator

from lact.errors import LactError
from lact.query.tree import And, Entity, Not, Or, Project, Query, signature


def _p(source: Query) -> Query:
    return Project(0, source)


# Distinct anchors, or decomposition would merge the branches of a union.
_A, _B, _C = (_p(Entity(number)) for number in range(3))
_DE_MORGAN = Not(And((Not(_A), Not(_B))))

SHAPES: dict[str, Query] = {
    "1p": _A,
    "2p": _p(_A),
    "3p": _p(_p(_A)),
    "2i": And((_A, _B)),
    "3i": And((_A, _B, _C)),
    "pi": And((_p(_A), _B)),
    "ip": _p(And((_A, _B))),
    "2u": Or((_A, _B)),
    "up": _p(Or((_A, _B))),
    "2in": And((_A, Not(_B))),
    "3in": And((_A, _B, Not(_C))),
    "inp": _p(And((_A, Not(_B)))),
    "pin": And((_p(_A), Not(_B))),
    "pni": And((Not(_p(_A)), _B)),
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
        assert isinstance(shape, And | Or)
        filled = type(shape)(tuple([fill(branch, numbers) for branch in shape.branches]))
    next(numbers)
    return filled
