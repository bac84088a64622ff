"""What prompts look like, and how a training corpus is drawn."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
)

from lact.query.shapes import TYPES, check_types
from lact.store.settings import BaseSettings

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M"

Style = Literal["paper", "grounded"]


def _split_at_commas(value: object) -> object:
    entries = [value] if isinstance(value, str) else value
    if isinstance(entries, list | tuple):
        return [word.strip() for entry in entries for word in str(entry).split(",")]
    return value


Words = Annotated[tuple[str, ...], BeforeValidator(_split_at_commas)]


class PromptSettings(BaseSettings):
    """The settings that a tuned model keeps, so that it is asked as it was trained."""

    style: Style = "paper"
    """`paper` shows known facts alone. `grounded` adds the link model's predictions."""
    guesses: int = Field(default=8, ge=1, le=200)
    """The most predicted answers in a grounded prompt."""
    least_guess: float = Field(default=0, ge=0, le=1)
    """The probability that a predicted answer needs to be shown."""
    decompose: bool = True
    """Write the binary tree decomposition before the answers."""
    max_tokens: int = Field(default=1024, ge=32, le=1_000_000)
    """The most tokens in a prompt and its completion together."""
    answer_tokens: PositiveInt | None = None
    """Tokens kept for the answer list. By default a fifth of the limit, and at most 512."""
    over_limit: Literal["fit", "drop"] = "fit"
    """Fit long evidence to the limit, or drop the example and score it 0 as the paper does."""
    context_facts: NonNegativeInt | None = None
    """The most triples of the entity or the relation added to a 1p prompt. By default all that fit."""
    max_facts: PositiveInt | None = None
    """The most retrieved facts in a prompt. By default all that fit."""
    fact_format: Literal["grouped", "triples"] = "grouped"
    """Group facts by relation and source, or write one (h, r, t) for each."""

    @property
    def answer_budget(self) -> int:
        return self.answer_tokens or min(self.max_tokens // 5, 512)

    @property
    def guess_count(self) -> int:
        return self.guesses if self.style == "grounded" else 0


class CorpusSettings(PromptSettings):
    model: str = SMALL_MODEL
    """A causal language model, by its name on the Hugging Face Hub or its folder."""
    templates: Path | None = None
    """A folder with your own prompt.jinja, decomposed.jinja or direct.jinja."""
    examples: int = Field(default=3000, ge=3)
    """How many training examples to draw."""
    types: Annotated[Words, AfterValidator(check_types)] = TYPES
    """The query types to draw, separated by commas."""
    hidden_share: float = Field(default=0.1, ge=0, lt=1)
    """The share of training edges hidden from each example's evidence, in the paper style."""
    redraws: NonNegativeInt = 4
    """How many more times to draw the hidden edges while they hide no answer."""
    max_answers: PositiveInt = 100
    """The most answers that a completion lists."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Fixes the queries, the hidden edges and the order of training."""
