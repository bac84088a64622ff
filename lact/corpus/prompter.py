"""A query and its evidence as a prompt within the token budget, and the completion to train on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lact.corpus.settings import PromptSettings
from lact.corpus.templates import Templates
from lact.corpus.tokens import Codec
from lact.corpus.wording import SEPARATOR, Wording
from lact.evidence.guesses import Guess
from lact.evidence.neighbourhood import retrieve
from lact.graph.edges import Edges, Ints
from lact.graph.graph import Vocabulary
from lact.query.decompose import Step, decompose, difficulty, merge_unions
from lact.query.execute import compile_query
from lact.query.kernel import NO_VEIL, Veil
from lact.query.tree import Query

# A cut-off prompt that fills this share of its room is good enough.
_FULL_ENOUGH = 0.9
_TOKENS_PER_FACT_GUESS = 6
# So many guesses come with their proofs. Guesses and proofs together take at most this share of the room.
_PROVED_GUESSES, _GUESS_SHARE = 3, 0.6
_NO_FACTS = np.empty((0, 3), np.int32)


@dataclass(frozen=True, slots=True)
class Prompt:
    text: str
    lead: str  # the right completion, up to its first list
    completion_tokens: int  # the room kept for the completion and its end token
    difficulty: int
    facts: Ints  # (n, 3) the facts shown
    proved: Ints  # the answers that those facts prove, in the order they show them
    guessed: list[int]  # the predicted answers shown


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
        self.wording = Wording(vocabulary, [*templates.phrases, *codec.reserved])

    def prompt(self, query: Query, veil: Veil = NO_VEIL, guesses: Sequence[Guess] = ()) -> Prompt | None:
        """None if the prompt is over the limit: with no facts at all or, under `drop`, with all of them."""
        settings, codec, templates = self.settings, self.codec, self.templates
        steps = decompose(query)
        lead = templates.render_lead(self.wording.steps(steps))
        completion_tokens = codec.count(lead + (templates.bridge or "")) + settings.answer_budget
        room = settings.max_tokens - codec.overhead - completion_tokens
        question = self.wording.question(query)
        guesses = [guess for guess in guesses if guess.probability >= settings.least_guess]
        guesses, proved_guesses = self._fit_guesses(guesses, steps, room, question)
        support, predicted, likely = self._grounding(guesses, proved_guesses, steps)
        guessed = [guess.entity for guess in guesses]
        repeated = self._list_tokens(guessed)

        limit = settings.max_tokens * 4 if settings.over_limit == "drop" else settings.max_tokens // 2
        context_limit = limit if settings.context_facts is None else settings.context_facts
        evidence = retrieve(self.edges, compile_query(merge_unions(query)), veil, limit, context_limit)

        def leading(count: int) -> Ints:
            facts = evidence.facts[:count]
            return np.unique(np.concatenate([support, facts]), axis=0) if len(support) else facts

        def render(count: int) -> str:
            return templates.render_prompt(
                self._facts_text(leading(count), steps), question, predicted, likely
            )

        count = min(len(evidence.facts), settings.max_facts or limit)
        if settings.over_limit == "fit":
            count, text = self._fit(render, count, room - repeated)
        elif count == limit or codec.count(text := render(count)) > room - repeated:
            text = None
        if text is None:
            return None
        shown = evidence.proved_by <= count
        proved = evidence.answers[shown][np.argsort(evidence.place[shown], kind="stable")]
        tokens = completion_tokens + repeated + 2
        return Prompt(text, lead, tokens, difficulty(steps), leading(count), proved, guessed)

    def _facts_text(self, facts: Ints, steps: Sequence[Step]) -> str:
        if self.settings.fact_format == "triples":
            return self.wording.triple_facts(facts)
        return self.wording.grouped_facts(facts, steps)

    def _grounding(
        self, guesses: Sequence[Guess], proved: int, steps: Sequence[Step]
    ) -> tuple[Ints, str, str]:
        """The known edges of the first guesses' proofs, then the predicted edges and all guesses as text."""
        if not guesses:
            return _NO_FACTS, "", ""
        known, predicted = (
            np.unique(
                np.concatenate([_NO_FACTS, *(getattr(guess, kind) for guess in guesses[:proved])]), axis=0
            )
            for kind in ("known", "predicted")
        )
        names = self.wording.entities
        likely = SEPARATOR.join(f"{names[guess.entity]} ({guess.probability:.0%})" for guess in guesses)
        return known, self._facts_text(predicted, steps), likely

    def _fit_guesses(
        self, guesses: Sequence[Guess], steps: Sequence[Step], room: int, question: str
    ) -> tuple[Sequence[Guess], int]:
        """The guesses that fit, and how many of them with proofs. Proofs give way first."""
        bare = self.codec.count(self.templates.render_prompt("", question)) if guesses else 0
        proved = min(len(guesses), _PROVED_GUESSES)
        while guesses:
            support, *texts = self._grounding(guesses, proved, steps)
            text = self.templates.render_prompt(self._facts_text(support, steps), question, *texts)
            tokens = self.codec.count(text) + self._list_tokens([guess.entity for guess in guesses])
            if tokens - bare <= _GUESS_SHARE * (room - bare):
                break
            guesses, proved = (guesses, proved - 1) if proved else (guesses[:-1], 0)
        return guesses, proved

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
        """The answers that the facts show, then the hidden ones, which have first claim on the room.

        A template with a list of missing answers gets the prompt's guesses there, the right ones first. One
        hidden answer that the prompt does not name follows them, so that a model may go beyond its prompt.
        """
        bridge, missing = self.templates.bridge, []
        if bridge:
            right = set(hidden)
            missing = sorted(prompt.guessed, key=lambda entity: entity not in right)
            hidden = [entity for entity in hidden if entity not in prompt.guessed][:1]
        room, kept = self.settings.answer_budget, []
        for entity in (hidden + shown)[:max_answers]:
            room -= self._list_tokens([entity])
            if room < 0:
                break
            kept.append(entity)
        hidden, shown = kept[: len(hidden)], kept[len(hidden) :]
        if bridge:
            return (
                (prompt.lead + self._listed(missing + hidden)).rstrip() + bridge + self._listed(shown)
            ).rstrip()
        return (prompt.lead + self._listed(shown + hidden)).rstrip()

    def _listed(self, entities: list[int]) -> str:
        return SEPARATOR.join([self.wording.entities[entity] for entity in entities])

    def _list_tokens(self, entities: list[int]) -> int:
        return self.codec.count_words(self._listed(entities) + SEPARATOR.rstrip()) if entities else 0
