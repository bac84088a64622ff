"""A column's texts as numbers or dates."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lact.errors import LactError
from lact.graph.dates import DATE_LIKE, parse_date
from lact.graph.names import quote
from lact.ingest.settings import ImportSettings
from lact.ingest.table import Column, Table

Floats = NDArray[np.float64]

_MISSING = re.compile(
    r"n/?a|n\.a\.|[+-]?(?:nan|inf|infinity)|null|none|nil|unknown|missing|\\N|#\S+|[-\u2013\u2014?.]+", re.I
)
_PLAIN = re.compile(r"-?\d{1,15}|-?\d+\.(?:\d\d?|\d{4,})", re.ASCII)
_DRESSED = re.compile(
    r"(\(?)([+-]?)([$€£¥₹]?) ?([+-]?)([\d.,' ]*\d\.?)(e[+-]?\d+)? ?([$€£¥₹%]?)([)-]?)", re.I | re.A
)
_WITH_POINT = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?")
_WITH_COMMA = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d*)?")
# A leading zero, or more digits than a float holds.
_CODE = re.compile(r"0\d+|\d{16,}")
_CURRENCY = re.compile("[$€£¥₹]")


class Measures(NamedTuple):
    """A column's words read both ways: with a decimal point or the day first, and the other way."""

    column: Column
    readings: Floats  # (words, 2), NaN where a word does not read so
    missing: NDArray[np.bool_]  # (words,) such as n/a
    is_date: bool

    @property
    def evidence(self) -> set[int]:
        """The ways that some word demands."""
        reads = ~np.isnan(self.readings)
        return {way for way in (0, 1) if (reads[:, way] & ~reads[:, 1 - way]).any()}


def parse_number(text: str) -> tuple[float | None, float | None]:
    """Read with a decimal point, and with a decimal comma."""
    if _PLAIN.fullmatch(text):
        return float(text), None if "." in text else float(text)
    match = _DRESSED.fullmatch(
        unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2019", "'")
    )
    if not match or bool(match[1]) != (match[8] == ")"):
        return None, None
    digits, sign = match[5], -1 if "-" in (match[2], match[4]) or match[8] else 1

    def read(form: re.Pattern[str], mark: str) -> float | None:
        if not form.fullmatch(digits):
            return None
        value = float(re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".") + (match[6] or ""))
        return sign * value / (100 if match[7] == "%" else 1) if math.isfinite(value) else None

    return read(_WITH_POINT, "."), read(_WITH_COMMA, ",")


def measure(table: Table, column: Column, *, required: bool) -> Measures | None:
    """None for a column of text. One that is mostly numbers or dates must be wholly so."""
    words, cells = column.words, np.bincount(column.codes, minlength=len(column.words))
    readings = np.array([parse_number(word) for word in words], float).reshape(-1, 2)
    numeric = ~np.isnan(readings).all(1)
    others = np.flatnonzero(~numeric)
    missing, dated, date_like = np.zeros((3, len(words)), bool)
    for code in others.tolist():
        word = words[code]
        missing[code] = bool(_MISSING.fullmatch(word))
        if any(map(str.isdigit, word[:12])):
            readings[code] = np.array(parse_date(word), float)
            date_like[code] = bool(DATE_LIKE.fullmatch(word))
    dated[others] = ~np.isnan(readings[others]).all(1)
    if not required and (
        2 * cells[numeric | dated | date_like].sum() <= cells[~missing].sum()
        or (not dated.any() and any(map(_CODE.fullmatch, words)))
    ):
        return None
    is_date = bool((dated | date_like).any())
    wrong = ~(numeric | dated | missing)
    if is_date:
        # A bare number among dates is a year, unless it is a spreadsheet's count of days.
        wrong |= numeric & ~((np.abs(readings[:, 0]) < 10_000) & (readings[:, 0] % 1 == 0))
    for code in np.flatnonzero(wrong)[:1].tolist():
        wanted = "a date, such as 2024-01-31" if is_date else "a number"
        cure = "" if required else f", or pass --links {quote(column.name)} to read the column as names"
        raise LactError(f"{_cell(table, column, code)} is not {wanted}. Correct or clear it{cure}.")
    if len(currencies := set(_CURRENCY.findall("".join(words)))) > 1:
        raise LactError(
            f"{table.source}: {quote(column.name)} mixes {' and '.join(sorted(currencies))}. Use one."
        )
    return Measures(column, readings, missing, is_date)


def settle(table: Table, own: Measures, peers: Sequence[Measures], settings: ImportSettings) -> Floats:
    """Each word's value, or NaN. Its column, or else the table's others, tell which way to read it."""
    given, ways = (settings.dates, ("dmy", "mdy")) if own.is_date else (settings.decimal, ("point", "comma"))
    option = f"--{'dates' if own.is_date else 'decimal'} {' or '.join(ways)}"
    first, second = own.readings.T
    two_ways = np.flatnonzero(np.abs(first - second) > 0)
    evidence = own.evidence
    if len(evidence) == 2:
        one, other = (
            int(np.argmax(np.isnan(a) & ~np.isnan(b))) for a, b in ((first, second), (second, first))
        )
        raise LactError(
            f"{_cell(table, own.column, max(one, other))} is not written like "
            f"{quote(own.column.words[min(one, other)])} above it. Write the column one way."
        )
    if not evidence and len(two_ways):
        if given and (own.is_date or table.delimiter):
            evidence = {ways.index(given)}
        else:
            evidence = set().union(*(peer.evidence for peer in peers if peer.is_date == own.is_date))
        pointed = not any("," in own.column.words[code] for code in two_ways)
        if (
            not evidence
            and not own.is_date
            and (table.delimiter == "," or (pointed and table.delimiter != ";"))
        ):
            evidence = {0}
        if len(evidence) != 1:
            raise LactError(f"{_cell(table, own.column, two_ways[0])} can be read two ways. Pass {option}.")
    return own.readings[:, min(evidence, default=0)]


def _cell(table: Table, column: Column, code: int) -> str:
    return f"{table.place(column.first_row(code))}: {quote(column.words[code][:80])} in {quote(column.name)}"
