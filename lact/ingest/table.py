"""A table of text, whatever format it came from. Each distinct text is kept once."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from numpy.typing import NDArray

from lact.errors import LactError
from lact.graph.edges import Ints
from lact.graph.names import folded, quote

MAX_COLUMNS = 10_000
# Besides white space: what fixed-width exports, joined files and web pages leave around a text.
_PADDING = "\0\ufeff\u200b"


class Numbering[Thing: Hashable]:
    """Numbers things by first appearance."""

    def __init__(self) -> None:
        self.index = defaultdict[Thing, int](count().__next__)

    def __call__(self, things: Iterable[Thing]) -> Ints:
        return np.fromiter(map(self.index.__getitem__, things), np.int32)

    @property
    def things(self) -> list[Thing]:
        return list(self.index)


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip().strip(_PADDING).strip().replace("\xa0", " "))


@dataclass(frozen=True, eq=False)
class Column:
    """Its filled cells, in the order of their rows. A row that held a list has several."""

    name: str
    rows: Ints
    codes: Ints  # places in `words`
    words: list[str]

    def reworded(self, change: Callable[[str], str] = tidy) -> Column:
        """Without the cells that become blank, and the words that no cell has."""
        used, numbering = np.bincount(self.codes, minlength=len(self.words)).tolist(), Numbering[str]()
        numbering([""])
        codes = numbering(change(word) if uses else "" for word, uses in zip(self.words, used, strict=True))
        cells = codes[self.codes] - 1
        return Column(self.name, self.rows[cells >= 0], cells[cells >= 0], numbering.things[1:])

    def cells(self, kept: NDArray[np.bool_]) -> Column:
        if kept.all():
            return self
        return replace(self, rows=self.rows[kept], codes=self.codes[kept]).reworded(str)

    def first_row(self, word: int) -> int:
        return int(self.rows[np.argmax(self.codes == word)])

    def text_at(self, row: int) -> str:
        return "".join(self.words[code] for code in self.codes[self.rows == row][:1])


@dataclass(frozen=True)
class Table:
    source: str  # its file, for messages
    stem: str  # the file's name without its suffixes
    columns: list[Column]
    lines: Ints | None = None  # of each row, in a text file
    named: bool = True  # it has a header
    delimiter: str | None = None

    def place(self, row: int) -> str:
        return f"{self.source}, row {row + 1}" if self.lines is None else f"{self.source}:{self.lines[row]}"

    def filled_rows(self) -> Ints:
        filled = np.zeros(max((column.rows.max(initial=-1) for column in self.columns), default=-1) + 1, bool)
        for column in self.columns:
            filled[column.rows] = True
        return np.flatnonzero(filled).astype(np.int32)

    def without_rows(self, rows: Sequence[int] | Ints) -> Table:
        return replace(self, columns=[column.cells(~np.isin(column.rows, rows)) for column in self.columns])

    def find(self, names: Iterable[str]) -> Column | None:
        """The column with the first of these names that any has, in any case."""
        by_name = {folded(column.name): column for column in reversed(self.columns)} if self.named else {}
        return next((by_name[name] for name in map(folded, names) if name in by_name), None)

    def by_row(self, column: Column, rows: Ints) -> Ints:
        """A column's codes in these rows, each of which must have one cell there."""
        if len(column.rows) == len(rows) and np.array_equal(column.rows, rows):
            return column.codes
        cells = np.bincount(column.rows, minlength=rows.max(initial=0) + 1)[rows]
        for row, found in zip(rows[cells != 1][:1].tolist(), cells[cells != 1], strict=False):
            problem = "holds a list. Give each item a row" if found else "is empty. Fill it or delete the row"
            raise LactError(f"{self.place(row)}: the column {quote(column.name)} {problem}.")
        return column.codes[np.searchsorted(column.rows, rows)]
