"""Each file or frame to the reader of its format, and each table to that of its layout."""

import io
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from lact.errors import LactError
from lact.graph.names import quote
from lact.ingest import headings, triples
from lact.ingest.delimited import read_delimited
from lact.ingest.facts import Facts
from lact.ingest.keyed import add_keyed, find_key
from lact.ingest.records import read_frame, read_json_lines, read_parquet
from lact.ingest.settings import ImportSettings
from lact.ingest.table import Column, Table
from lact.store.streams import lines_of, open_bytes

Source = Any  # a path or a data frame

_FORMATS = {
    **dict.fromkeys(("csv", "tsv", "tab", "txt", "psv"), "delimited"),
    **dict.fromkeys(("parquet", "pq"), "parquet"),
    **dict.fromkeys(("jsonl", "ndjson", "json"), "json lines"),
    **dict.fromkeys(("ttl", "turtle"), "turtle"),
    **dict.fromkeys(("nt", "ntriples"), "n-triples"),
    **dict.fromkeys(("rdf", "owl", "xml"), "rdf/xml"),
}
_COMPRESSIONS = {"gz", "gzip", "bz2", "xz", "zst"}


def read_sources(
    sources: Sequence[Source], labels: Sequence[Source], values: Sequence[Source], facts: Facts
) -> None:
    keyed: list[tuple[Table, Column]] = []
    for layout, group in (("", sources), ("labels", labels), ("values", values)):
        for place, source in enumerate(group, 1):
            if isinstance(source, str | PathLike):
                table = _read_file(Path(source), facts)
            else:
                name = f"{layout} frame".strip() + (f" {place}" if len(group) > 1 else "")
                table = read_frame(source, name, "link" if len(group) == 1 else f"frame{place}")
            if table and (key := _add_table(table, layout, facts)):
                keyed.append((table, key))
    add_keyed(keyed, facts)


def check_options(facts: Facts, given: ImportSettings) -> None:
    """A misspelt column must not pass for a default."""
    for option in ("key", "head", "relation", "tail", "links", "numbers", "ignore", "kind"):
        names = getattr(given, option)
        for name in [names] if isinstance(names, str) else names or ():
            if name not in facts.matched:
                raise LactError(f"--{option} {quote(name)} names no column or relation of these files.")


def _add_table(table: Table, layout: str, facts: Facts) -> Column | None:
    """Returns the key of an ordinary table, which is read once all are known."""
    if not len(table.filled_rows()):
        raise LactError(f"{table.source} has no rows.")
    ignored = [
        column for column in table.columns if table.named and facts.asked(facts.settings.ignore, column.name)
    ]
    key = find_key(table, facts)
    if layout == "labels":
        triples.add_labels(table, facts)
    elif table.find(headings.ATTRIBUTES[:2]) and table.find(headings.VALUES) or (layout and not table.named):  # noqa: RUF021
        triples.add_values(table, facts)
    elif key:
        return key
    elif not layout and (columns := triples.triple_columns(table, ignored, facts)):
        triples.add_triples(table, columns, facts)
    elif len(table.columns) == 2 and table.find(["relation", "predicate"]) and table.find(headings.LABELS):
        triples.add_labels(table, facts)
    elif not (table.find(headings.HEADS[:3]) and table.find(headings.TAILS[:3])) and (
        key := table.find(headings.IDS)
    ):
        return key
    else:
        raise triples.refuse_layout(table)
    return None


def _read_file(path: Path, facts: Facts) -> Table | None:
    """RDF goes straight into `facts`."""
    if not path.exists() or path.is_dir():
        raise LactError(
            f"{path} is a folder. Name the files in it." if path.is_dir() else f"There is no file {path}."
        )
    stem, _, suffix = path.name.rpartition(".")
    if suffix.lower() in _COMPRESSIONS:
        stem, _, suffix = stem.rpartition(".")
    kind = _FORMATS.get(suffix.lower())
    if kind is None:
        cure = {"zip": "Unpack it.", "xlsx": "Save it as CSV UTF-8.", "xls": "Save it as CSV UTF-8."}.get(
            suffix.lower()
        )
        usual = "The suffixes are .csv, .tsv, .parquet, .jsonl, .ttl, .nt and .rdf, plain or compressed."
        raise LactError(f"Cannot read the format of {path}. {cure or usual}")
    if kind == "parquet":
        with open_bytes(path) as stream:
            return read_parquet(io.BytesIO(stream.read()), str(path), stem)
    if kind == "delimited":
        return read_delimited(lines_of(path), str(path), stem, facts.settings, facts.report)
    if kind == "json lines":
        return read_json_lines(lines_of(path), str(path), stem)
    from lact.ingest.rdf import add_rdf

    add_rdf(path, kind, facts)
    return None
