"""A graph with whichever models its run has, ready for questions."""

import logging
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from lact.answer.answerer import Answerer
from lact.answer.blend import Blend
from lact.answer.explain import Asked, result_of
from lact.answer.model import Model, choose_model
from lact.answer.settings import AnswerSettings
from lact.answer.speaker import Speaker
from lact.errors import LactError
from lact.graph.graph import THROUGH, Observed, splits_in
from lact.graph.load import GraphSource, find_run, load_graph
from lact.pipeline.asking import check_top
from lact.pipeline.blending import StoredBlend
from lact.pipeline.configure import configure, within_context
from lact.pipeline.stages import trained_stages
from lact.query.cases import Case
from lact.query.conditions import Estimates, Numbers
from lact.query.text import parse_limited
from lact.query.tree import Compare, has_conditions
from lact.store.run import key_of

if TYPE_CHECKING:
    from lact.links.stored import StoredLinks

log = logging.getLogger(__name__)

_QUERIES_PER_CHUNK = 64
# The settings that change a model's opinion, whichever back end runs it.
_OPINION = {"candidates", "prefill", "real_names"}


class Oracle:
    """A graph or run with its models, loaded once for many questions. `options` are `AnswerSettings`."""

    def __init__(self, graph: GraphSource, **options: Any) -> None:
        self.settings = configure(AnswerSettings, options)
        self.run = find_run(graph)
        self.graph = load_graph(graph)
        self._link_inputs = self.run.inputs("links") if self.run else None
        self._numeric_inputs = self.run.inputs("numeric") if self.run else None
        self.model = self._find_model()
        if self.model and self.settings.use == "language" and not self.model.prompting.guess_count:
            self._link_inputs = None
        self._stored_blend = self._find_blend()
        self.blend = self._stored_blend.load() if self._stored_blend else None
        if self._is_idle():
            log.info("Validation gave the language model no weight, so the link model answers alone.")
            self.model = self.blend = self._stored_blend = None
        self._speaker = self._new_speaker()
        self._answerers: dict[Observed, Answerer] = {}

    @property
    def models(self) -> list[str]:
        return [
            name
            for name, has in (
                ("link model", self._link_inputs),
                ("language model", self.model),
                ("numeric model", self._numeric_inputs),
            )
            if has
        ]

    @property
    def knows_all_facts(self) -> bool:
        return bool(self._link_inputs and self._link_inputs.get("all_facts"))

    def ask(
        self, query: str, *, top: int | None = None, observed: Observed = "all", explain: bool = False
    ) -> dict[str, Any]:
        """What `lact ask --json` prints: known answers, then predicted ones, at most `top` in all."""
        with redirect_stdout(sys.stderr):
            return self.ask_many([self.read(query, top=top, explain=explain)], observed)[0]

    def read(self, query: str, *, top: int | None = None, predicted: int = 0, explain: bool = False) -> Asked:
        """Check a question. `predicted` of its `top` places are kept for predicted answers."""
        check_top(top)
        return Asked(*parse_limited(query, self.graph), top, predicted, explain)

    def ask_many(self, questions: Sequence[Asked], observed: Observed = "all") -> list[dict[str, Any]]:
        """The questions share the models' matrix products."""
        answerer = self.answerer(observed)
        top = max((asked.top or 0 for asked in questions), default=0)
        outcomes = answerer.answer([asked.query for asked in questions], top, traced=True)
        return [
            result_of(asked, outcome, answerer) for asked, outcome in zip(questions, outcomes, strict=True)
        ]

    def warm_up(self, queries: Sequence[str]) -> None:
        """Load what the first question would. A server is left alone, since it may start later."""
        answerer = self.answerer("all")
        if self._speaker and self._speaker.backend_name != "server":
            _ = self._speaker.backend
        if self._numeric_inputs:
            answerer.numbers.chances(Compare(0))
        questions = [self.read(query, top=1, explain=True) for query in queries]
        outcomes = replace(answerer, speaker=None).answer([asked.query for asked in questions], traced=True)
        for asked, outcome in zip(questions, outcomes, strict=True):
            result_of(asked, outcome, answerer)

    def restart_backend(self) -> None:
        self._speaker = self._new_speaker()
        self._answerers.clear()

    @property
    def chunk_size(self) -> int:
        """How many queries keep the models busy."""
        return self._speaker.backend.chunk_size if self._speaker else _QUERIES_PER_CHUNK

    def __getstate__(self) -> dict[str, Any]:
        """Another process of the launch loads the models for itself."""
        unloaded: dict[str, Any] = {"_answerers": {}, "_speaker": self._new_speaker()}
        return {name: value for name, value in vars(self).items() if name != "_links"} | unloaded

    def _new_speaker(self) -> Speaker | None:
        return Speaker(self.model, self.settings) if self.model else None

    def key(self, cases: list[Case], observed: Observed, top: int) -> str:
        """Changes with anything that could change the predictions."""
        inputs = {
            "graph": self.graph.fingerprint,
            "queries": [c.text for c in cases],
            "observed": observed,
            "top": top,
            "links": self._link_inputs,
            "numeric": self._numeric_inputs if _any_conditions(cases) else None,
        }
        if self._speaker:
            inputs |= self._speaker.model.identity() | {
                "backend": self._speaker.backend_name,
                "blend": self.blend,
            }
            inputs |= self.settings.model_dump(
                include={"server", "served_model", "precision", "use", *_OPINION}
            )
        return key_of(inputs)

    def seen(self, observed: Observed, cases: Sequence[Case] = ()) -> Observed:
        """What predictions have seen: a model tuned on another graph may have trained on held-out triples."""
        if self.knows_all_facts:
            return "all"
        if self._numeric_inputs and _any_conditions(cases):
            followed = [
                split for split in splits_in(self._numeric_inputs["edges"]) if len(self.graph.triples[split])
            ]
            observed = max(observed, THROUGH[followed[-1]], key=lambda each: len(splits_in(each)))
        split = self.model.held_out_seen(self.graph) if self.model else None
        return THROUGH[split] if split and split not in splits_in(observed) else observed

    def fit_blend(self, per_type: int, *, keep_any: bool = False) -> None:
        """Weigh the language model on so many validation queries of each type, and keep that in the run.

        With `keep_any`, weights that were fitted on another number of queries will do.
        """
        stored = self._stored_blend
        if not (stored and per_type and len(self.graph.triples["valid"])):
            return
        if stored.fitted_on == per_type or (keep_any and stored.fitted_on) or self.seen("train") != "train":
            return
        self.blend = stored.fit(self.answerer("train"), self.graph, per_type)
        self._answerers.clear()

    def _find_blend(self) -> StoredBlend | None:
        if not (self.run and self.model and self._link_inputs and self.settings.use in ("auto", "both")):
            return None
        inputs = self.model.identity() | self.settings.model_dump(include={"served_model", *_OPINION})
        return StoredBlend(self.run, f"blends/{key_of(inputs | {'links': self._link_inputs})}")

    def _is_idle(self) -> bool:
        """Whether validation gave the language model no weight, and nobody asked for it."""
        weightless = self._stored_blend and self._stored_blend.fitted_on and self.blend == Blend()
        return bool(weightless) and self.settings.use == "auto" and not self.settings.names_a_model

    @cached_property
    def _links(self) -> StoredLinks | None:
        if not (self.run and self._link_inputs):
            return None
        from lact.links.stored import StoredLinks

        return StoredLinks(self.run.path("links"), self.graph)

    def _estimates(self, observed: Observed) -> Estimates:
        from lact.pipeline.estimating import Estimator
        from lact.pipeline.missing_values import MissingValues

        assert self.run
        return MissingValues(Estimator(self.run.folder, self.graph), observed)

    def _find_model(self) -> Model | None:
        settings = self.settings
        if settings.use == "links":
            if not self._link_inputs:
                raise LactError("--use links needs a run with a link model. Make one with `lact fit`.")
            if settings.names_a_model:
                raise LactError(
                    "With --use links no language model answers, so it makes no sense to name one."
                )
            return None
        model = choose_model(self.run, settings.model)
        if model is None:
            if settings.names_a_model or settings.use == "language":
                raise LactError("There is no model to answer with. Name a trained run, or pass --model.")
            if self.run and any(stage.endswith("checkpoints") for stage in trained_stages(self.run)):
                log.warning("%s has unfinished training, which does not answer yet.", self.run.folder)
            return None
        prompting = model.prompting
        if prompting.guess_count and not self._link_inputs:
            log.warning("This model reads predicted facts, and gets none. Add a link model with `lact fit`.")
        if settings.max_tokens:
            prompting = prompting.model_copy(update={"max_tokens": settings.max_tokens})
        if settings.model or settings.max_tokens:
            prompting = within_context(prompting, model.base)
        return replace(model, prompting=prompting)

    def answerer(self, observed: Observed) -> Answerer:
        if observed not in self._answerers:
            self._answerers[observed] = Answerer(
                self.graph.vocabulary,
                self.graph.edges(observed),
                self._links.ranker(observed) if self._links else None,
                self._speaker,
                self.blend,
                scores_candidates=bool(self.blend and self.blend.likelihood),
                numbers=Numbers(
                    self.graph, observed, partial(self._estimates, observed) if self._numeric_inputs else None
                ),
            )
        return self._answerers[observed]


def _any_conditions(cases: Sequence[Case]) -> bool:
    return any(has_conditions(case.query) for case in cases)
