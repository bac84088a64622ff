"""From a graph to a tuned model, as the stages of a run."""

import logging
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lact.answer.model import Model, weights_identity
from lact.corpus.dataset import read_dataset, write_dataset
from lact.corpus.settings import CorpusSettings
from lact.corpus.templates import Templates
from lact.corpus.tokens import Codec
from lact.errors import LactError
from lact.graph.graph import Graph
from lact.graph.load import GraphSource, find_run, load_graph
from lact.links.stored import StoredLinks
from lact.pipeline.answering import Oracle
from lact.pipeline.configure import configure, read_config, within_context
from lact.pipeline.corpus import training_examples
from lact.pipeline.fitting import ensure_links, links_for
from lact.pipeline.stages import graph_inputs, prepare_stage
from lact.query.cases import Case, read_cases
from lact.store.atomic import remove
from lact.store.run import Run, key_of
from lact.train.curriculum import examples_needed
from lact.train.hardware import is_first_process, leave_process_group, wait_for_everyone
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
    # The other processes need only the corpus.
    loaded = load_graph(graph) if is_first_process() else None
    base = Model.find(settings.model)
    if base.adapter_rank:
        raise LactError(f"{settings.model} is an adapter. Start from a model that has all its weights.")
    if loaded and (split := base.held_out_seen(loaded)):
        raise LactError(f"{settings.model} has seen this graph's {split} triples. Start from another model.")
    name = str(Path(base.name).resolve()) if Path(base.name).is_dir() else base.name
    if Path(name).is_relative_to(run.folder.resolve()):
        raise LactError("A run cannot be trained from its own model. Name another folder with -o.")
    settings = within_context(settings.model_copy(update={"model": name}), name)

    with redirect_stdout(sys.stderr):
        codec = Codec(name)
        tuning = Tuning(settings, run.path("checkpoints"))
        if loaded is None:
            _follow(run, tuning, codec)
        else:
            cases = read_cases(Path(queries), loaded) if isinstance(queries, str | Path) else queries
            with Run.create(run.folder).locked():
                _lead(run, tuning, codec, loaded, find_run(graph), cases, settings, overwrite)
        leave_process_group()
    if loaded and run.inputs("links"):
        tuning.release()
        Oracle(run.folder, backend="transformers", precision=settings.precision).fit_blend(
            settings.blend_queries
        )
    return run.folder


def _lead(
    run: Run,
    tuning: Tuning,
    codec: Codec,
    graph: Graph,
    source: Run | None,
    cases: list[Case] | None,
    settings: TrainSettings,
    overwrite: bool,
) -> None:
    if held_out := {case.split for case in cases or ()} - {None, "train"}:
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
    progress = inputs | {"shards": tuning.shards}

    if run.has("model", inputs):
        log.info("%s already holds this model.", run.folder)
        remove(run.path("checkpoints"))
        wait_for_everyone()
        return
    prepare_stage(
        run, "model", graph, inputs, progress, overwrite=overwrite, along=["links"] if link_inputs else []
    )
    if link_inputs:
        ensure_links(run, graph, link_inputs, source, overwrite=overwrite)
    if not run.has("corpus", corpus_inputs):
        links = StoredLinks(run.path("links"), graph) if link_inputs else None
        with run.writing("corpus", corpus_inputs) as folder:
            write_dataset(folder, training_examples(graph, links, cases, settings, counts, templates, codec))
    wait_for_everyone()

    trainer = tuning.train(read_dataset(run.path("corpus")), codec)
    with run.writing("model", inputs) as folder:
        save_result(trainer, folder)
    remove(run.path("checkpoints"))
    log.info("Saved the model in %s.", run.path("model"))


def _follow(run: Run, tuning: Tuning, codec: Codec) -> None:
    wait_for_everyone()
    if run.inputs("checkpoints") is not None:
        save_result(tuning.train(read_dataset(run.path("corpus")), codec), run.path("checkpoints"))
    elif run.inputs("model") is None:
        raise LactError(f"This process cannot see {run.folder}. Put the run on a disk that all nodes share.")
