"""CSV and TSV, as people save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np

from lact.errors import LactError
from lact.graph.folder import unquoted
from lact.graph.names import quote
from lact.ingest.headings import EXPORTED, is_header
from lact.ingest.report import Report
from lact.ingest.settings import ImportSettings
from lact.ingest.table import MAX_COLUMNS, Column, Numbering, Table, tidy
from lact.store.sheets import unguarded

_DELIMITERS = "\t;|,"
_SAMPLE_LINES, _CELLS_PER_CHUNK = 200, 3000
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')


def read_delimited(
    lines: Iterator[str], source: str, stem: str, settings: ImportSettings, report: Report
) -> Table:
    sample = list(islice(lines, _SAMPLE_LINES))
    hint = _EXCEL_HINT.fullmatch(sample[0]) if sample else None
    if hint:
        sample[0] = "\n"
    delimiter = settings.delimiter or (hint[1] if hint else None) or _choose_delimiter(sample)
    rows = _sample_rows(sample, delimiter)
    start, named = _find_start([cells for _, cells in rows], source, settings)
    above = [cells for _, cells in rows[:start] if cells]
    report.remark("left out", len(above), f"lines above the table in {source}", " ".join(chain(*above[:1])))

    first = rows[start][1]
    if len(first) > MAX_COLUMNS:
        raise LactError(f"{source} has more than {MAX_COLUMNS:,} columns.")
    width = len(first) if named else _usual_width([cells for _, cells in rows[start:]])
    names = first if named else [str(place + 1) for place in range(width)]
    skipped = rows[start][0] if named else rows[start - 1][0] if start else 0
    columns, numbers = _read_body(_reader(chain(sample[skipped:], lines), delimiter), names, skipped, source)
    if delimiter == "\t":
        columns = [column.reworded(lambda word: tidy(unquoted(tidy(word)))) for column in columns]
    else:
        columns = [column.reworded() for column in columns]
    if tuple(names[: len(EXPORTED)]) == EXPORTED:
        columns = [column.reworded(unguarded) for column in columns]
    table = Table(source, stem, columns, numbers, named, delimiter)
    return _without_repeated_header(table, report) if named else table


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    """A tab-separated name may hold quotes as they are, so only a pair around a whole field is taken off."""
    if delimiter == "\t":
        return csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_NONE)
    after_quote = re.compile(rf'(?<!")((?:"")*") +(?={re.escape(delimiter)}|[\r\n]|$)')
    trimmed = (after_quote.sub(r"\1", line) if '" ' in line else line for line in lines)
    return csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=True)


def _sample_rows(sample: list[str], delimiter: str) -> list[tuple[int, list[str]]]:
    """Each row's last line, and its cells up to the last that is filled."""
    reader, rows = _reader(sample, delimiter), []
    while reader.line_num < len(sample):
        try:
            cells = [tidy(unquoted(tidy(cell))) for cell in next(reader)]
        except csv.Error:
            cells = [sample[reader.line_num - 1].strip()]
        while cells and not cells[-1]:
            cells.pop()
        rows.append((reader.line_num, cells))
    return rows


def _choose_delimiter(sample: list[str]) -> str:
    def evenness(delimiter: str) -> tuple[int, bool, int]:
        reader, widths = _reader(sample, delimiter), Counter({1: 0})
        while reader.line_num < len(sample):
            with suppress(csv.Error):
                width = len(next(reader))
                widths[width] += width > 1
        ((width, rows),) = widths.most_common(1)
        return rows, delimiter == "\t", width

    return max(_DELIMITERS, key=evenness)


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _find_start(rows: list[list[str]], source: str, settings: ImportSettings) -> tuple[int, bool]:
    """The table's first row, and whether that is a header."""
    if not any(rows):
        raise LactError(f"{source} is empty.")
    if not (width := _usual_width(rows)):
        raise LactError(
            f"{source} has one column: no comma, semicolon, tab or bar divides its lines. Pass --delimiter."
        )
    filled = [sum(map(bool, cells)) for cells in rows]
    full = next(number for number, cells in enumerate(rows) if len(cells) >= width)
    for number, cells in enumerate(rows if settings.header is not False else ()):
        # A title may have many cells, but then it has gaps, or a blank line follows it.
        may_be = max(filled[:number], default=0) < filled[number] or not filled[number - 1]
        if may_be and number <= full + 5 and len(cells) >= width and is_header(cells, settings):
            return number, True
    start = max(
        (number + 1 for number in range(full) if filled[number] < 2 or rows[number][0][:1] == "#"), default=0
    )
    return start, bool(settings.header)


def _read_body(reader: Any, names: list[str], skipped: int, source: str) -> tuple[list[Column], Any]:
    width, numberings = len(names), [Numbering[str]() for _ in names]
    codes, lines, last = [], [], 0
    while True:
        chunk, starts = [], []
        try:
            for row in islice(reader, _CELLS_PER_CHUNK // width + 64):
                chunk.append(
                    row if len(row) == width else _fitted(row, width, f"{source}:{skipped + last + 1}")
                )
                starts.append(last)
                last = reader.line_num
        except csv.Error as error:
            raise LactError(
                f"{source}:{skipped + last + 1}: a quote is not closed, or a field is too long ({error}). "
                'Put quotes around the whole field, and write a quote inside it as "".'
            ) from None
        if not chunk:
            break
        codes.append(
            [number(cells) for number, cells in zip(numberings, zip(*chunk, strict=True), strict=True)]
        )
        lines.append(np.array(starts, np.int32))
    if not lines:
        raise LactError(f"{source} has a header and no rows.")
    rows = np.arange(sum(map(len, lines)), dtype=np.int32)
    parts = zip(names, zip(*codes, strict=True), numberings, strict=True)
    columns = [Column(name, rows, np.concatenate(own), numbering.things) for name, own, numbering in parts]
    return columns, np.concatenate(lines) + skipped + 1


def _fitted(row: list[str], width: int, place: str) -> list[str]:
    """Blank rows and blank cells past the last column do no harm."""
    if not any(map(tidy, row)):
        return [""] * width
    if len(row) > width and not any(map(tidy, row[width:])):
        return row[:width]
    cure = (
        "Put quotes around a field that holds the delimiter" if len(row) > width else "Complete or delete it"
    )
    raise LactError(
        f"{place}: this row has {len(row)} fields, and the table has {width}: {quote(row)[:200]}. {cure}."
    )


def _without_repeated_header(table: Table, report: Report) -> Table:
    """Joining files end to end repeats their header."""
    repeats = None
    for column in (column for column in table.columns if column.name):
        rows = column.rows[
            column.codes == (column.words.index(column.name) if column.name in column.words else -1)
        ]
        repeats = rows if repeats is None else np.intersect1d(repeats, rows)
        if not len(repeats):
            return table
    assert repeats is not None
    report.remark("left out", len(repeats), "repeats of the header", table.place(repeats[0]))
    return table.without_rows(repeats)
