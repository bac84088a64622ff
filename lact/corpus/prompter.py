"""A query and its evidence as a prompt within the token budget, and generated text as answers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lact.corpus.settings import PromptSettings
from lact.corpus.templates import Templates
from lact.corpus.tokens import Codec
from lact.corpus.wording import SEPARATOR, Wording
from lact.evidence.neighbourhood import retrieve
from lact.graph.edges import Edges, Ints
from lact.graph.graph import Vocabulary
from lact.query.decompose import decompose, difficulty, merge_unions
from lact.query.execute import compile_query
from lact.query.kernel import NO_VEIL, Veil
from lact.query.tree import Query

# A cut-off prompt that fills this share of its room is good enough.
_FULL_ENOUGH = 0.9
_TOKENS_PER_FACT_GUESS = 6


@dataclass(frozen=True, slots=True)
class Prompt:
    text: str
    lead: str  # the right completion, up to its answer list
    completion_tokens: int  # the room kept for the completion and its end token
    difficulty: int
    facts: Ints  # (n, 3) the facts shown
    proved: Ints  # the answers that those facts prove, in the order they show them


class Reading(NamedTuple):
    entities: list[int]
    invented: list[str]
    decomposed: bool | None  # whether the steps are right; None if none are asked for


class Prompter:
    """Holds names and observed edges, and no graph: held-out facts are out of its reach."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        edges: Edges,
        settings: PromptSettings,
        templates: Templates,
        codec: Codec,
    ) -> None:
        self.vocabulary = vocabulary
        self.edges = edges
        self.settings = settings
        self.templates = templates
        self.codec = codec
        self.wording = Wording(vocabulary, [templates.answer_phrase, *codec.reserved])
        self._answer_line = re.compile(rf"^[ \t]*{re.escape(templates.answer_phrase)}(.*)", re.MULTILINE)

    def prompt(self, query: Query, veil: Veil = NO_VEIL) -> Prompt | None:
        """None if the prompt is over the limit: with no facts at all or, under `drop`, with all of them."""
        settings = self.settings
        steps = decompose(query)
        lead = self.templates.render_lead(self.wording.steps(steps))
        completion_tokens = self.codec.count(lead) + settings.answer_budget
        room = settings.max_tokens - self.codec.overhead - completion_tokens
        question = self.wording.question(query)

        limit = settings.max_tokens * 4 if settings.over_limit == "drop" else settings.max_tokens // 2
        context_limit = limit if settings.context_facts is None else settings.context_facts
        evidence = retrieve(self.edges, compile_query(merge_unions(query)), veil, limit, context_limit)

        def render(count: int) -> str:
            facts = evidence.facts[:count]
            if settings.fact_format == "triples":
                return self.templates.render_prompt(self.wording.triple_facts(facts), question)
            return self.templates.render_prompt(self.wording.grouped_facts(facts, steps), question)

        count = len(evidence.facts)
        if settings.over_limit == "fit":
            count, text = self._fit(render, count, room)
        elif count == limit or self.codec.count(text := render(count)) > room:
            text = None
        if text is None:
            return None
        shown = evidence.proved_by <= count
        proved = evidence.answers[shown][np.argsort(evidence.place[shown], kind="stable")]
        return Prompt(text, lead, completion_tokens + 2, difficulty(steps), evidence.facts[:count], proved)

    def _fit(self, render: Callable[[int], str], available: int, room: int) -> tuple[int, str | None]:
        """The number of leading facts that fit, and their prompt, by interpolation search."""
        fitting, text, too_many = -1, None, available + 1
        count = max(min(available, room // _TOKENS_PER_FACT_GUESS), 0)
        while fitting + 1 < too_many:
            candidate = render(count)
            tokens = self.codec.count(candidate)
            if tokens > room:
                too_many = count
            else:
                fitting, text = count, candidate
                if tokens >= room * _FULL_ENOUGH and too_many <= available:
                    break
            aim = 1 if too_many > available else (1 + _FULL_ENOUGH) / 2
            count = min(max(int(count * aim * room / max(tokens, 1)), fitting + 1), too_many - 1)
        return fitting, text

    def completion(self, prompt: Prompt, shown: list[int], hidden: list[int], max_answers: int) -> str:
        """The answers that the facts show, then the hidden ones, which have first claim on the room."""
        names = self.wording.entities
        room = self.settings.answer_budget
        kept: list[str] = []
        for entity in (hidden + shown)[:max_answers]:
            room -= self.codec.count_words(names[entity] + SEPARATOR.rstrip())
            if room < 0:
                break
            kept.append(names[entity])
        return (prompt.lead + SEPARATOR.join(kept[len(hidden) :] + kept[: len(hidden)])).rstrip()

    def read(self, prompt: Prompt, generated: str, *, finished: bool) -> Reading | None:
        """The answers in a model's text, or None if it has no answer line."""
        line = self._answer_line.search(generated)
        if line is None:
            return None
        listed = line[1].split(SEPARATOR.strip())
        if not finished and line.end() == len(generated):
            # The stump of one name may be another entity's whole name.
            listed.pop()
        numbers = {name: self.wording.entity_named(name) for name in map(str.strip, listed) if name}
        return Reading(
            [number for number in numbers.values() if number is not None],
            [name for name, number in numbers.items() if number is None],
            generated[: line.start(1)].split() == prompt.lead.split() if self.settings.decompose else None,
        )
