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
_MARK = "\0"


@dataclass(frozen=True)
class Templates:
    """The templates' own text, which a tuned model keeps."""

    prompt: str
    completion: str

    @classmethod
    def load(cls, settings: PromptSettings, folder: Path | None = None) -> "Templates":
        """A user's folder need hold only the templates that it changes."""
        if folder and not any((folder / name).is_file() for name in _FILES):
            raise LactError(f"{folder} holds none of the templates {', '.join(_FILES)}.")

        def read(name: str) -> str:
            own = folder and (folder / name).is_file()
            place = folder if folder and own else files("lact.prompts") / settings.style
            return (place / name).read_text(encoding="utf-8-sig")

        return cls(read(_FILES[0]), read(_FILES[1] if settings.decompose else _FILES[2]))

    def render_prompt(self, facts: str, question: str) -> str:
        return _render(self.prompt, facts=facts, question=question)

    def render_lead(self, steps: Sequence[tuple[str, str]]) -> str:
        """A completion up to its answer list."""
        lead, mark, rest = _render(self.completion, steps=steps, answers=_MARK).partition(_MARK)
        if not mark or rest.strip():
            raise LactError("A completion template must end with {{ answers }}.")
        return lead

    @cached_property
    def answer_phrase(self) -> str:
        """The fixed words that open the line of answers."""
        few, more = (self.render_lead([("#1", "step")] * count).rpartition("\n")[2] for count in (1, 2))
        if few != more or not few.strip():
            raise LactError("A completion template's last line must be a fixed phrase and {{ answers }}.")
        return few.strip()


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
