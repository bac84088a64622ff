"""CSV files for a spreadsheet, in which text stays text."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from lact.store.atomic import replacing_file

_FORMULA = re.compile(r"'*[\s\0]*[=+\-@\uff1d\uff0b\uff0d\uff20]|'*[\t\r\n]")
# These could drive a terminal that shows the file.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def guarded(text: str) -> str:
    """An apostrophe in front keeps a spreadsheet from running it."""
    text = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
    return "'" + text if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text


def write_sheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> None:
    with (
        replacing_file(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        csv.writer(file).writerow(header)
        cells = ([guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(cells)
