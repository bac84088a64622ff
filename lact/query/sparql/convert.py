"""SPARQL's groups as constraints, with the scope that the standard gives each variable."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from lark import Token, Tree

from lact.errors import LactError
from lact.graph.edges import directed
from lact.graph.graph import Vocabulary
from lact.query.conditions import comparison
from lact.query.sparql.joins import Among, Constraint, Path, Union, solve, variables_of
from lact.query.sparql.syntax import Node, Unsupported, read_syntax
from lact.query.sparql.terms import Terms
from lact.query.tree import (
    ANYTHING,
    And,
    Compare,
    Not,
    Or,
    Project,
    Query,
    check_size,
    children,
    combine,
    map_children,
    post_order,
)

# The variables that an enclosing EXISTS fixes.
Fixed = frozenset[str]

# The attribute of a FILTER's comparison, until a triple pattern names it.
_UNBOUND = -1
_MIRRORED = {"<": ">", "<=": ">=", ">=": "<=", ">": "<"}


def parse_sparql(text: str, names: Vocabulary) -> tuple[Query, int | None]:
    """The query and its LIMIT."""
    parts: list[Any] = read_syntax(text).children
    prologue, selected, group, limit = parts
    if limit is not None and not (limit.isdecimal() and len(limit) < 19):
        raise LactError(f"LIMIT takes a whole number, and not {limit[:30]}.")
    constraints = _Groups(Terms(prologue, names)).constraints(group, frozenset())
    roots = (
        [name for name in variables_of(constraints) if name[0] == "?"]
        if selected == "*"
        else [_variable(selected)]
    )
    if len(roots) != 1:
        raise Unsupported("Selecting more than one variable, or none,")
    query = check_size(solve(constraints, str(roots[0])))
    if any(isinstance(node, Compare) and node.attribute == _UNBOUND for node in post_order(query)):
        raise Unsupported("Comparing a variable that is not the value of a numeric attribute")
    return query, limit and int(limit)


def _variable(term: Any) -> str | None:
    if isinstance(term, Token) and term.type in ("VAR", "BLANK"):
        return "?" + term[1:] if term.type == "VAR" else str(term)
    return None


def _outer_parts(query: Query) -> Iterator[Query]:
    """What its set operations join."""
    if isinstance(query, And | Or | Not):
        for child in children(query):
            yield from _outer_parts(child)
    else:
        yield query


def _bound(query: Query, attribute: int) -> Query:
    if isinstance(query, Compare):
        return replace(query, attribute=attribute)
    return map_children(query, lambda child: _bound(child, attribute))


def _only(variables: set[str], what: str) -> str:
    if not variables:
        raise Unsupported(
            f"{what} that shares no variable with its group", "It would not bear on the answers one by one."
        )
    if len(variables) > 1:
        raise Unsupported(f"{what} on {' and '.join(sorted(variables))} together", "That makes a cycle.")
    return next(iter(variables))


class _Groups:
    def __init__(self, terms: Terms) -> None:
        self._terms, self._fresh = terms, count(1)

    def constraints(self, group: Any, fixed: Fixed) -> list[Constraint]:
        """MINUS bears on what stands before it, and FILTER on its whole group."""
        found: list[Constraint] = []
        bound: set[str] = set()
        stated: set[Any] = set()
        for element in group.children:
            if element.data != "filter":
                added = list(self._element(element, bound, fixed, stated))
                found += added
                bound.update(variables_of(added))
        for element in group.children:
            for condition in self._conjuncts(element.children[0]) if element.data == "filter" else ():
                mentioned = set(filter(None, map(_variable, condition.scan_values(bool))))
                variable = _only(mentioned & (bound | fixed), "A FILTER")
                if variable not in bound:
                    raise Unsupported(f"A FILTER on {variable} in a group that does not bind it")
                found.append(Among(variable, self._condition(condition, variable, fixed)))
        return found

    def _element(self, element: Any, bound: set[str], fixed: Fixed, stated: set[Any]) -> Iterator[Constraint]:
        if element.data == "triples":
            subject, *properties = element.children
            for triple in self._triples(subject, properties[0] if properties else None):
                # The same pattern twice is no cycle.
                if triple not in stated:
                    stated.add(triple)
                    yield self._pattern(*triple)
        elif element.data == "union":
            branches = [self.constraints(branch, fixed) for branch in element.children]
            every = variables_of([constraint for branch in branches for constraint in branch])
            if not every:
                raise Unsupported("An empty group")
            yield from branches[0] if len(branches) == 1 else [Union(branches, every)]
        elif element.data == "values":
            variable, *members = element.children
            yield Among(str(_variable(variable)), self._one_of(members))
        elif fixed:
            raise Unsupported("MINUS inside EXISTS", "Write it as FILTER NOT EXISTS.")
        else:
            inner = self.constraints(element.children[0], fixed)
            variable = _only(bound.intersection(variables_of(inner)), "A MINUS")
            yield Among(variable, Not(solve(inner, variable)))

    def _triples(self, subject: Any, properties: Any) -> Iterator[tuple[Any, Any, Any]]:
        node, inner = self._unfolded(subject)
        yield from inner
        for each in properties.children if properties else ():
            path, *objects = each.children
            for term in objects:
                object_, inner = self._unfolded(term)
                yield node, path, object_
                yield from inner

    def _unfolded(self, term: Any) -> tuple[Any, list[tuple[Any, Any, Any]]]:
        """Square brackets stand for a new variable."""
        if not (isinstance(term, Tree) and term.data in ("nested", "anonymous")):
            return term, []
        blank = Token("BLANK", f"[{next(self._fresh)}]")
        return blank, list(self._triples(blank, term.children[0])) if term.children else []

    def _pattern(self, subject: Any, path: Any, object_: Any) -> Constraint:
        head, tail, terms = _variable(subject), _variable(object_), self._terms
        if head and tail:
            return Path(head, tail, partial(self._follow, path))
        if head:
            if len(path.children) == 1 and terms.is_label(path.children[0]):
                return Among(head, terms.labelled(object_))
            numeric = terms.is_number(object_) and any(
                terms.attribute(token) is not None for token in path.scan_values(bool)
            )
            end = comparison(_UNBOUND, "=", terms.text(object_)) if numeric else terms.entity(object_)
            return Among(head, self._follow(path, end, True))
        if tail:
            return Among(tail, self._follow(path, terms.entity(subject, subject=True), False))
        raise Unsupported("A triple pattern without a variable")

    def _follow(self, path: Any, source: Query, backwards: bool) -> Query:
        if isinstance(path, Token):
            return self._step(path, source, backwards)
        if path.data == "alternatives":
            return combine(Or, [self._follow(each, source, backwards) for each in path.children])
        for step in reversed(path.children) if backwards else path.children:
            source = self._follow(step, source, backwards != (path.data == "inverse"))
        return source

    def _step(self, predicate: Token, source: Query, backwards: bool) -> Query:
        """A predicate may have numbers as some of its objects, and entities as others."""
        attribute = self._terms.attribute(predicate)
        parts = [] if attribute is None else _outer_parts(check_size(source))
        numeric = [isinstance(part, Compare) and part.attribute == _UNBOUND for part in parts]
        ways: list[Query] = []
        if attribute is not None and backwards and all(numeric):
            ways.append(combine(And, [Compare(attribute), _bound(source, attribute)]))
        elif attribute is not None and (
            not backwards or any(numeric) or not self._terms.is_relation(predicate)
        ):
            raise Unsupported(
                f"Selecting or joining on the values of {predicate}",
                "A FILTER can compare them with numbers or dates.",
            )
        if attribute is None or (self._terms.is_relation(predicate) and not any(numeric)):
            ways.append(Project(directed(self._terms.relation(predicate), inverse=backwards), source))
        return combine(Or, ways)

    def _conjuncts(self, condition: Any) -> list[Node]:
        return (
            [c for each in condition.children for c in self._conjuncts(each)]
            if condition.data == "both"
            else [condition]
        )

    def _condition(self, condition: Any, variable: str, fixed: Fixed) -> Query:
        kind, parts = condition.data, condition.children
        if kind in ("either", "both"):
            return combine(
                Or if kind == "either" else And, [self._condition(each, variable, fixed) for each in parts]
            )
        if kind == "negated":
            return Not(self._condition(parts[0], variable, fixed))
        if kind == "exists":
            negated, members = parts[0], solve(self.constraints(parts[1], fixed | {variable}), variable)
        else:
            left, operator, *right = parts
            terms = [left, *right]
            if [name for name in map(_variable, terms) if name] != [variable]:
                raise Unsupported(f"A comparison that is not between {variable} and a name")
            constants = [term for term in terms if not _variable(term)]
            if operator in _MIRRORED or all(map(self._terms.is_number, constants)):
                sign = str(operator) if kind == "comparison" else "="
                sign = sign if _variable(left) else _MIRRORED.get(sign, sign)
                meets = combine(
                    Or, [comparison(_UNBOUND, sign, self._terms.text(term)) for term in constants]
                )
                return Not(meets) if kind == "among" and operator else meets
            negated, members = operator not in ("=", None), self._one_of(constants)
        return Not(members) if negated else members

    def _one_of(self, terms: list[Any]) -> Query:
        return combine(Or, map(self._terms.entity, terms)) if terms else Not(ANYTHING)
