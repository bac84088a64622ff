"""Known answers from the graph, ranked with what a link model and a language model add."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby, islice

import numpy as np

from lact.answer.blend import Blend
from lact.answer.consultant import Consultant, Question, Reply
from lact.answer.speaker import Speaker
from lact.evidence.guesses import Guess, best_guesses
from lact.graph.edges import Edges, Ints
from lact.graph.graph import Vocabulary
from lact.links.ranking import Ranker, Ranking, Trace, Weights
from lact.query.conditions import Numbers
from lact.query.execute import execute
from lact.query.tree import Query, has_conditions

# So many predicted answers are ranked at least, so that asking for fewer changes none of them.
RANKED = 500


@dataclass(frozen=True, slots=True)
class Outcome:
    known: Ints
    ranking: Ranking  # of known and predicted answers together
    parts: dict[str, Ranking] = field(default_factory=dict)  # each model's own, if two were blended
    reply: Reply | None = None
    trace: Trace | None = None


@dataclass
class Answerer:
    """Answers from the edges of one `observed` setting, with whichever models it has."""

    vocabulary: Vocabulary
    edges: Edges
    ranker: Ranker | None
    speaker: Speaker | None
    blend: Blend | None  # None leaves the ranking to the language model, and the link model to its prompts
    scores_candidates: bool
    numbers: Numbers

    def answer(
        self, queries: Sequence[Query], top: int = RANKED, *, traced: bool = False
    ) -> Iterator[Outcome]:
        """At least `top` predicted answers are ranked, if there are so many."""
        for conditional, run in groupby(queries, has_conditions):
            yield from (self._conditional if conditional else self._relational)(list(run), top, traced)

    def prompt_text(self, query: Query) -> str:
        """What the language model is asked, or nothing if that would be too long."""
        ((_, guesses),) = self._linked([query], RANKED, traced=False)
        prompt = self._consultant.prompter.prompt(query, guesses=guesses)
        return prompt.text if prompt else ""

    def _conditional(self, queries: Sequence[Query], top: int, traced: bool) -> Iterator[Outcome]:
        """The language model has never seen a condition, and the answers' calibration is for edges alone."""
        predictor, weights = (
            (self.ranker.predictor, self.ranker.weights) if self.ranker else (None, Weights())
        )
        ranker = Ranker(self.edges, predictor, weights._replace(slope=1, offset=0), self.numbers.chances)
        for query, trace in zip(queries, ranker.trace(queries), strict=True):
            known = self.numbers.answers(query)
            yield Outcome(
                known, ranker.ranking(trace, known, max(top, RANKED)), trace=trace if traced else None
            )

    def _relational(self, queries: Sequence[Query], top: int, traced: bool) -> Iterator[Outcome]:
        linked = self._linked(queries, max(top, RANKED), traced)
        if self.speaker is None:
            yield from (outcome for outcome, _ in linked)
            return
        pending = zip(queries, linked, strict=True)
        while queries and (chunk := list(islice(pending, self.speaker.backend.chunk_size))):
            count = self.speaker.settings.candidates if self.ranker and self.scores_candidates else 0
            questions = [
                Question(
                    query, outcome.known, guesses, outcome.ranking.without(outcome.known).entities[:count]
                )
                for query, (outcome, guesses) in chunk
            ]
            for (_, (outcome, _)), reply in zip(chunk, self._consultant.consult(questions), strict=True):
                yield self._blended(outcome, reply)

    @cached_property
    def _consultant(self) -> Consultant:
        assert self.speaker
        return Consultant(self.vocabulary, self.edges, self.speaker)

    def _linked(
        self, queries: Sequence[Query], top: int, traced: bool
    ) -> Iterator[tuple[Outcome, list[Guess]]]:
        ranker = self.ranker
        if ranker is None:
            for query in queries:
                known = execute(query, self.edges)
                yield Outcome(known, Ranking(known, np.ones(len(known)))), []
            return
        wanted = self.speaker.model.prompting.guess_count if self.speaker else 0
        for query, trace in zip(queries, ranker.trace(queries), strict=True):
            known = execute(query, self.edges)
            ranking = ranker.ranking(trace, known, top)
            guesses = best_guesses(trace, self.edges, ranking, known, wanted) if wanted else []
            yield Outcome(known, ranking, trace=trace if traced else None), guesses

    def _blended(self, linked: Outcome, reply: Reply) -> Outcome:
        known, listed = linked.known, reply.opinion.listed
        # A listed answer's score gives its place, and is no probability.
        scores = np.concatenate([np.ones(len(known)), 1 / (2 + np.arange(len(listed)))])
        language = Ranking(np.concatenate([known, listed]), scores)
        if self.ranker is None or self.blend is None:
            return replace(linked, ranking=language, reply=reply)
        ranking = self.blend.apply(linked.ranking, known, reply.opinion)
        return replace(
            linked, ranking=ranking, parts={"language": language, "links": linked.ranking}, reply=reply
        )
