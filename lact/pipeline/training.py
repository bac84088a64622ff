"""From a graph to a tuned model, as the stages of a run."""

import logging
import sys
from contextlib import ExitStack, redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lact.answer.model import Model, weights_identity
from lact.corpus.dataset import read_dataset, write_dataset
from lact.corpus.settings import CorpusSettings
from lact.corpus.templates import Templates
from lact.corpus.tokens import Codec
from lact.errors import LactError
from lact.graph.load import GraphSource, find_run, load_graph
from lact.launch import is_first_process, led_by_first
from lact.links.stored import StoredLinks
from lact.pipeline.cards import write_card
from lact.pipeline.configure import configure, read_config, within_context
from lact.pipeline.corpus import training_examples
from lact.pipeline.fitting import ensure_links, links_for
from lact.pipeline.oracle import Oracle
from lact.pipeline.stages import graph_inputs, prepare_stage
from lact.query.cases import Case, read_cases
from lact.store.atomic import remove
from lact.store.run import Inputs, Run, key_of
from lact.train.curriculum import examples_needed
from lact.train.hardware import leave_process_group
from lact.train.settings import OPERATIONAL, TrainSettings
from lact.train.tune import Tuning, save_result

log = logging.getLogger(__name__)


def fine_tune(
    graph: GraphSource,
    output: str | Path,
    *,
    queries: str | Path | list[Case] | None = None,
    config: str | Path | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Path:
    """Train a model in the run `output`, continuing whatever an earlier call finished.

    `options` are those of `TrainSettings`, and win over those in the file `config`. Training queries are
    drawn from the graph unless `queries` gives them. Under a launcher, every process calls this.
    """
    settings = configure(TrainSettings, read_config(config) | options)
    run = Run(Path(output))
    base = Model.find(settings.model)
    if base.adapter_rank:
        raise LactError(f"{settings.model} is an adapter. Start from a model that has all its weights.")
    name = str(Path(base.name).resolve()) if Path(base.name).is_dir() else base.name
    if Path(name).is_relative_to(run.folder.resolve()):
        raise LactError("A run cannot be trained from its own model. Name another folder with -o.")
    settings = within_context(settings.model_copy(update={"model": name}), name)

    with redirect_stdout(sys.stderr):
        codec = Codec(name)
        tuning = Tuning(settings, run.path("checkpoints"))
        with ExitStack() as held:
            if inputs := _prepare(run, held, graph, queries, settings, codec, tuning.shards, overwrite):
                _train(run, tuning, codec, inputs)
        leave_process_group()
    if is_first_process() and run.inputs("links"):
        tuning.release()
        Oracle(run.folder, backend="transformers", precision=settings.precision).fit_blend(
            settings.blend_queries
        )
    return run.folder


@led_by_first
def _prepare(
    run: Run,
    held: ExitStack,
    given: GraphSource,
    queries: str | Path | list[Case] | None,
    settings: TrainSettings,
    codec: Codec,
    shards: int,
    overwrite: bool,
) -> Inputs | None:
    """Lock the run for as long as `held`, and give it its graph, link model and corpus.

    Returns the model's inputs, unless the run has that model already.
    """
    graph, source = load_graph(given), find_run(given)
    if split := Model.find(settings.model).held_out_seen(graph):
        raise LactError(f"{settings.model} has seen this graph's {split} triples. Start from another model.")
    cases = read_cases(Path(queries), graph) if isinstance(queries, str | Path) else queries or []
    held.enter_context(Run.create(run.folder).locked())
    if held_out := {case.split for case in cases} - {None, "train"}:
        raise LactError(f"A model may not be trained on {held_out.pop()} queries. Sample with --split train.")
    if cases:
        settings = settings.model_copy(update={"examples": len(cases)})
    templates = Templates.load(settings, settings.templates)
    counts = examples_needed(settings)
    link_inputs = links_for(run, graph, source) if settings.style == "grounded" else None
    corpus_inputs = {
        "links": link_inputs,
        **graph_inputs(graph),
        **settings.model_dump(include=set(CorpusSettings.model_fields)),
        "model": weights_identity(settings.model),
        "templates": asdict(templates),
        "queries": key_of({"texts": [case.text for case in cases]}) if cases else list(counts.values()),
    }
    inputs = settings.model_dump(exclude=set(OPERATIONAL)) | corpus_inputs
    progress = inputs | {"shards": shards}

    if run.has("model", inputs):
        log.info("%s already holds this model.", run.folder)
        remove(run.path("checkpoints"))
        return None
    prepare_stage(
        run, "model", graph, inputs, progress, overwrite=overwrite, along=["links"] if link_inputs else []
    )
    if link_inputs:
        ensure_links(run, graph, link_inputs, source, overwrite=overwrite)
    if not run.has("corpus", corpus_inputs):
        links = StoredLinks(run.path("links"), graph) if link_inputs else None
        with run.writing("corpus", corpus_inputs) as folder:
            write_dataset(folder, training_examples(graph, links, cases, settings, counts, templates, codec))
    return inputs


def _train(run: Run, tuning: Tuning, codec: Codec, inputs: Inputs) -> None:
    if run.inputs("corpus") is None:
        raise LactError(f"This process cannot see {run.folder}. Put the run on a disk that all nodes share.")
    trainer = tuning.train(read_dataset(run.path("corpus")), codec)
    if not is_first_process():
        save_result(trainer, run.path("checkpoints"))
        return
    with run.writing("model", inputs) as folder:
        save_result(trainer, folder)
        write_card(folder, run, load_graph(run.folder), inputs)
    remove(run.path("checkpoints"))
    log.info("Saved the model in %s.", run.path("model"))
