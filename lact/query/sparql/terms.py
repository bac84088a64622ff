"""SPARQL's IRIs and literals as a graph's entities and relations."""

import re
from functools import cached_property
from urllib.parse import unquote, urljoin

from lark import Token

from lact.errors import LactError
from lact.graph.graph import Vocabulary
from lact.graph.names import PLAIN_IDS, RDFS_LABEL, XSD, Names, is_iri, quote, short_name
from lact.query.sparql.syntax import Node, Unsupported
from lact.query.tree import Entity, Or, Query, combine

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_WELL_KNOWN = {"rdf": _RDF, "rdfs": RDFS_LABEL.removesuffix("label"), "xsd": XSD}
_ESCAPE = re.compile(r"\\(?:u([0-9A-Fa-f]{4})|U(000[0-9A-Fa-f]{5}|0010[0-9A-Fa-f]{4})|(.))", re.DOTALL)
_ESCAPED = dict(zip("tbnrf\"'\\", "\t\b\n\r\f\"'\\", strict=True))


class Terms:
    def __init__(self, prologue: Node, names: Vocabulary) -> None:
        self._names, self._base = names, ""
        self._prefixes = _WELL_KNOWN | dict(names.prefixes)
        for declaration in prologue.iter_subtrees_topdown():
            match declaration.children:
                case [Token() as base]:
                    self._base = self.iri(base)
                case [Token() as prefix, Token() as iri]:
                    self._prefixes[prefix.removesuffix(":")] = self.iri(iri)

    def iri(self, token: Token) -> str:
        """A name whose prefix nobody declared stands for itself, and `:name` for `name`."""
        if token.type == "A":
            return _RDF + "type"
        if token.type == "IRI":
            iri = _unescaped(token[1:-1])
            try:
                return (
                    urljoin(self._base, iri) + "#" * iri.endswith("#")
                    if self._base and ":" not in iri
                    else iri
                )
            except ValueError as error:
                raise LactError(f"{token} is not an IRI: {error}.") from None
        prefix, _, local = token.partition(":")
        return self._prefixes.get(prefix, prefix and f"{prefix}:") + local.replace("\\", "")

    def entity(self, term: Node | Token, *, subject: bool = False) -> Entity:
        """A string is a text value or, where the graph has none such, an entity's id or label."""
        entities = self._names.entities
        if isinstance(term, Token) and term.type in ("IRI", "PNAME"):
            return Entity(entities.resolve(self._name_in(entities, self.iri(term))))
        text = self.text(term)
        twin = None if subject else entities.text_twin(text)
        return Entity(entities.resolve(text) if twin is None else twin)

    def relation(self, token: Token) -> int:
        relations = self._names.relations
        iri = self.iri(token)
        if iri == RDFS_LABEL:
            raise Unsupported(
                "rdfs:label in a path, or with a variable,", "Each answer comes with its label."
            )
        return relations.resolve(self._name_in(relations, iri))

    def attribute(self, token: Token) -> int | None:
        attributes = self._names.attributes
        name = self._name_in(attributes, self.iri(token))
        return attributes.resolve(name) if attributes.matches(name) else None

    def is_relation(self, token: Token) -> bool:
        return bool(self._names.relations.matches(self._name_in(self._names.relations, self.iri(token))))

    def is_label(self, path: Node | Token) -> bool:
        return isinstance(path, Token) and self.iri(path) == RDFS_LABEL

    def labelled(self, term: Node | Token) -> Query:
        entities, label = self._names.entities, self.text(term)
        numbers = entities.labelled(label) or [entities.resolve(label)]
        return combine(Or, map(Entity, numbers))

    def text(self, term: Node | Token) -> str:
        """A language tag makes no difference, since importing drops it."""
        if isinstance(term, Token):
            return str(term)
        string = str(term.children[0])
        quotes = 3 if string[:3] in ('"""', "'''") and len(string) > 5 else 1
        return _unescaped(string[quotes:-quotes])

    def is_number(self, term: Node | Token) -> bool:
        """Or a date."""
        if isinstance(term, Token):
            return term.type == "NUMBER"
        datatype = term.children[1]
        if not isinstance(datatype, Token) or datatype.type == "LANGUAGE":
            return False
        return self.iri(datatype) not in (XSD + "string", XSD + "boolean")

    def _name_in(self, names: Names, iri: str) -> str:
        if iri in names.index:
            return iri
        if is_iri(iri) and not iri.startswith(PLAIN_IDS):
            # A graph from tables has no namespace to get wrong.
            return iri if self._has_iris else short_name(iri)
        return unquote(iri.removeprefix(PLAIN_IDS))

    @cached_property
    def _has_iris(self) -> bool:
        return any(map(is_iri, self._names.relations.ids))


def _unescaped(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        if match[3] and match[3] not in _ESCAPED:
            raise LactError(f"{quote(text[:80])} has the unknown escape {match[0]}.")
        return _ESCAPED[match[3]] if match[3] else chr(int(match[1] or match[2], 16))

    return _ESCAPE.sub(character, text)
