"""Turtle, N-Triples and RDF/XML."""

import codecs
import math
import re
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.parsers import expat

import numpy as np
from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, parse

from lact.errors import LactError
from lact.graph.dates import parse_date
from lact.graph.edges import Ints, groups_of
from lact.graph.names import PLAIN_IDS, RDFS_LABEL, XSD, quote
from lact.ingest.facts import Facts
from lact.ingest.numbers import parse_number
from lact.ingest.table import Numbering
from lact.store.run import file_digest
from lact.store.streams import open_bytes

FORMATS = {"turtle": RdfFormat.TURTLE, "n-triples": RdfFormat.N_TRIPLES, "rdf/xml": RdfFormat.RDF_XML}

_DATES = {XSD + name for name in ("date", "dateTime", "dateTimeStamp", "gYear", "gYearMonth")}
_WHOLE = "integer nonNegativeInteger positiveInteger nonPositiveInteger negativeInteger long int short byte"
_UNSIGNED = "unsignedLong unsignedInt unsignedShort unsignedByte"
_NUMBERS = {XSD + name for name in f"decimal double float {_WHOLE} {_UNSIGNED}".split()}
# These are facts like any other, and also give a label where `rdfs:label` gives none.
_NAMING = (
    "http://www.w3.org/2004/02/skos/core#prefLabel",
    "http://schema.org/name",
    "https://schema.org/name",
    "http://xmlns.com/foaf/0.1/name",
)
# Relative IRIs are resolved against this, which is then taken off again.
_ROOT, _BASE = "lact://file", "lact://file/~/"
_MAX_ENTITY = 2000
_TERMS = attrgetter("subject", "predicate", "object")


def add_rdf(path: Path, syntax: str, facts: Facts) -> None:
    source, numbering = str(path), Numbering[Any]()
    if syntax == "rdf/xml":
        _check_xml(path)
    with open_bytes(path) as stream:
        if stream.peek(3).startswith(codecs.BOM_UTF8):
            stream.read(3)
        parser = parse(stream, FORMATS[syntax], base_iri=_BASE)
        try:
            rows = numbering(chain.from_iterable(map(_TERMS, parser))).reshape(-1, 3)
        except SyntaxError as error:
            place = f"{source}:{error.lineno}" if error.lineno else source
            raise LactError(f"{place}: this is not valid {syntax}: {error.msg}. Correct it there.") from None
    if not len(rows):
        raise LactError(f"{source} holds no triples.")
    facts.report.read(source, len(rows), syntax)
    facts.notes.prefixes |= {prefix: _id_of(iri) for prefix, iri in parser.prefixes.items()}

    terms = numbering.things
    blanks = (number for number, term in enumerate(terms) if type(term) is BlankNode)
    # The digest sets this file's blank nodes apart from every other's.
    digest = file_digest(path)[:8]
    ids = {number: f"_:{digest}-{place}" for place, number in enumerate(blanks, 1)}
    facts.report.remark(
        "note", len(ids), f"blank nodes of {source} are entities", min(ids.values(), default="")
    )
    ids |= {number: _id_of(term.value) for number, term in enumerate(terms) if type(term) is NamedNode}
    entity = np.full(len(terms), -1, np.int32)
    entity[list(ids)] = facts.entities(ids.values())

    for own in (rows[places] for places in groups_of(rows[:, 1])):
        predicate, (subjects, _, objects) = ids[own[0, 1]], own.T
        if facts.asked(facts.settings.ignore, predicate):
            facts.report.remark("left out", len(own), f"triples of the ignored {quote(predicate)}")
            continue
        linked = entity[objects] >= 0
        facts.link(entity[subjects[linked]], facts.relations([predicate]), entity[objects[linked]])
        literals = [terms[number] for number in objects[~linked].tolist()]
        plain = np.array([type(term) is Literal and term.value != "" for term in literals], bool)
        facts.report.remark("left out", (~plain).sum(), "empty texts or quoted triples", quote(predicate))
        subjects, literals = (
            subjects[~linked][plain],
            [term for term, kept in zip(literals, plain, strict=True) if kept],
        )
        if predicate == RDFS_LABEL or predicate in _NAMING:
            rank = 3 * (1 + _NAMING.index(predicate)) if predicate in _NAMING else 0
            facts.labels += [
                (rank + _language_rank(term.language, facts.settings.language), ids[subject], term.value)
                for subject, term in zip(subjects.tolist(), literals, strict=True)
            ]
        if predicate != RDFS_LABEL and literals:
            _add_literals(entity[subjects], predicate, literals, facts)


def _check_xml(path: Path) -> None:
    """The RDF parser gives no line for broken XML, and expands entities without a limit."""
    parser, sizes = expat.ParserCreate(), dict[str, int]()

    def declared(name: str, _: bool, text: str | None, *rest: Any) -> None:
        sizes[name] = len(text or "") + sum(
            sizes.get(inner, 0) for inner in re.findall(r"&([^;&]+);", text or "")
        )
        if text is None or sizes[name] > _MAX_ENTITY:
            raise LactError(
                f"{path}:{parser.CurrentLineNumber}: an entity may be up to {_MAX_ENTITY} characters."
            )

    parser.EntityDeclHandler = declared
    try:
        with open_bytes(path) as stream:
            parser.ParseFile(stream)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise LactError(f"{path}:{parser.ErrorLineNumber}: this is not valid XML: {error}.") from None


def _id_of(iri: str) -> str:
    if iri.startswith(PLAIN_IDS):
        return unquote(iri.removeprefix(PLAIN_IDS))
    return iri.removeprefix(_BASE).removeprefix(_ROOT) or iri


def _language_rank(tag: str | None, wanted: str) -> int:
    return 1 if tag is None else 0 if f"{tag}-".startswith(f"{wanted.lower()}-") else 2


def _add_literals(subjects: Ints, predicate: str, literals: list[Literal], facts: Facts) -> None:
    as_numbers, as_text = (
        facts.asked(names, predicate) for names in (facts.settings.numbers, facts.settings.links)
    )
    types = [term.datatype.value for term in literals]
    typed = np.array([not as_text and (as_numbers or each in _DATES or each in _NUMBERS) for each in types])
    values = np.full(len(literals), math.nan)
    for place in np.flatnonzero(typed).tolist():
        text = literals[place].value.strip()
        number = parse_number(text)[0] if "," not in text or types[place] not in _NUMBERS else None
        if number is None and types[place] not in _NUMBERS:
            number, other_way = parse_date(text)
            number = number if number == other_way else None
            if number is not None:
                types[place] = XSD + "date"
        values[place] = math.nan if number is None else number
    if not as_text and not _DATES.isdisjoint(types):
        facts.notes.dates.append(predicate)
    valued = ~np.isnan(values)
    for place in np.flatnonzero(typed & ~valued)[:1].tolist():
        what = f"values of {quote(predicate)} that are no finite number or date"
        facts.report.remark("left out", (typed & ~valued).sum(), what, quote(literals[place].value))
    facts.add_values(subjects[valued], facts.attributes([predicate]), values[valued])
    texts = [literals[place] for place in np.flatnonzero(~typed).tolist()]
    tagged = sum(term.language is not None for term in texts)
    facts.report.remark("left out", tagged, f"language tags of {quote(predicate)}, whose texts are kept")
    facts.link(subjects[~typed], facts.relations([predicate]), facts.texts(term.value for term in texts))
