"""How a user's files are read."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from lact.graph.split import HELD_OUT
from lact.store.settings import BaseSettings

Columns = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class ImportSettings(BaseSettings):
    key: Columns = ()
    """The column that names a table's rows. Its other columns become relations and attributes."""
    head: str | None = None
    """The column of a triple's head, by its name or its place from 1."""
    relation: str | None = None
    """The column of a triple's relation."""
    tail: str | None = None
    """The column of a triple's tail."""
    links: Columns = ()
    """A column or predicate that holds names, although they look like numbers."""
    numbers: Columns = ()
    """A column, relation or predicate that holds numbers or dates."""
    ignore: Columns = ()
    """A column or predicate to leave out."""
    kind: Columns = ()
    """COLUMN=KIND says what a column's row numbers name, as in buyer_id=user."""
    header: bool | None = None
    """Whether a table's first row names its columns. By default that is judged from the row."""
    delimiter: str | None = Field(default=None, pattern=r'^[^"\r\n]$')
    """By default a comma, semicolon, tab or bar, whichever makes a table."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, for numbers such as 1.234 that read both ways."""
    dates: Literal["dmy", "mdy"] | None = None
    """The order of day and month, for dates such as 01/02/2024 that read both ways."""
    language: str = "en"
    """The language tag of the labels to prefer."""
    held_out: float = Field(default=HELD_OUT, ge=0, le=0.25)
    """The share of facts in each of valid and test."""
