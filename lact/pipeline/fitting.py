"""From a graph to its link model, as a stage of a run."""

import logging
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from lact.errors import LactError
from lact.graph.graph import Graph
from lact.graph.load import GraphSource, load_graph
from lact.links.fit import Fitting
from lact.links.settings import LinkSettings
from lact.links.stored import StoredLinks, ranker_of
from lact.links.tuning import tune
from lact.pipeline.configure import configure, read_config
from lact.pipeline.stages import CHECKPOINTS, graph_inputs, prepare_stage
from lact.store.atomic import remove
from lact.store.precision import uses_bf16
from lact.store.run import Inputs, Run

log = logging.getLogger(__name__)


def fit_links(
    graph: GraphSource,
    output: str | Path,
    *,
    config: str | Path | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Path:
    """Fit the link model in the run `output`, continuing an interrupted call.

    `options` are those of `LinkSettings`, and win over those in the file `config`.
    """
    settings = configure(LinkSettings, read_config(config) | options)
    loaded, run = load_graph(graph), Run(Path(output))
    _check_fittable(loaded)
    with Run.create(run.folder).locked():
        _fit_stage(run, loaded, settings, overwrite)
    return run.folder


def links_for(run: Run, graph: Graph, source: Run | None) -> Inputs:
    """The inputs of the link model to ground on: the run's own, that of the run `source`, or the default."""
    _check_fittable(graph)
    wanted = graph_inputs(graph)
    recorded = (
        each.inputs(stage) for each in (run, source) if each for stage in ("links", CHECKPOINTS["links"])
    )
    fitting = (inputs for inputs in recorded if inputs and inputs | wanted == inputs)
    return next(fitting, LinkSettings().model_dump() | wanted)


def ensure_links(run: Run, graph: Graph, inputs: Inputs, source: Run | None, *, overwrite: bool) -> None:
    """Give a locked run the link model that `links_for` chose."""
    if source and source.has("links", inputs) and not run.has("links", inputs):
        prepare_stage(run, "links", graph, inputs, inputs, overwrite=overwrite)
        with run.writing("links", inputs) as folder:
            shutil.copytree(source.path("links"), folder, dirs_exist_ok=True)
        remove(run.path(CHECKPOINTS["links"]))
    if not run.has("links", inputs):
        settings = configure(
            LinkSettings, {k: v for k, v in inputs.items() if k in LinkSettings.model_fields}
        )
        _fit_stage(run, graph, settings, overwrite)


def _check_fittable(graph: Graph) -> None:
    if not len(graph.triples["train"]):
        raise LactError("The graph has no training triples to fit a link model on.")


def _fit_stage(run: Run, graph: Graph, settings: LinkSettings, overwrite: bool) -> None:
    inputs = settings.model_dump() | graph_inputs(graph)
    checkpoints = run.path(CHECKPOINTS["links"])
    if run.has("links", inputs):
        log.info("%s already holds this link model.", run.folder)
    else:
        prepare_stage(run, "links", graph, inputs, inputs, overwrite=overwrite)
        bf16, triples = uses_bf16(settings.precision), graph.triples
        fitting = Fitting(triples["train"], triples["valid"], settings, bf16, checkpoints)
        model, fold_model, reserved = fitting.run()
        if len(triples["valid"]) and settings.tuning_queries:
            ranker = ranker_of(model, graph.edges("train"))
            tune(ranker, graph, settings.tuning_queries, settings.seed)
            model.weights = ranker.weights
        if settings.all_facts:
            model = fitting.absorb(model, graph.edges("all"))
        with run.writing("links", inputs) as folder:
            StoredLinks(folder, graph).save(model, replace(fold_model, weights=model.weights), reserved)
        log.info("Saved the link model in %s.", run.path("links"))
    remove(checkpoints)
