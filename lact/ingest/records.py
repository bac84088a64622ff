"""Parquet, JSON Lines and frames as tables of text. A list gives several cells, and an object columns."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from lact.errors import LactError
from lact.graph.names import quote
from lact.ingest.table import MAX_COLUMNS, Column, Numbering, Table, tidy


def read_json_lines(lines: Iterator[str], source: str, stem: str) -> Table:
    # Numbers stay as they are written, like the cells of a CSV file.
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode
    cells = defaultdict[str, tuple[list[int], list[int], Numbering[str]]](lambda: ([], [], Numbering()))

    def add(name: str, value: Any, row: int) -> None:
        if type(value) is str:
            rows, codes, numbering = cells[name]
            rows.append(row)
            codes.append(numbering.index[value])
        elif isinstance(value, dict):
            for key, item in value.items():
                add(f"{name}.{key}", item, row)
        elif isinstance(value, list):
            for item in value:
                add(name, item, row)
        else:
            add(name, "" if value is None else json.dumps(value), row)

    row = -1
    for row, line in enumerate(lines):
        try:
            for name, value in (decode(line) if line.strip() else {}).items():
                add(name, value, row)
        except (ValueError, AttributeError, RecursionError) as error:
            why = f" ({error.msg})" if isinstance(error, json.JSONDecodeError) else ""
            raise LactError(f"{source}:{row + 1}: expected one JSON object on each line{why}.") from None
        if len(cells) > MAX_COLUMNS:
            raise LactError(f"{source}:{row + 1}: the objects have more than {MAX_COLUMNS:,} different keys.")
    columns = [
        Column(tidy(name), np.array(rows, np.int32), np.array(codes, np.int32), numbering.things).reworded()
        for name, (rows, codes, numbering) in cells.items()
    ]
    return Table(source, stem, columns, np.arange(1, row + 2, dtype=np.int32))


def read_parquet(stream: IO[bytes], source: str, stem: str) -> Table:
    import pyarrow
    from pyarrow import parquet

    try:
        return _of_arrow(parquet.ParquetFile(stream).read(), source, stem)
    except pyarrow.ArrowException as error:
        raise LactError(f"{source} is not a whole Parquet file: {error}") from None


def read_frame(frame: Any, source: str, stem: str) -> Table:
    """A pandas or Polars frame, or anything else that Arrow takes as a table."""
    import pyarrow

    if hasattr(frame, "select_dtypes"):
        # A pandas column of objects may mix numbers with text, which Arrow refuses.
        frame = frame.reset_index(drop=not any(frame.index.names))
        for place in np.flatnonzero(frame.dtypes == "object"):
            texts = frame.iloc[:, place].map(_text_unless_nested, na_action="ignore")
            frame.isetitem(place, texts)
    try:
        table = _of_arrow(pyarrow.table(frame), source, stem)
    except (pyarrow.ArrowException, TypeError, ValueError) as error:
        raise LactError(f"{source} is neither a file's path nor a data frame: {error}") from None
    numbered = all(column.name in (str(n), f"column_{n}") for n, column in enumerate(table.columns))
    return Table(source, stem, table.columns, named=not numbered)


def _text_unless_nested(value: Any) -> Any:
    if isinstance(value, bool):
        return json.dumps(value)
    return value if isinstance(value, list | tuple | set | dict | np.ndarray) else str(value)


def _of_arrow(table: Any, source: str, stem: str) -> Table:
    import pyarrow
    from pyarrow import compute, types

    def flatten(name: str, array: Any, rows: Any) -> Iterator[Column]:
        kind = array.type
        if types.is_struct(kind):
            for field, part in zip(kind, array.flatten(), strict=True):
                yield from flatten(f"{name}.{field.name}", part, rows)
        elif types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
            lengths = compute.list_value_length(array).fill_null(0).to_numpy()
            yield from flatten(name, compute.list_flatten(array), np.repeat(rows, lengths))
        else:
            try:
                texts = array.cast(pyarrow.large_string())
            except pyarrow.ArrowException:
                raise LactError(
                    f"{source}: the column {quote(name)} holds {kind}, not text. Drop it."
                ) from None
            if types.is_floating(kind):
                texts = compute.if_else(compute.is_nan(array), None, texts)
            encoded = texts.fill_null("").dictionary_encode().combine_chunks()
            yield Column(
                tidy(name), rows, encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
            ).reworded()

    rows = np.arange(len(table), dtype=np.int32)
    named = (
        pair for pair in zip(table.column_names, table.columns, strict=True) if pair[0] != "__index_level_0__"
    )
    return Table(source, stem, [column for name, array in named for column in flatten(name, array, rows)])
