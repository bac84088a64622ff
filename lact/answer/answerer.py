"""Known answers from the graph, then what a language model adds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module

import numpy as np

from lact.answer.backend import Backend, Request, backend_name
from lact.answer.model import Model
from lact.answer.settings import AnswerSettings
from lact.corpus.prompter import Prompter, Reading
from lact.corpus.tokens import Codec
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
    """Gives the known answers alone."""

    def __init__(self, edges: Edges) -> None:
        self.edges = edges

    def answer(self, queries: Sequence[Query]) -> Iterator[Outcome]:
        return (Outcome(execute(query, self.edges).tolist(), []) for query in queries)


class ModelAnswerer(Answerer):
    def __init__(self, vocabulary: Vocabulary, edges: Edges, model: Model, settings: AnswerSettings) -> None:
        super().__init__(edges)
        self.model = model
        self._settings = settings
        self._vocabulary = vocabulary

    @cached_property
    def _prompter(self) -> Prompter:
        model = self.model
        return Prompter(self._vocabulary, self.edges, model.prompting, model.templates, Codec(model.name))

    @cached_property
    def _backend(self) -> Backend:
        name = backend_name(self._settings)
        kind = getattr(import_module(f"lact.answer.{name}_backend"), f"{name.title()}Backend")
        backend: Backend = kind(self.model, self._prompter.codec, self._settings)
        return backend

    def answer(self, queries: Sequence[Query]) -> Iterator[Outcome]:
        start = 0
        while start < len(queries):
            chunk = queries[start : start + self._backend.chunk_size]
            yield from self._answer_chunk(chunk)
            start += len(chunk)

    def _answer_chunk(self, queries: Sequence[Query]) -> Iterator[Outcome]:
        prompts = [self._prompter.prompt(query) for query in queries]
        requests = [Request(prompt.text, prompt.completion_tokens) for prompt in prompts if prompt]
        generations = iter(self._backend.generate(requests) if requests else ())
        nothing = Reading([], [], False if self.model.prompting.decompose else None)
        for query, prompt in zip(queries, prompts, strict=True):
            known = execute(query, self.edges)
            if prompt is None:
                yield Outcome(known.tolist(), [], None, nothing, "over_long")
                continue
            text, finished = next(generations)
            reading = self._prompter.read(prompt, text, finished=finished)
            if reading is None:
                yield Outcome(known.tolist(), [], text, nothing, "unparsed")
                continue
            # No missing fact could make an answer of an entity that a known fact rules out.
            settled = np.concatenate([known, certain_answers(Not(query), self.edges)])
            listed = np.array(reading.entities, np.int32)
            predicted = listed[~np.isin(listed, settled)].tolist()
            yield Outcome(known.tolist(), predicted, text, reading, None if finished else "cut_off")
