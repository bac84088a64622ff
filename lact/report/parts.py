"""The parts of a result, which a terminal, a page and a model card each show in their own way."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple


class Table(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # the others hold numbers


class Chart(NamedTuple):
    title: str
    axes: tuple[str, str]
    series: Mapping[str, tuple[Sequence[float], Sequence[float]]]
    style: Literal["lines", "steps", "points"] = "lines"
    logarithmic: Literal["", "x", "y", "xy"] = ""
    diagonal: bool = False  # where the two axes are equal
    marks: Sequence[float] = ()  # places on the x axis


class Example(NamedTuple):
    title: str
    right: bool
    texts: Mapping[str, str]


Part = Table | Chart | Example | str


class Section(NamedTuple):
    title: str
    parts: Sequence[Part]
