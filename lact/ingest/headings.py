"""The usual names of columns, folded, with the likeliest first."""

from collections.abc import Iterable

from lact.graph.names import folded
from lact.ingest.settings import ImportSettings


def _spellings(*names: str) -> tuple[str, ...]:
    return tuple(name + ending for ending in ("", "id", "entity", "node", "name") for name in names)


HEADS = (
    *_spellings("head", "subject", "source", "src", "from", "start"),
    "subj",
    "node1",
    "entity1",
    "h",
    "s",
)
TAILS = (*_spellings("tail", "object", "target", "dst", "to", "end"), "obj", "node2", "entity2", "t", "o")
RELATIONS = (
    *_spellings("relation", "predicate", "relationship", "rel"),
    *("relationtype", "relationshiptype", "edgetype", "type", "edge", "property", "pred", "label", "r", "p"),
)
IDS = ("id", "entity", "entityid", "node", "nodeid", "iri", "uri")
LABELS = ("label", "name", "rdfslabel")
ATTRIBUTES = ("attribute", "attr", "property", "variable")
VALUES = ("value", "val")
# The columns that `lact export` writes.
EXPORTED = ("head", "relation", "tail", "probability", "head_label", "tail_label")


def is_header(cells: Iterable[str], settings: ImportSettings) -> bool:
    """One usual name is not enough, since `a, type, b` is a triple."""
    names = set(map(folded, cells))
    given = (*settings.key, settings.head, settings.relation, settings.tail)
    if names & {folded(name) for name in given if name and not name.isdecimal()}:
        return True
    if names >= {"h", "r", "t"} or names >= {"s", "p", "o"}:
        return True
    words = {name for name in names if len(name) > 1}
    roles = ((HEADS, RELATIONS, TAILS), (IDS + HEADS + RELATIONS[:2], LABELS + VALUES, ATTRIBUTES))
    return bool(words.intersection(IDS[:3])) or any(
        len(words.intersection(name for role in layout for name in role)) > 1 for layout in roles
    )
