"""A language model's opinion of some queries: the names it writes, and its likelihood of candidates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lact.answer.backend import Choice, Generation, Request
from lact.answer.blend import Opinion
from lact.answer.speaker import Speaker
from lact.corpus.prompter import Prompt, Prompter
from lact.corpus.reader import Reader, Reading
from lact.corpus.wording import SEPARATOR
from lact.evidence.guesses import Guess
from lact.graph.edges import Edges, Ints
from lact.graph.graph import Vocabulary
from lact.query.execute import certain_answers
from lact.query.tree import Not, Query


class Question(NamedTuple):
    query: Query
    known: Ints
    guesses: list[Guess]  # for the prompt
    candidates: Ints  # for the model to score


class Reply(NamedTuple):
    opinion: Opinion
    completion: str | None
    reading: Reading
    problem: str | None  # over_long, unparsed or cut_off


class Consultant:
    def __init__(self, vocabulary: Vocabulary, edges: Edges, speaker: Speaker) -> None:
        model, settings = speaker.model, speaker.settings
        self._speaker = speaker
        self.prompter = Prompter(vocabulary, edges, model.prompting, model.templates, speaker.codec)
        self._reader = Reader(model.templates, self.prompter.wording)
        self._pattern = self._reader.real_names_pattern() if settings.real_names else None
        self._prefills = settings.prefill or settings.real_names
        self._checks_steps = model.prompting.decompose and not self._prefills

    def consult(self, questions: Sequence[Question]) -> list[Reply]:
        prompts = [self.prompter.prompt(each.query, guesses=each.guesses) for each in questions]
        requests = [self._request(prompt) for prompt in prompts if prompt]
        generations = iter(self._speaker.backend.generate(requests, self._pattern) if requests else ())
        choices = {
            number: self._choice(prompt, question.candidates)
            for number, (prompt, question) in enumerate(zip(prompts, questions, strict=True))
            if prompt and len(question.candidates) > 1
        }
        likelihoods = dict(
            zip(choices, self._speaker.backend.score(list(choices.values())) if choices else (), strict=True)
        )
        replies = []
        for number, (prompt, question) in enumerate(zip(prompts, questions, strict=True)):
            reply = (
                self._read(question, prompt, next(generations))
                if prompt
                else self._nothing(None, "over_long")
            )
            if number in likelihoods:
                opinion = Opinion(reply.opinion.listed, question.candidates, np.array(likelihoods[number]))
                reply = reply._replace(opinion=opinion)
            replies.append(reply)
        return replies

    def _request(self, prompt: Prompt) -> Request:
        prompter, lead = self.prompter, prompt.lead.rstrip() * self._prefills
        expected = prompter.completion(prompt, prompt.proved.tolist(), [], len(prompt.proved))
        given = prompter.codec.count(lead) if lead else 0
        return Request(prompt.text, prompt.completion_tokens - given, lead, expected)

    def _choice(self, prompt: Prompt, candidates: Ints) -> Choice:
        """The separator ends a name, or one that begins another would always be the likelier."""
        codec, names = self.prompter.codec, self.prompter.wording.entities[candidates]
        endings = [prompt.lead + name + SEPARATOR.rstrip() for name in names]
        context, options = codec.encode_alternatives(prompt.text, endings)
        room = self.prompter.settings.max_tokens - len(context) - 1
        return Choice(context, [option[:room] for option in options])

    def _read(self, question: Question, prompt: Prompt, generation: Generation) -> Reply:
        text = prompt.lead.rstrip() * self._prefills + generation.text
        reading = self._reader.read(
            text, prompt.lead if self._checks_steps else None, finished=generation.finished
        )
        if reading is None:
            return self._nothing(text, "unparsed")
        # No missing fact could make an answer of an entity that a known fact rules out.
        settled = np.concatenate([question.known, certain_answers(Not(question.query), self.prompter.edges)])
        listed = np.array(list(dict.fromkeys(reading.guessed + reading.entities)), np.int32)
        opinion = Opinion(listed[~np.isin(listed, settled)])
        return Reply(opinion, text, reading, None if generation.finished else "cut_off")

    def _nothing(self, text: str | None, problem: str) -> Reply:
        return Reply(Opinion(), text, Reading([], [], [], False if self._checks_steps else None), problem)
