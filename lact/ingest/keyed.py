"""Ordinary tables: a row for each thing, and a column for each relation or attribute."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lact.graph.names import folded, quote
from lact.ingest.facts import Facts, Text
from lact.ingest.headings import LABELS
from lact.ingest.kinds import (
    Reference,
    given_kind,
    is_id_name,
    key_kind,
    kind_named,
    points_to_own_rows,
    spell_numbers,
)
from lact.ingest.numbers import Measures, measure
from lact.ingest.table import Column, Table

_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?", re.IGNORECASE)
# pandas writes a column of whole numbers so if it has a gap.
_WHOLE_FLOAT = re.compile(r"\d+\.0")


def find_key(table: Table, facts: Facts) -> Column | None:
    """Of the columns that --key names: the table's namesake, or else the first whose cells are distinct."""
    named = [
        column for column in table.columns if table.named and facts.asked(facts.settings.key, column.name)
    ]
    return min(
        named,
        key=lambda column: (not _is_namesake(column, table), len(column.words) < len(column.codes)),
        default=None,
    )


def add_keyed(tables: Sequence[tuple[Table, Column]], facts: Facts) -> None:
    """The tables go together, since one's columns may hold another's keys."""
    homes = {kind_named(table.stem) for table, _ in tables} | facts.notes.tables.keys()
    keys = [_key_of(table, _own_key(table, key, homes), facts) for table, key in tables]
    plans = [_Plan(key, keys, facts) for key in keys]
    spellings = spell_numbers([reference for plan in plans for reference in plan.links], keys, facts)
    for plan in plans:
        plan.add(spellings)


def _is_namesake(column: Column, table: Table) -> bool:
    return is_id_name(column.name) and kind_named(column.name) in (kind_named(table.stem), "")


def _own_key(table: Table, key: Column, homes: set[str]) -> Column:
    """`--key customer_id` is meant for the customers, and not for orders that have an id of their own."""
    if _is_namesake(key, table) or kind_named(key.name) not in homes:
        return key
    return next((column for column in table.columns if _is_namesake(column, table)), key)


def _key_of(table: Table, key: Column, facts: Facts) -> Reference:
    last, place = table.filled_rows()[-1], table.columns.index(key)
    # A firm may be called Total, but then its row has other text too.
    texts = [text for column in table.columns if re.search(r"[^\W\d_]", text := column.text_at(last))]
    if len(key.rows) > 1 and len(texts) == 1 and _TOTAL.fullmatch(texts[0]):
        facts.report.remark("left out", 1, "row of totals", table.place(last))
        table = table.without_rows([last])
    key = table.columns[place]
    table = replace(table, columns=table.columns[:place] + table.columns[place + 1 :] + [key])
    kind = key_kind(table, key, facts)
    return Reference(table, _whole(key), kind, False)


def _whole(column: Column) -> Column:
    return (
        column.reworded(lambda word: word[:-2]) if all(map(_WHOLE_FLOAT.fullmatch, column.words)) else column
    )


class _Plan:
    """What each column of one table is. The key stands last."""

    def __init__(self, key: Reference, keys: Sequence[Reference], facts: Facts) -> None:
        self._keys = keys
        self._key, self._facts, self._table = key, facts, key.table
        self.links: list[Reference] = []
        self._measures: list[Measures] = []
        self._label: Column | None = None
        self._roles = {key.column.name: "key"}
        known = [*facts.base.relations.ids, *facts.base.attributes.ids] if facts.base else []
        spelled = {folded(name): name for name in known}
        for column in self._table.columns[:-1]:
            name = column.name if column.name in known else spelled.get(folded(column.name), column.name)
            self._roles[name or "(no name)"] = self._assign(replace(column, name=name))

    def _assign(self, column: Column) -> str:
        facts, settings, name = self._facts, self._facts.settings, column.name
        numbers, links, given = (
            facts.asked(settings.numbers, name),
            facts.asked(settings.links, name),
            given_kind(name, facts),
        )
        if not name or facts.asked(settings.ignore, name):
            why = f"the ignored {quote(name)}" if name else "a column without a name"
            facts.report.remark("left out", len(column.rows), f"cells of {why} in {self._table.source}")
            return "left out"
        if not len(column.rows):
            return "empty"
        if facts.base and not (numbers or links):
            links = name in facts.base.relations.index
            numbers = not links and name in facts.base.attributes.index
        if (
            folded(name) in LABELS
            and not (numbers or links)
            and self._table.find(LABELS) is self._table.find([name])
        ):
            self._label = column
            return "label"
        own, whole, kinds = kind_named(name), _whole(column), facts.notes.tables
        to_own = points_to_own_rows(own)
        # `users` may count them, but `user` names one if it holds their keys.
        targets = (
            [self._key] if to_own else [key for key in self._keys if key.kind == own and key is not self._key]
        )
        holds_keys = folded(name) == own and any(
            set(key.column.words).issuperset(whole.words) for key in targets
        )
        links = links or bool(given) or is_id_name(name) or holds_keys
        if numbers or not links:
            measures = measure(self._table, column, required=numbers)
            if measures:
                self._measures.append(measures)
                return "date" if measures.is_date else "number"
        named = max((kind for kind in kinds if own.endswith(kind)), key=len, default=None) if links else None
        kind = given or named or (self._key.kind if to_own else own or folded(name))
        guessed = links and not (given or named or to_own or _is_code(name))
        self.links.append(Reference(self._table, whole, kind, guessed))
        return "relation"

    def add(self, spellings: dict[str, dict[str, str]]) -> None:
        facts, table, key = self._facts, self._table, self._key.column
        rows, spelling = table.filled_rows(), spellings[self._key.kind]
        ids = [spelling.get(word, word) for word in key.words]
        codes = table.by_row(key, rows)
        facts.report.read(table.source, len(rows), "table", self._roles)
        repeated = np.flatnonzero(np.bincount(codes) > 1)
        example = quote(key.words[repeated[0]]) if len(repeated) else ""
        facts.report.remark(
            "merged", len(rows) - len(ids), f"rows of {table.source} that repeat a key", example
        )
        entities = facts.entities(ids)

        for _, column, kind, _ in self.links:
            spelling = spellings[kind]
            tails = facts.entities(spelling.get(word) or Text(word) for word in column.words)
            facts.link(
                entities[table.by_row(key, column.rows)], facts.relations([column.name]), tails[column.codes]
            )
        facts.add_measures(
            table, [(entities[table.by_row(key, each.column.rows)], each) for each in self._measures]
        )
        if label := self._label:
            pairs = zip(table.by_row(key, label.rows).tolist(), label.codes.tolist(), strict=True)
            facts.labels += [(0, ids[thing], label.words[text]) for thing, text in pairs]


def _is_code(name: str) -> bool:
    return folded(name).endswith(("code", "zip", "phone"))
