"""The Jinja templates of prompts and completions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path

from jinja2 import StrictUndefined, Template, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from lact.corpus.settings import PromptSettings
from lact.errors import LactError

_FILES = ("prompt.jinja", "decomposed.jinja", "direct.jinja")
_GUESSES, _ANSWERS = "\1", "\0"


@dataclass(frozen=True)
class Templates:
    """The templates' own text, which a tuned model keeps."""

    prompt: str
    completion: str

    @classmethod
    def load(cls, settings: PromptSettings, folder: Path | None = None) -> Templates:
        """A user's folder need hold only the templates that it changes."""
        if folder and not any((folder / name).is_file() for name in _FILES):
            raise LactError(f"{folder} holds none of the templates {', '.join(_FILES)}.")

        def read(name: str) -> str:
            own = folder and (folder / name).is_file()
            place = folder if folder and own else files("lact.prompts") / settings.style
            return (place / name).read_text(encoding="utf-8-sig")

        return cls(read(_FILES[0]), read(_FILES[1] if settings.decompose else _FILES[2]))

    def render_prompt(self, facts: str, question: str, predicted: str = "", likely: str = "") -> str:
        return _render(self.prompt, facts=facts, question=question, predicted=predicted, likely=likely)

    def render_lead(self, steps: Sequence[tuple[str, str]]) -> str:
        """A completion up to its first list."""
        return self._pieces(steps)[0]

    @cached_property
    def bridge(self) -> str | None:
        """The text from the list of missing answers to that of answers, if there are two lists."""
        return next(iter(self._pieces([])[1:]), None)

    @cached_property
    def phrases(self) -> list[str]:
        """The fixed words that open each list's line. The line of answers is the last."""
        few, more = (
            [piece.rpartition("\n")[2].strip() for piece in self._pieces([("#1", "step")] * count)]
            for count in (1, 2)
        )
        if few != more or not all(few):
            raise LactError("A completion template's last line must be a fixed phrase and {{ answers }}.")
        if self.bridge and (self.bridge != f"\n{few[1]} " or few[0] == few[1]):
            raise LactError(
                "In a completion template, {{ guesses }} ends the line before that of {{ answers }}."
            )
        return few

    def _pieces(self, steps: Sequence[tuple[str, str]]) -> list[str]:
        text = _render(self.completion, steps=steps, guesses=_GUESSES, answers=_ANSWERS)
        lead, mark, rest = text.partition(_ANSWERS)
        if not mark or rest.strip():
            raise LactError("A completion template must end with {{ answers }}.")
        return lead.split(_GUESSES, 1)


@cache
def _compiled(source: str) -> Template:
    # A template may come with someone else's run.
    sandbox = ImmutableSandboxedEnvironment(
        undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    return sandbox.from_string(source)


def _render(source: str, **values: object) -> str:
    try:
        return _compiled(source).render(values)
    except TemplateError as error:
        raise LactError(f"A template is faulty: {error}. It may use {' and '.join(values)}.") from None
