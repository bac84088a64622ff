"""Generated text as answers."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from lact.corpus.templates import Templates
from lact.corpus.wording import SEPARATOR, Wording


class Reading(NamedTuple):
    entities: list[int]  # on the line of answers
    guessed: list[int]  # on the line of missing answers, if the template has one
    invented: list[str]
    decomposed: bool | None  # whether the steps are right; None if none are asked for


class Reader:
    def __init__(self, templates: Templates, wording: Wording) -> None:
        self._wording, self._phrases = wording, templates.phrases
        self._lines = [
            re.compile(rf"^[ \t]*{re.escape(phrase)}(.*)", re.MULTILINE) for phrase in self._phrases
        ]

    def read(self, generated: str, lead: str | None, *, finished: bool) -> Reading | None:
        """None if the text has no list. Its steps are checked against `lead`, if that is given."""
        lines = [pattern.search(generated) for pattern in self._lines]
        first = next(filter(None, lines), None)
        if first is None:
            return None
        lists = []
        for line in lines:
            names = line[1].split(SEPARATOR.strip()) if line else []
            if line and not finished and line.end() == len(generated):
                # The stump of one name may be another entity's whole name.
                names.pop()
            lists.append({name: self._wording.entity_named(name) for name in map(str.strip, names) if name})
        *guessed, answers = ([number for number in own.values() if number is not None] for own in lists)
        return Reading(
            answers,
            guessed[0] if guessed else [],
            list({name: None for own in lists for name, number in own.items() if number is None}),
            None if lead is None else generated[: first.start(1)].split() == lead.split(),
        )

    def real_names_pattern(self) -> str:
        """A regular expression for all that follows a completion's steps and first phrase."""
        name = _any_of(sorted(self._wording.entities.tolist()))
        names = f"( {name}({SEPARATOR}{name})*)?"
        return names + "".join(rf"\n{_escaped(phrase)}{names}" for phrase in self._phrases[1:])


def _any_of(texts: Sequence[str]) -> str:
    """Sorted, distinct texts, with their shared beginnings written once so that the automaton stays small."""
    from rapidfuzz.distance import Prefix

    shared = texts[0][: Prefix.similarity(texts[0], texts[-1])]
    rests = [text[len(shared) :] for text in texts]
    branches = [_any_of(list(same)) for first, same in groupby(rests, lambda rest: rest[:1]) if first]
    return _escaped(shared) + (f"({'|'.join(branches)}){'' if rests[0] else '?'}" if branches else "")


def _escaped(text: str) -> str:
    """`re.escape` also escapes spaces and other marks, which the decoders' engines refuse."""
    return re.sub(r"[\\.^$|?*+()\[\]{}]", r"\\\g<0>", text)
