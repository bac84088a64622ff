"""Answers to one query, or to a file of them."""

import json
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm import tqdm

from lact.answer.answerer import RANKED, Answerer
from lact.answer.blend import Blend, fit_blend
from lact.answer.explain import PREDICTED, Asked, result_of
from lact.answer.model import Model, choose_model
from lact.answer.predictions import prediction_lines, write_predictions
from lact.answer.settings import AnswerSettings
from lact.answer.speaker import Speaker
from lact.errors import LactError
from lact.graph.graph import THROUGH, Observed, splits_in
from lact.graph.load import GraphSource, find_run, load_graph
from lact.launch import led_by_first, share_out
from lact.links.trials import sample_trials
from lact.pipeline.asking import check_top
from lact.pipeline.configure import configure, within_context
from lact.pipeline.stages import trained_stages
from lact.query.cases import Case, read_cases
from lact.query.conditions import Estimates, Numbers
from lact.query.text import parse_limited
from lact.query.tree import Compare, has_conditions
from lact.store.run import key_of

if TYPE_CHECKING:
    from lact.links.stored import StoredLinks

log = logging.getLogger(__name__)

_BLEND_FILE = "blend.json"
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
        self._blends = bool(self.model and self._link_inputs and self.settings.use in ("auto", "both"))
        self.blend = self._stored_blend()
        if self._is_idle():
            log.info("Validation gave the language model no weight, so the link model answers alone.")
            self.model, self.blend, self._blends = None, None, False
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

    def write(self, cases: list[Case], output: Path, observed: Observed, top: int) -> None:
        """Write a predictions file, continuing an interrupted one."""
        check_top(top)
        key, seen = self.key(cases, observed, top), self.seen(observed, cases)

        def lines(done: int) -> Iterator[str]:
            # Rounding depends on a query's chunk, so those are the same after a break, and for any launch.
            size = self._speaker.backend.chunk_size if self._speaker else _QUERIES_PER_CHUNK
            chunks = [cases[start : start + size] for start in range(done - done % size, len(cases), size)]
            answered = share_out(partial(self._lines, observed, seen, top), chunks)
            return islice(chain.from_iterable(answered), done % size, None)

        write_predictions(output, key, len(cases), lines)

    def _lines(
        self, observed: Observed, seen: Observed, top: int, chunks: Sequence[Sequence[Case]]
    ) -> Iterator[list[str]]:
        ids = np.array(self.graph.entities.ids, dtype=object)
        for cases in chunks:
            with redirect_stdout(sys.stderr):
                lines = prediction_lines(self.answerer(observed), cases, ids, seen, top)
            yield lines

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
        if not (self.run and self._blends and per_type and len(self.graph.triples["valid"])):
            return
        stage, inputs = self._blend_stage, {"per_type": per_type}
        if (
            self.run.has(stage, inputs)
            or (keep_any and self.run.inputs(stage))
            or self.seen("train") != "train"
        ):
            return
        trials = sample_trials(self.graph, "valid", per_type, seed=1)
        answerer = replace(self.answerer("train"), scores_candidates=True)
        with redirect_stdout(sys.stderr):
            answers = answerer.answer([trial.query for trial in trials])
            outcomes = list(
                tqdm(answers, "blending", len(trials), unit=" queries", smoothing=0, disable=None)
            )
        opinions = [outcome.reply.opinion for outcome in outcomes if outcome.reply]
        self.blend = fit_blend(trials, [outcome.parts["links"] for outcome in outcomes], opinions)
        self._answerers.clear()
        with self.run.writing(stage, inputs) as folder:
            (folder / _BLEND_FILE).write_text(json.dumps(self.blend._asdict()))
        verdict = "improves on" if any(self.blend) else "gets no weight beside"
        log.info("On %d validation queries, the language model %s the link model.", len(trials), verdict)

    @cached_property
    def _blend_stage(self) -> str:
        assert self.model
        inputs = self.model.identity() | self.settings.model_dump(include={"served_model", *_OPINION})
        return f"blends/{key_of(inputs | {'links': self._link_inputs})}"

    def _is_idle(self) -> bool:
        """Whether validation gave the language model no weight, and nobody asked for it."""
        if (
            not self.run
            or self.blend != Blend()
            or self.settings.use != "auto"
            or self.settings.names_a_model
        ):
            return False
        return self.run.inputs(self._blend_stage) is not None

    def _stored_blend(self) -> Blend | None:
        """A model that validation has not weighed gets no weight."""
        if not (self.run and self._blends):
            return None
        path = self.run.path(self._blend_stage) / _BLEND_FILE
        try:
            return Blend(**{name: float(value) for name, value in json.loads(path.read_bytes()).items()})
        except FileNotFoundError:
            return Blend()
        except (ValueError, TypeError, AttributeError) as error:
            raise LactError(f"{path} is damaged: {error}") from None

    @cached_property
    def _links(self) -> "StoredLinks | None":
        if not (self.run and self._link_inputs):
            return None
        from lact.links.stored import StoredLinks

        return StoredLinks(self.run.path("links"), self.graph)

    def _estimates(self, observed: Observed) -> Estimates:
        from lact.pipeline.estimates import MissingValues
        from lact.pipeline.estimating import Estimator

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


@led_by_first
def answer_queries(
    graph: GraphSource,
    queries: str | Path,
    output: str | Path,
    *,
    observed: Observed | None = None,
    top: int | None = None,
    **options: Any,
) -> None:
    """Write every known answer and up to `top` predicted ones for each query, continuing an earlier call.

    `observed` and `top` default to train and 500 for benchmark queries, which have a split, else all and 100.
    """
    if Path(queries).resolve() == Path(output).resolve():
        raise LactError("The predictions would replace the queries. Name another file with -o.")
    oracle = Oracle(graph, **options)
    cases = read_cases(Path(queries), oracle.graph)
    benchmark = any(case.split for case in cases)
    if top is None:
        top = RANKED if benchmark else PREDICTED
    oracle.write(cases, Path(output), observed or ("train" if benchmark else "all"), top)
