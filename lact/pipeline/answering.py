"""Answers to one query, or to a file of them."""

import logging
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

from lact.answer.answerer import Answerer
from lact.answer.model import Model, choose_model
from lact.answer.predictions import write_predictions
from lact.answer.settings import AnswerSettings
from lact.answer.speaker import Speaker
from lact.errors import LactError
from lact.graph.graph import THROUGH, Observed, splits_in
from lact.graph.load import GraphSource, find_run, load_graph
from lact.pipeline.configure import configure, within_context
from lact.query.cases import Case, read_cases
from lact.query.execute import certain_answers
from lact.query.text import parse_query
from lact.store.run import key_of

log = logging.getLogger(__name__)


class Oracle:
    """A graph or run with its model, loaded once for many questions. `options` are `AnswerSettings`."""

    def __init__(self, graph: GraphSource, **options: Any) -> None:
        self.settings = configure(AnswerSettings, options)
        self.run = find_run(graph)
        self.graph = load_graph(graph)
        self.model = self._find_model()
        self._speaker = Speaker(self.model, self.settings) if self.model else None
        self._answerers: dict[Observed, Answerer] = {}

    def ask(self, query: str, *, top: int | None = None, observed: Observed = "all") -> dict[str, Any]:
        """What `lact ask --json` prints: known answers, then predicted ones, at most `top` in all."""
        _check_top(top)
        tree = parse_query(query, self.graph)
        answerer, entities = self._answerer(observed), self.graph.entities
        with redirect_stdout(sys.stderr):
            (outcome,) = answerer.answer([tree])
        certain = set(certain_answers(tree, answerer.edges).tolist())
        known = set(outcome.known)
        ranked = list(zip(outcome.known + outcome.predicted, outcome.scores, strict=True))
        answers = [
            {
                "id": entities.ids[number],
                "label": entities.labels[number],
                "score": score,
                "status": "known" if number in known else "predicted",
                "rests_on_absence": number in known and number not in certain,
            }
            for number, score in ranked[:top]
        ]
        return {"answers": answers, "total": len(ranked), "problem": outcome.problem}

    def write(self, cases: list[Case], output: Path, observed: Observed, top: int | None) -> None:
        """Write a predictions file, continuing an interrupted one."""
        _check_top(top)
        key, seen = self.key(cases, observed, top), self.seen(observed)
        with redirect_stdout(sys.stderr):
            write_predictions(
                output, key, self._answerer(observed), cases, self.graph.entities.ids, seen, top
            )

    def key(self, cases: list[Case], observed: Observed, top: int | None) -> str:
        """Changes with anything that could change the predictions."""
        inputs = {
            "graph": self.graph.fingerprint,
            "queries": [c.text for c in cases],
            "observed": observed,
            "top": top,
        }
        if self._speaker:
            inputs |= self._speaker.model.identity() | {"backend": self._speaker.backend_name}
            inputs |= self.settings.model_dump(include={"server", "served_model", "precision"})
        return key_of(inputs)

    def seen(self, observed: Observed) -> Observed:
        """What predictions have seen: a model tuned on another graph may have trained on held-out triples."""
        split = self.model.held_out_seen(self.graph) if self.model else None
        return THROUGH[split] if split and split not in splits_in(observed) else observed

    def _find_model(self) -> Model | None:
        settings = self.settings
        model = choose_model(self.run, settings.model)
        if model is None:
            if settings.server or settings.backend != "auto":
                raise LactError("There is no model to answer with. Name a trained run, or pass --model.")
            if self.run:
                log.warning("%s has no trained model yet, so only known answers are given.", self.run.folder)
            return None
        prompting = model.prompting
        if settings.max_tokens:
            prompting = prompting.model_copy(update={"max_tokens": settings.max_tokens})
        if settings.model or settings.max_tokens:
            prompting = within_context(prompting, model.base)
        return replace(model, prompting=prompting)

    def _answerer(self, observed: Observed) -> Answerer:
        if observed not in self._answerers:
            self._answerers[observed] = Answerer(
                self.graph.vocabulary, self.graph.edges(observed), self._speaker
            )
        return self._answerers[observed]


def ask(
    graph: GraphSource, query: str, *, top: int | None = None, observed: Observed = "all", **options: Any
) -> dict[str, Any]:
    """Answer one query. To ask several, keep an `Oracle`."""
    return Oracle(graph, **options).ask(query, top=top, observed=observed)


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

    `observed` defaults to train for benchmark queries, which have a split, and otherwise to all.
    """
    if Path(queries).resolve() == Path(output).resolve():
        raise LactError("The predictions would replace the queries. Name another file with -o.")
    oracle = Oracle(graph, **options)
    cases = read_cases(Path(queries), oracle.graph)
    oracle.write(cases, Path(output), observed or ("train" if any(c.split for c in cases) else "all"), top)


def _check_top(top: int | None) -> None:
    if top is not None and top < 0:
        raise LactError("--top must not be negative.")
