"""A graph as a folder of tab-separated files."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from lact.errors import LactError
from lact.graph.build import Triple, Value, build_graph
from lact.graph.graph import SPLITS, Graph
from lact.graph.names import quote
from lact.store.lines import numbered_lines, read_blocks, read_lines

SUFFIXES = (".tsv", ".tsv.gz", ".txt", ".txt.gz")
_COLUMN_NAMES = {
    "head": {"head", "subject", "source"},
    "relation": {"relation", "predicate", "type"},
    "tail": {"tail", "object", "target"},
    "id": {"id", "entity", "relation"},
    "label": {"label", "name"},
    "entity": {"entity", "id"},
    "attribute": {"attribute"},
    "value": {"value"},
}
_PLAIN = bytes(range(0x21, 0x7F)).replace(b'"', b"")
_SPREADSHEET_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def read_folder(folder: Path, *, train_entities_only: bool = False) -> Graph:
    if find_table(folder, "train") is None:
        raise LactError(f"{folder} is not a graph: it has no train.tsv or train.txt, gzipped or not.")
    betae = folder / "betae" if (folder / "betae" / "id2ent.pkl").is_file() else None
    valued: dict[tuple[str, str], str] = {}
    return build_graph(
        {split: read_triples(find_table(folder, split)) for split in SPLITS},
        {split: _read_values(find_table(folder / "numeric", split), valued) for split in SPLITS},
        read_labels(folder, "entity"),
        read_labels(folder, "relation"),
        train_entities_only=train_entities_only or betae is not None,
        betae=betae,
    )


def find_table(folder: Path, stem: str) -> Path | None:
    found = [path for suffix in SUFFIXES if (path := folder / f"{stem}{suffix}").is_file()]
    if len(found) > 1:
        raise LactError(f"{folder} holds both {found[0].name} and {found[1].name}. Keep one.")
    if not found and (folder / f"{stem}.csv").is_file():
        raise LactError(
            f"{folder / stem}.csv cannot be read here. Use `lact import`, or save it as {stem}.tsv."
        )
    return found[0] if found else None


def read_triples(path: Path | None) -> Iterator[Triple]:
    started = False
    for first, block in read_blocks(path) if path else ():
        words = block.split()
        # A block whose only white space is two tabs and a line end for each three words needs no checks.
        rows, left = divmod(len(words), 3)
        if started and not left and block.encode().translate(None, _PLAIN) == b"\t\t\n" * rows:
            yield from zip(words[::3], words[1::3], words[2::3], strict=True)
            continue
        lines = list(numbered_lines(first, block))
        for _, (head, relation, tail) in _read_rows(
            path, lines, ("head", "relation", "tail"), first=not started
        ):
            yield head, relation, tail
        started = started or any(line.strip('" \t') for _, line in lines)


def read_labels(folder: Path, kind: str) -> dict[str, str]:
    path = find_table(folder, f"{kind}_labels")
    labels: dict[str, str] = {}
    for number, (id_, label) in _read_table(path, "id", "label"):
        if label and labels.setdefault(id_, label) != label:
            raise LactError(f"{path}:{number}: {quote(id_)} already has the label {quote(labels[id_])}.")
    return labels


def _read_values(path: Path | None, valued: dict[tuple[str, str], str]) -> Iterator[Value]:
    """`valued` holds the place of each value read so far, from any split."""
    for number, (entity, attribute, text) in _read_table(path, "entity", "attribute", "value"):
        place = f"{path}:{number}"
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise LactError(f"{place}: {quote(text)} is not a finite number written like -1234.5.")
        if (earlier := valued.setdefault((entity, attribute), place)) != place:
            raise LactError(f"{place}: {quote(entity)} already has a value for {attribute}, at {earlier}.")
        yield entity, attribute, value


def _read_table(path: Path | None, *columns: str) -> Iterator[tuple[int, list[str]]]:
    return _read_rows(path, read_lines(path) if path else (), columns, first=True)


def _read_rows(
    path: Path | None, lines: Iterable[tuple[int, str]], columns: tuple[str, ...], *, first: bool
) -> Iterator[tuple[int, list[str]]]:
    """A header may be the `first` row."""
    width = len(columns)
    for number, line in lines:
        fields = list(map(str.strip, line.split("\t")))
        if '"' in line:
            fields = list(map(unquoted, fields))
        if len(fields) != width or not all(fields):
            while fields and not fields[-1]:
                fields.pop()
            if not fields:
                continue
            if columns[-1] == "label" and len(fields) == 1 and "\t" in line:
                fields.append("")
            elif len(fields) != width or not all(fields):
                raise LactError(
                    f"{path}:{number}: expected {width} tab-separated fields ({', '.join(columns)}), "
                    f"but found {quote(line.rstrip()[:120])}."
                )
        if not (first and _is_header(fields, columns, f"{path}:{number}")):
            yield number, fields
        first = False


def _is_header(fields: list[str], columns: tuple[str, ...], place: str) -> bool:
    words, names = [field.lower() for field in fields], [_COLUMN_NAMES[column] for column in columns]
    if all(word in own for word, own in zip(words, names, strict=True)):
        return True
    if all(own.intersection(words) for own in names):
        raise LactError(f"{place}: the columns must be in the order {', '.join(columns)}.")
    return False


def unquoted(field: str) -> str:
    quoted = _SPREADSHEET_QUOTED.fullmatch(field)
    return quoted[1].replace('""', '"') if quoted else field
