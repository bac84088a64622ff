"""The query text: `currency(borders("France") or borders("Spain")) and not ^r("x")`."""

import json
import math
import re
import sys
from functools import lru_cache
from typing import cast

from lark import Lark, Token, Transformer, UnexpectedInput

from lact.errors import LactError
from lact.graph.dates import date_text, parse_date
from lact.graph.edges import directed
from lact.graph.graph import Graph, Vocabulary
from lact.graph.names import Names, quote
from lact.query.conditions import comparison
from lact.query.errors import error_place, syntax_message
from lact.query.sparql.convert import parse_sparql
from lact.query.sparql.syntax import is_sparql
from lact.query.tree import ANYTHING, And, Compare, Entity, Not, Or, Project, Query, check_size, combine

MAX_LENGTH = 100_000

_GRAMMAR = r"""
?start: union
?union: intersection ("or" intersection)*
?intersection: term ("and" term)*
?term: "not" term                              -> negation
     | [INVERSE] (WORD | STRING) "(" union ")" -> projection
     | (WORD | STRING) CONDITION               -> condition
     | STRING                                  -> entity
     | "*"                                     -> anything
     | "(" union ")"
INVERSE: "^"
CONDITION: /(?:[<>!=]?=|[<>])\s*(?:"[^"]*"|[^\s()]+)/
WORD: /\w[\w.:\/-]*/
STRING: /"(?:[^"\\]|\\.)*"/
%ignore /\s+/
"""
_BARE_WORD = re.compile(r"(?!(?:and|or|not)\Z)[A-Za-z_][A-Za-z0-9_]*")


class _Builder(Transformer[Token, Query]):
    """Runs inside the parser's loop, so deep nesting uses no stack."""

    def __init__(self, entities: Names, relations: Names, attributes: Names) -> None:
        self._entities, self._relations, self._attributes = entities, relations, attributes

    def condition(self, parts: list[Token]) -> Query:
        name, value = _name(parts[0]), parts[1].lstrip("<>!=")
        if self._relations.matches(name) and not self._attributes.matches(name):
            raise LactError(
                f'{quote(name)} is a relation, which has no numbers. Write ^{write_word(name)}("...").'
            )
        operator = parts[1].removesuffix(value).replace("==", "=")
        if operator not in ("<", "<=", "=", "!=", ">=", ">"):
            raise LactError(f"{operator} is no comparison. Use <, <=, =, !=, >= or >.")
        return comparison(self._attributes.resolve(name), operator, value.strip().strip('"'))

    def entity(self, parts: list[Token]) -> Query:
        """A name that is both an entity's and a text value stands for the two."""
        name = _name(parts[0])
        number, twin = self._entities.resolve(name), self._entities.text_twin(name)
        if twin is None or twin == number or name in self._entities.index:
            return Entity(number)
        return Or((Entity(number), Entity(twin)))

    def anything(self, parts: list[Token]) -> Query:
        return ANYTHING

    def projection(self, parts: tuple[Token | None, Token, Query]) -> Query:
        inverse, name, source = parts
        if self._attributes.matches(_name(name)) and not self._relations.matches(_name(name)):
            raise LactError(f"{name} is a numeric attribute. Compare it, as in: {name} > 10")
        match source:
            # A text value is the head of nothing.
            case Or((Entity() as entity, Entity(text))) if not inverse and self._is_twin(text):
                source = entity
        return Project(directed(self._relations.resolve(_name(name)), inverse=inverse is not None), source)

    def _is_twin(self, number: int) -> bool:
        return self._entities.text_twin(self._entities.labels[number]) == number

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
def _parser(entities: Names, relations: Names, attributes: Names) -> Lark:
    # The basic lexer reads `android` as one word, not as `and` and a relation.
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Builder(entities, relations, attributes))


def parse_query(text: str, graph: Graph | Vocabulary) -> Query:
    return parse_limited(text, graph)[0]


def parse_limited(text: str, graph: Graph | Vocabulary) -> tuple[Query, int | None]:
    """A query in our syntax or in SPARQL, and the most answers that it asks for."""
    if len(text) > MAX_LENGTH:
        raise LactError(f"The query is longer than {MAX_LENGTH} characters.")
    if is_sparql(text):
        return parse_sparql(text, graph.vocabulary if isinstance(graph, Graph) else graph)
    try:
        return check_size(
            cast(Query, _parser(graph.entities, graph.relations, graph.attributes).parse(text))
        ), None
    except UnexpectedInput as error:
        raise LactError(
            f"{syntax_message(text, error_place(text, error))}\n"
            'Entities go in double quotes, as in: borders("Germany") and not ^currency("Euro")'
        ) from None


def write_query(query: Query, graph: Graph | Vocabulary, *, readable: bool = False) -> str:
    """The text of a query, written with ids, or with labels and local names where those are unique."""
    entities, relations = graph.entities, graph.relations

    def write(node: Query) -> str:
        if isinstance(node, Entity):
            return quote(entities.handle(node.number) if readable else entities.ids[node.number])
        if isinstance(node, Project):
            relation, inverse = divmod(node.relation, 2)
            name = relations.short(relation) if readable else relations.ids[relation]
            return f"{'^' * inverse}{write_word(name)}({write(node.source)})"
        if isinstance(node, Compare):
            return " and ".join(
                _bounds(node, graph.vocabulary if isinstance(graph, Graph) else graph, readable)
            )
        if isinstance(node, Not):
            return f"not {operand(node.branch)}"
        return (" and " if isinstance(node, And) else " or ").join(map(operand, node.branches)) or "*"

    def operand(node: Query) -> str:
        bare = isinstance(node, Entity | Project | Not) or node == ANYTHING
        return (
            write(node)
            if bare or (isinstance(node, Compare) and " and " not in write(node))
            else f"({write(node)})"
        )

    return write(query)


def _bounds(condition: Compare, names: Vocabulary, readable: bool) -> list[str]:
    """A strict bound is stored as the next number, so the shorter of the two ways to write it is chosen."""
    attributes, (low, high) = names.attributes, (condition.low, condition.high)
    name = write_word(
        attributes.short(condition.attribute) if readable else attributes.ids[condition.attribute]
    )
    is_date = attributes.ids[condition.attribute] in names.dates

    def text(value: float) -> str:
        if is_date and parse_date(date_text(value))[0] == value and value % 1:
            return quote(date_text(value))
        return repr(value).removesuffix(".0")

    if low == high:
        return [f"{name} = {text(low)}"]
    return [
        min(f"{name} {sign}= {text(bound)}", f"{name} {sign} {text(math.nextafter(bound, outward))}", key=len)
        for sign, bound, outward in ((">", low, -math.inf), ("<", high, math.inf))
        if math.isfinite(bound)
    ] or [f"{name} >= {-sys.float_info.max}"]


def write_word(name: str) -> str:
    return name if _BARE_WORD.fullmatch(name) else quote(name)
