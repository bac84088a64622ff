"""A run's report: what its models score, how they were trained, and some of their answers."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lact.errors import LactError
from lact.graph.graph import Graph
from lact.graph.load import load_graph
from lact.launch import led_by_first
from lact.pipeline.evaluation import answer_and_score
from lact.pipeline.review import Review
from lact.query.decompose import DIFFICULTIES
from lact.report.numbers import error_parts
from lact.report.page import write_page
from lact.report.parts import Chart, Part, Section, Table
from lact.report.tables import score_parts
from lact.store.lines import read_rows
from lact.store.run import Run

log = logging.getLogger(__name__)

_MOST_POINTS = 600
_MOST_ATTRIBUTES = 24
_LENGTH_SAMPLE = 2000
_WIDE_RANGE = 1000


@led_by_first
def write_report(run: str | Path, output: str | Path | None = None, **options: Any) -> dict[str, Any] | None:
    """Write one HTML page, by default the run's report.html. `options` are those of `evaluate`.

    Returns the scores of the queries, if the run has a model for those and held-out triples.
    """
    found = Run.find(run)
    if found is None or not any(found.inputs(stage) for stage in ("links", "model", "numeric")):
        raise LactError(
            f"{run} is not a run with a model. Make one with `lact fit`, `train` or `numeric train`."
        )
    graph, scores = load_graph(run), None
    sections = [Section("Graph", [_sizes(graph)])]
    if found.inputs("links") or found.inputs("model"):
        saw_all = (found.inputs("links") or {}).get("all_facts")
        if saw_all or not len(graph.triples[options.get("split", "test")]):
            sections.append(Section("Scores", ["The run has no held-out triples to be scored on."]))
        else:
            evaluation = answer_and_score(run, **options)
            scores, review = evaluation.scores, Review(evaluation)
            sections += [
                Section("Scores", [*score_parts(scores), *review.calibration()]),
                Section("Answers", review.examples()),
            ]
    if found.inputs("model"):
        sections.append(Section("Tuning", [*_losses(found), *_lengths(found)]))
    if found.inputs("numeric"):
        sections.append(Section("Numbers", list(_numbers(found, graph))))
    path = Path(output) if output else found.path("report.html")
    write_page(path, f"lact: {found.folder.resolve().name}", sections)
    log.info("Wrote %s.", path)
    return scores


def _sizes(graph: Graph) -> Table:
    sizes = graph.sizes()
    return Table("", list(sizes), [[f"{count:,}" for count in sizes.values()]], text_columns=0)


def _losses(run: Run) -> Iterator[Chart]:
    rows = [row for _, row in read_rows(run.path("model") / "log.jsonl") if "loss" in row]
    ends = list({row["stage"]: row["step"] for row in rows}.values())[:-1]
    by_stage = {
        f"stage {stage}": [r for r in rows if r["stage"] == stage]
        for stage in sorted({r["stage"] for r in rows})
    }
    series = {
        name: ([row["step"] for row in own], [row["loss"] for row in own]) for name, own in by_stage.items()
    }
    yield Chart("Loss by stage", ("step", "loss"), series, logarithmic="y", marks=ends)
    series = {
        name: ([row["step"] for row in own], [row[f"loss_{name}"] for row in own])
        for name in DIFFICULTIES.values()
        if (own := [row for row in rows if f"loss_{name}" in row])
    }
    yield Chart("Loss by difficulty", ("step", "loss"), series, logarithmic="y", marks=ends)


def _lengths(run: Run) -> Iterator[Chart]:
    from lact.corpus.dataset import read_dataset
    from lact.corpus.tokens import Codec

    if not run.inputs("corpus"):
        return
    corpus, codec, lengths = (
        read_dataset(run.path("corpus")),
        Codec(str(run.path("model"))),
        defaultdict(list),
    )
    rows = corpus[:: len(corpus) // _LENGTH_SAMPLE + 1]
    for prompt, level in zip(rows["prompt"], rows["difficulty"], strict=True):
        lengths[level].append(len(codec.encode_prompt(prompt)))
    edges = np.histogram_bin_edges(np.concatenate(list(lengths.values())), 24)
    middles = ((edges[1:] + edges[:-1]) / 2).tolist()
    series = {
        DIFFICULTIES[level]: (middles, (100 * np.histogram(own, edges)[0] / len(own)).tolist())
        for level, own in sorted(lengths.items())
    }
    yield Chart("Lengths of the training prompts", ("tokens", "% of prompts"), series, "steps")


def _numbers(run: Run, graph: Graph) -> Iterator[Part]:
    from lact.pipeline.estimating import Estimator
    from lact.pipeline.numeric_scoring import predict_all

    if not len(values := graph.values["test"]):
        yield "The graph has no test values to be scored on."
        return
    estimator = Estimator(run.folder, graph)
    yield from error_parts(estimator.evaluate())
    attributes, counts = np.unique(values["attribute"], return_counts=True)
    for attribute in attributes[np.argsort(-counts, kind="stable")][:_MOST_ATTRIBUTES].tolist():
        own = np.random.default_rng(0).permutation(values[values["attribute"] == attribute])[:_MOST_POINTS]
        points = np.array([own["value"], predict_all(estimator.held_out_forecaster, own)[0]])
        is_wide = 0 < points.min() * _WIDE_RANGE < points.max()
        series = {"": (points[0].tolist(), points[1].tolist())}
        yield Chart(
            graph.attributes.ids[attribute],
            ("true", "predicted"),
            series,
            "points",
            "xy" if is_wide else "",
            True,
        )
