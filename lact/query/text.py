"""The query text: `currency(borders("France") or borders("Spain")) and not ^r("x")`."""

import json
import re
from functools import lru_cache
from typing import cast

from lark import Lark, Token, Transformer, UnexpectedInput

from lact.errors import LactError
from lact.graph.edges import directed
from lact.graph.graph import Graph, Vocabulary
from lact.graph.names import Names, quote
from lact.query.tree import And, Entity, Not, Or, Project, Query, check_size, combine

MAX_LENGTH = 100_000

_GRAMMAR = r"""
?start: union
?union: intersection ("or" intersection)*
?intersection: term ("and" term)*
?term: "not" term                              -> negation
     | [INVERSE] (WORD | STRING) "(" union ")" -> projection
     | STRING                                  -> entity
     | "(" union ")"
INVERSE: "^"
WORD: /\w[\w.:\/-]*/
STRING: /"(?:[^"\\]|\\.)*"/
%ignore /\s+/
"""
_BARE_WORD = re.compile(r"(?!(?:and|or|not)\Z)[A-Za-z_][A-Za-z0-9_]*")


class _Builder(Transformer[Token, Query]):
    """Runs inside the parser's loop, so deep nesting uses no stack."""

    def __init__(self, entities: Names, relations: Names) -> None:
        self._entities = entities
        self._relations = relations

    def entity(self, parts: list[Token]) -> Query:
        return Entity(self._entities.resolve(_name(parts[0])))

    def projection(self, parts: tuple[Token | None, Token, Query]) -> Query:
        inverse, name, source = parts
        return Project(directed(self._relations.resolve(_name(name)), inverse=inverse is not None), source)

    def negation(self, parts: list[Query]) -> Query:
        return Not(parts[0])

    def intersection(self, parts: list[Query]) -> Query:
        return combine(And, parts)

    def union(self, parts: list[Query]) -> Query:
        return combine(Or, parts)


def _name(token: Token) -> str:
    if token.type == "WORD":
        return str(token)
    try:
        return str(json.loads(token, strict=False))
    except json.JSONDecodeError as error:
        raise LactError(f"{token} is not a JSON string: {error.msg}.") from None


@lru_cache(maxsize=4)
def _parser(entities: Names, relations: Names) -> Lark:
    # The basic lexer reads `android` as one word, not as `and` and a relation.
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Builder(entities, relations))


def parse_query(text: str, graph: Graph | Vocabulary) -> Query:
    if len(text) > MAX_LENGTH:
        raise LactError(f"The query is longer than {MAX_LENGTH} characters.")
    try:
        return check_size(cast(Query, _parser(graph.entities, graph.relations).parse(text)))
    except UnexpectedInput as error:
        raise LactError(_syntax_message(text, error)) from None


def _syntax_message(text: str, error: UnexpectedInput) -> str:
    ended = getattr(getattr(error, "token", None), "type", None) == "$END"
    place = len(text) if ended else error.pos_in_stream or 0
    start = max(0, place - 60)
    excerpt = re.sub(r"\s", " ", text[start : place + 30])
    problem = "The query ends too soon" if ended else f"Syntax error at character {place + 1} of the query"
    return (
        f"{problem}:\n  {excerpt}\n  {' ' * (place - start)}^\n"
        'Entities go in double quotes, as in: borders("Germany") and not ^currency("Euro")'
    )


def write_query(query: Query, graph: Graph | Vocabulary) -> str:
    """The text of a query, written with ids."""
    if isinstance(query, Entity):
        return quote(graph.entities.ids[query.number])
    if isinstance(query, Project):
        relation, inverse = divmod(query.relation, 2)
        id_ = graph.relations.ids[relation]
        name = id_ if _BARE_WORD.fullmatch(id_) else quote(id_)
        return f"{'^' * inverse}{name}({write_query(query.source, graph)})"
    if isinstance(query, Not):
        return f"not {_operand(query.branch, graph)}"
    word = " and " if isinstance(query, And) else " or "
    return word.join([_operand(branch, graph) for branch in query.branches])


def _operand(query: Query, graph: Graph | Vocabulary) -> str:
    text = write_query(query, graph)
    return f"({text})" if isinstance(query, And | Or) else text
