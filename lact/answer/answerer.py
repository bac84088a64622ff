"""Known answers from the graph, then what a language model adds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lact.answer.backend import Backend, Request
from lact.answer.speaker import Speaker
from lact.corpus.prompter import Prompter, Reading
from lact.graph.edges import Edges
from lact.graph.graph import Vocabulary
from lact.query.execute import certain_answers, execute
from lact.query.tree import Not, Query


@dataclass(frozen=True, slots=True)
class Outcome:
    known: list[int]
    predicted: list[int]
    completion: str | None = None
    reading: Reading | None = None
    problem: str | None = None  # over_long, unparsed or cut_off

    @property
    def scores(self) -> list[float]:
        """1 for a known answer. A predicted one's gives its place in the list, and is no probability."""
        return [1.0] * len(self.known) + [1 / (2 + place) for place in range(len(self.predicted))]


class Answerer:
    """Answers from the edges of one `observed` setting and, if there is one, a language model."""

    def __init__(self, vocabulary: Vocabulary, edges: Edges, speaker: Speaker | None) -> None:
        self.edges = edges
        self._vocabulary = vocabulary
        self._speaker = speaker
        self._prompter: Prompter | None = None

    def answer(self, queries: Sequence[Query]) -> Iterator[Outcome]:
        speaker = self._speaker
        if speaker is None:
            yield from (Outcome(execute(query, self.edges).tolist(), []) for query in queries)
        elif queries:
            model, size = speaker.model, speaker.backend.chunk_size
            self._prompter = self._prompter or Prompter(
                self._vocabulary, self.edges, model.prompting, model.templates, speaker.codec
            )
            for start in range(0, len(queries), size):
                yield from self._answer_chunk(queries[start : start + size], self._prompter, speaker.backend)

    def _answer_chunk(
        self, queries: Sequence[Query], prompter: Prompter, backend: Backend
    ) -> Iterator[Outcome]:
        prompts = [prompter.prompt(query) for query in queries]
        requests = [Request(prompt.text, prompt.completion_tokens) for prompt in prompts if prompt]
        generations = iter(backend.generate(requests) if requests else ())
        nothing = Reading([], [], False if prompter.settings.decompose else None)
        for query, prompt in zip(queries, prompts, strict=True):
            known = execute(query, self.edges)
            if prompt is None:
                yield Outcome(known.tolist(), [], None, nothing, "over_long")
                continue
            text, finished = next(generations)
            reading = prompter.read(prompt, text, finished=finished)
            if reading is None:
                yield Outcome(known.tolist(), [], text, nothing, "unparsed")
                continue
            # No missing fact could make an answer of an entity that a known fact rules out.
            settled = np.concatenate([known, certain_answers(Not(query), self.edges)])
            listed = np.array(reading.entities, np.int32)
            predicted = listed[~np.isin(listed, settled)].tolist()
            yield Outcome(known.tolist(), predicted, text, reading, None if finished else "cut_off")
