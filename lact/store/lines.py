"""Text and JSON Lines files, with errors that name the file and line."""

import gzip
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from lact.errors import LactError
from lact.store.atomic import replacing_file
from lact.store.streams import text_blocks


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines of a UTF-8 file, compressed or not, without the blank ones."""
    for block in read_blocks(path):
        yield from numbered_lines(*block)


def numbered_lines(first: int, block: str) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(block.split("\n"), first) if line.strip())


def read_blocks(path: Path) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each after the number of its first."""
    number = 1
    for block in text_blocks(path):
        yield number, block
        number += block.count("\n")


def read_rows(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object of a JSON Lines file, after its place (`file:line`)."""
    for number, line in read_lines(path):
        place = f"{path}:{number}"
        try:
            row = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise LactError(f"{place}: expected one JSON object on each line ({error}).") from None
        if not isinstance(row, dict):
            raise LactError(f"{place}: expected one JSON object on each line.")
        yield place, row


def row_line(row: Mapping[str, Any]) -> str:
    return json.dumps(row) + "\n"


def write_rows(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    opener: Any = gzip.open if path.suffix == ".gz" else open
    with replacing_file(path) as draft, opener(draft, "wt", encoding="utf-8") as file:
        file.writelines(map(row_line, rows))
