"""The API's requests, replies and limits."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from lact.query.text import MAX_LENGTH

MAX_BODY = 256 * 1024
MAX_ANSWERS = 1000
MAX_WAITING = 256


class _Model(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Question(_Model):
    model_config = ConfigDict(extra="forbid", strict=True)

    query: str = Field(max_length=MAX_LENGTH, examples=['borders("Germany") and not ^currency("Euro")'])
    """In lact's syntax, or SPARQL."""
    top: int = Field(default=50, ge=0, le=MAX_ANSWERS)
    """The most answers, known ones first."""
    predicted: int = Field(default=0, ge=0, le=MAX_ANSWERS)
    """So many of them are kept for predicted answers, if the known ones would leave no room."""
    explain: bool = False
    """Add each answer's proof, and the query's steps."""


class Thing(_Model):
    id: str
    label: str


class Answer(Thing):
    score: float
    status: Literal["known", "predicted"]
    rests_on_absence: bool
    """It holds only while some fact is absent."""
    proof: list[dict[str, Any]] | None = None


class Step(_Model):
    operation: str
    text: str
    operands: list[int | Thing]
    """Entities, and the places of earlier steps."""


class Answers(_Model):
    answers: list[Answer]
    total: int
    """How many there are to ask for."""
    known: int
    """How many of those are known."""
    problem: str | None
    """What went wrong with the language model's reply."""
    steps: list[Step] | None = None
    """The binary tree decomposition. The last step gives the answers."""


class Name(Thing):
    kind: Literal["entity", "relation", "attribute"]
    text: str
    """As it is written in a query."""


class Problem(_Model):
    detail: str
