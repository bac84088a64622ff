"""The part of SPARQL's grammar that can have a query tree. The rest is refused by name."""

import re
from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput

from lact.errors import LactError
from lact.query.errors import error_place, pointing_at, syntax_message
from lact.query.tree import MAX_DEPTH, TOO_DEEP

Node = Tree[Token]

_GRAMMAR = r"""
start: prologue _SELECT _DISTINCT? (VAR | STAR) _WHERE? group [_LIMIT NUMBER]
prologue: (prefix | base)*
prefix: _PREFIX PNAME IRI
base: _BASE IRI

group: "{" _triples? (_element "."? _triples?)* "}"
_triples: triples ("." triples)* "."?
_element: union | minus | filter | values
union: group (_UNION group)*
minus: _MINUS group
filter: _FILTER ("(" either ")" | exists)
values: _VALUES VAR "{" _constant* "}"

triples: _term properties | nested [properties]
properties: property (";" property?)*
property: path _object ("," _object)*
_object: _term | nested
nested: "[" properties "]"
_term: VAR | BLANK | anonymous | _constant
anonymous: "[" "]"
_constant: IRI | PNAME | literal | NUMBER | BOOLEAN
literal: STRING [LANGUAGE | "^^" (IRI | PNAME)]

?path: sequence ("|" sequence)* -> alternatives
?sequence: step ("/" step)*
?step: "^" primary -> inverse
     | primary
?primary: IRI | PNAME | A | "(" path ")"

?either: both ("||" both)*
?both: condition ("&&" condition)*
?condition: "!" condition -> negated
          | "(" either ")"
          | exists
          | _operand COMPARISON _operand -> comparison
          | VAR [NOT] _IN "(" _constant ("," _constant)* ")" -> among
_operand: VAR | _constant
exists: [NOT] _EXISTS group

_SELECT: /select\b/i
_DISTINCT: /(distinct|reduced)\b/i
_WHERE: /where\b/i
_LIMIT: /limit\b/i
_PREFIX: /prefix\b/i
_BASE: /base\b/i
_UNION: /union\b/i
_MINUS: /minus\b/i
_FILTER: /filter\b/i
_VALUES: /values\b/i
_EXISTS: /exists\b/i
_IN: /in\b/i
NOT: /not\b/i
A: /a\b/
BOOLEAN: /(true|false)\b/
STAR: "*"
COMPARISON: /[<>!]?=|[<>]/
VAR: /[?$]\w+/
BLANK.3: /_:\w+(?:[.-]+\w+)*/
PNAME.2: /(?:[^\W\d_][\w-]*(?:\.[\w-]+)*)?:(?:\.*(?:[\w:%-]|\\[^\w\s]))*/
IRI: /<[^<>"{}|^`\x00-\x20]*>/
STRING: LONG_STRING | /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'/
LONG_STRING: /"{3}(?:"{0,2}(?:[^"\\]|\\.))*"{3}|'{3}(?:'{0,2}(?:[^'\\]|\\.))*'{3}/
LANGUAGE: /@[A-Za-z]+(?:-[A-Za-z0-9]+)*/
NUMBER: /[+-]?(?:\d*\.\d+|\d+)(?:[eE][+-]?\d+)?/
%ignore /\s+|#[^\n]*/
"""
_KEYWORDS = (
    "ASK|CONSTRUCT|DESCRIBE|INSERT|DELETE|LOAD|CLEAR|DROP|CREATE|WITH|FROM|OPTIONAL|GRAPH|SERVICE|BIND|"
    r"ORDER\s+BY|GROUP\s+BY|HAVING|OFFSET|UNDEF|VALUES"
)
# What stands where parsing stopped, what stands before that, and the name of the feature.
_UNSUPPORTED = (
    (rf"({_KEYWORDS})\b", "", "{}"),
    (r"SELECT\b", r"\{\s*$", "A subquery"),
    (r"\(\s*(\w+)\s*\(", r"^[^{]*$", "{} in SELECT"),
    (r"\(", r"^[^{]*$", "An expression in SELECT"),
    (r"[?$]\w", r"^[^{]*[?$]\w+\s*$", "Selecting more than one variable"),
    (r"[?$]\w", r"\{[^{]*$", "A variable as a predicate"),
    (r"\(", r"\bVALUES\s*$", "VALUES with several variables"),
    (r"(\w+)\s*\(", r"\bFILTER\b", "The function {}"),
    (r"([-+*/])", r"\bFILTER\s*\([^{}]*$", "Arithmetic"),
    (r"([*+?!])", r"\{", "The path operator {}"),
    (r"\(", r"\{", "A list"),
)
# An attribute may be named like a keyword, as in `load < 5`. An IRI has no space before its closing bracket.
_CONDITION = r'\s*(?:[<>!]?=|>|<(?![^\s<>"]*>))'
_OPENING = re.compile(
    rf"\s*(?:#|(?:PREFIX|BASE|SELECT|{_KEYWORDS})(?!{_CONDITION})(?:\s*[?$*<]|\s+[^\s(]))", re.IGNORECASE
)
_QUOTED = re.compile(r'"(?:[^"\\]|\\.?)*"?')


class Unsupported(LactError):
    def __init__(self, feature: str, cure: str = "") -> None:
        super().__init__(f"{feature} is not supported.{' ' * cure[:1].isalpha()}{cure}")


def is_sparql(text: str) -> bool:
    """Our own syntax has no braces, and a word there is followed by a bracket."""
    return bool(_OPENING.match(text)) or ("{" in text and "{" in _QUOTED.sub("", text))


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def read_syntax(text: str) -> Node:
    try:
        root = _parser().parse(text)
    except UnexpectedInput as error:
        raise _refusal(text, error_place(text, error)) from None
    level = [root]
    for _ in range(2 * MAX_DEPTH):
        if not (level := [child for node in level for child in node.children if isinstance(child, Tree)]):
            return root
    raise LactError(TOO_DEEP)


def _refusal(text: str, place: int) -> LactError:
    before = text[:place]
    for here, earlier, feature in _UNSUPPORTED:
        found = re.match(here, text[place:], re.IGNORECASE)
        if found and re.search(earlier, before if earlier[:1] == "^" else before[-2000:], re.IGNORECASE):
            if feature.endswith("predicate") and _ends_a_triple(before):
                break
            return Unsupported(
                feature.format(*(word.upper() for word in found.groups())), "\n" + pointing_at(text, place)
            )
    return LactError(syntax_message(text, place))


def _ends_a_triple(text: str) -> bool:
    """Then a variable after it lacks only a full stop."""
    parser = _parser().parse_interactive(text)
    parser.exhaust_lexer()
    return "A" not in parser.accepts()
