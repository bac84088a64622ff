"""Row numbers that different kinds of thing share: order 1 is not customer 1."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from lact.errors import LactError
from lact.graph.names import folded, quote
from lact.ingest.facts import Facts
from lact.ingest.headings import IDS, LABELS
from lact.ingest.table import Column, Table

_ID_ENDING = re.compile(
    r"(?:^|[^A-Za-z]|(?<=[a-z])(?=[A-Z]))(?i:ids?|key|code|ref|fk|no|nr|uuid)\W*$"
    r"|(?i:(?<![aiou])(?<!val|sol|lip|rap|hum|hyb)(?<!ac|gr|br)(?<!\b[bkm])(?<![_ ][bkm])id)$"
)
_CODE_NAME = re.compile(r"(?:zip|zipcode|postcode|phone|sku|isbn)$")
# Columns that point at another row of their own table.
_OWN_ROWS = {"manager", "supervisor", "boss", "mentor", "reportsto", "parent", "father", "mother", "spouse"}
_OWN_ROWS |= {"friend", "previous", "next", "replyto", "inreplyto", "referrer", "referredby"}


class Reference(NamedTuple):
    table: Table
    column: Column
    kind: str
    guessed: bool  # it may well hold the keys of a table that it is not named after


def is_id_name(name: str) -> bool:
    return bool(_ID_ENDING.search(name) or _CODE_NAME.search(folded(name)))


def points_to_own_rows(kind: str) -> bool:
    return kind in _OWN_ROWS


def kind_named(name: str) -> str:
    """`CustomerID`, `customer_id` and `customers` all give `customer`."""
    word = folded(_ID_ENDING.sub("", name))
    return re.sub(r"(?<=ss)es$|(?<=[sc]h)es$|(?<=x)es$|(?<![su])s$", "", re.sub("ies$|ie$", "y", word))


def given_kind(column: str, facts: Facts) -> str | None:
    for entry in facts.settings.kind:
        name, equals, kind = entry.rpartition("=")
        if not equals or not kind_named(kind):
            raise LactError(f"--kind takes COLUMN=KIND, as in buyer_id=user, and not {quote(entry)}.")
        if folded(name) == folded(column):
            facts.matched.add(entry)
            return kind_named(kind)
    return None


def key_kind(table: Table, key: Column, facts: Facts) -> str:
    """From the key's name, or else from an earlier table with such columns, or else from the file's name."""
    columns = {folded(column.name) for column in table.columns if column is not key}.difference(LABELS)
    kind = given_kind(key.name, facts) or (folded(key.name) not in IDS + LABELS and kind_named(key.name))
    if not kind:
        kind = kind_named(re.sub(r"\d+", "", table.stem)) or "row"
        earlier = facts.base.notes.tables if facts.base else {}
        alike = [
            other for other, theirs in earlier.items() if 2 * len(columns.intersection(theirs)) > len(columns)
        ]
        alike = [other for other in earlier if other in kind] or alike
        if kind not in earlier and len(alike) > 1:
            raise LactError(
                f"{table.source} may hold rows of {' or '.join(alike)}. Pass --kind {key.name}=KIND."
            )
        kind = alike[0] if kind not in earlier and alike else kind
    facts.notes.tables[kind] = sorted(columns.union(facts.notes.tables.get(kind, ())))
    return kind


def spell_numbers(
    references: Sequence[Reference], keys: Sequence[Reference], facts: Facts
) -> dict[str, dict[str, str]]:
    """For each kind, the numbers that are written `kind:number`. A graph's ids never change."""
    stored = {kind: set(numbers) for kind, numbers in facts.notes.kinds.items()}
    incoming: dict[str, set[str]] = defaultdict(set)
    for reference in (*keys, *references):
        incoming[reference.kind].update(filter(str.isdecimal, reference.column.words))
    for table, column, kind, guessed in references:
        for key in keys if guessed and kind not in stored and incoming[kind] else ():
            if key.table is not table and incoming[kind] <= incoming[key.kind]:
                raise LactError(
                    f"{table.source}: the numbers in {quote(column.name)} are also keys of "
                    f"{key.table.source}. If they name its rows, pass --kind {column.name}={key.kind}, "
                    f"and if not, --kind {column.name}={kind}."
                )

    spellings = {}
    existing = facts.base.entities.index if facts.base else {}
    for kind, numbers in incoming.items():
        new = numbers - stored.get(kind, set())
        others = [
            *(v for k, v in incoming.items() if k != kind),
            *(v for k, v in stored.items() if k != kind),
        ]
        shared = set().union(
            *(new & other for other in others), (n for n in new if f"{kind}:{n}" in existing)
        )
        wholly = not stored[kind] if kind in stored else bool(shared)
        spellings[kind] = {number: f"{kind}:{number}" for number in (numbers if wholly else shared)}
        if numbers:
            facts.notes.kinds[kind] = [] if wholly else sorted((stored.get(kind, set()) | new) - shared)
        facts.report.remark(
            "note",
            len(spellings[kind]),
            f"numbers are written {kind}:NUMBER, since other things have the same numbers. "
            "To join two columns, pass --kind COLUMN=KIND",
            min(spellings[kind].values(), default=""),
        )
    return spellings
