"""What the sources of one import say, before repeats and conflicts are settled."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lact.graph.edges import Ints
from lact.graph.graph import VALUE, Graph, Notes
from lact.graph.names import folded, local_name, quote
from lact.ingest.numbers import Measures, settle
from lact.ingest.report import Report
from lact.ingest.settings import ImportSettings
from lact.ingest.table import Numbering, Table


class Text(NamedTuple):
    """A text value, which becomes an entity."""

    text: str


@dataclass
class Facts:
    settings: ImportSettings
    base: Graph | None = None  # the graph that they are added to
    notes: Notes = field(default_factory=Notes)
    report: Report = field(default_factory=Report)
    entities: Numbering[str | Text] = field(default_factory=Numbering)
    relations: Numbering[str] = field(default_factory=Numbering)
    attributes: Numbering[str] = field(default_factory=Numbering)
    triples: list[Ints] = field(default_factory=list)
    values: list[NDArray[Any]] = field(default_factory=list)
    labels: list[tuple[int, str, str]] = field(default_factory=list)  # rank (the least wins), id, label
    matched: set[str] = field(default_factory=set)  # the names in `settings` that some source has

    def asked(self, names: Iterable[str], column: str) -> bool:
        """Whether an option names this column or predicate."""
        found = {name for name in names if folded(name) in (folded(column), folded(local_name(column)))}
        self.matched |= found
        return bool(found)

    def is_numeric(self, name: str) -> bool:
        """Whether an option or the graph so far says that it is an attribute."""
        base = self.base
        had = bool(base and name in base.attributes.index and name not in base.relations.index)
        return self.asked(self.settings.numbers, name) or (had and not self.asked(self.settings.links, name))

    def texts(self, words: Iterable[str]) -> Ints:
        return self.entities(map(Text, words))

    def link(self, heads: Ints, relations: Ints, tails: Ints) -> None:
        self.triples.append(np.column_stack([heads, np.broadcast_to(relations, len(heads)), tails]))

    def add_values(self, entities: Ints, attributes: Ints, values: NDArray[np.float64]) -> None:
        rows = np.empty(len(values), VALUE)
        rows["entity"], rows["attribute"], rows["value"] = entities, attributes, values + 0.0
        self.values.append(rows)

    def add_measures(self, table: Table, columns: Sequence[tuple[Ints, Measures]]) -> None:
        """Each column comes with the entity of each of its cells, and has its attribute's name."""
        peers = [measures for _, measures in columns]
        for entities, measures in columns:
            column = measures.column
            values, kept = settle(table, measures, peers, self.settings), ~measures.missing[column.codes]
            if not kept.all():
                first = int(np.argmin(kept))
                example = f"{quote(column.words[column.codes[first]])} at {table.place(column.rows[first])}"
                self.report.remark(
                    "left out", int((~kept).sum()), f"cells of {quote(column.name)} without a value", example
                )
            self.add_values(entities[kept], self.attributes([column.name]), values[column.codes[kept]])
            if measures.is_date:
                self.notes.dates.append(column.name)
