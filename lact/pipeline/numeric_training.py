"""From a graph's numeric values to a trained model, as a stage of a run."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lact.errors import LactError
from lact.graph.graph import Graph
from lact.graph.load import GraphSource, load_graph
from lact.launch import is_first_process
from lact.pipeline.configure import configure, read_config
from lact.pipeline.stages import CHECKPOINTS, graph_inputs, prepare_stage
from lact.store.atomic import remove
from lact.store.lines import write_rows
from lact.store.precision import uses_bf16
from lact.store.run import Inputs, Run
from lact.train.budget import BYTES_PER_TRAINED, GPU_COUNTS
from lact.train.hardware import launcher_shards, leave_process_group, wait_for_everyone
from numeric.boosted.fit import fit_boosted
from numeric.boosted.stored import save_boosted
from numeric.calibration import calibrate
from numeric.facts import gather_facts
from numeric.forecast import Forecaster
from numeric.settings import BOOSTED, PAPER, BoostedSettings, NumericSettings
from numeric.stored import save_model

if TYPE_CHECKING:
    from numeric.training import Progress, Training

log = logging.getLogger(__name__)

# Sums and differences of values must stay finite, in float32 too where the model sees them raw.
_LARGEST = {"raw": 1e30, "scaled": 1e150}


def train_numeric(
    graph: GraphSource,
    output: str | Path,
    *,
    paper: bool = False,
    config: str | Path | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Path:
    """Train a model of the graph's values in the run `output`, continuing an interrupted call.

    `options` are those of `NumericSettings`. They win over the file `config`, and that over the paper's
    settings, if `paper` asks for them. Under a launcher, every process calls this.
    """
    settings = _settings(paper, config, options)
    loaded, run = load_graph(graph), Run(Path(output))
    check_trainable(loaded, settings)
    inputs = settings.model_dump() | graph_inputs(loaded)
    training = None
    if settings.method != "boosted":
        from numeric.training import Training

        training = Training(loaded, settings, bf16=uses_bf16(settings.precision))
    if is_first_process():
        with Run.create(run.folder).locked():
            _lead(run, training, loaded, settings, inputs, overwrite)
    elif training:
        wait_for_everyone()
        if run.inputs("graph") is None:
            raise LactError(f"This process cannot see {run.folder}. Put it on a disk that all nodes share.")
        if not run.has("numeric", inputs):
            _train(run, training)
    leave_process_group()
    return run.folder


def plan_numeric(
    graph: GraphSource, *, paper: bool = False, config: str | Path | None = None, **options: Any
) -> dict[str, Any]:
    """The examples, tokens, steps and memory of ChainsFormer with the options of `train_numeric`."""
    from numeric.budget import training_plan

    settings, loaded = _settings(paper, config, {"method": "chainsformer"} | options), load_graph(graph)
    check_trainable(loaded, settings)
    plan = training_plan(loaded, settings)
    weights, activations = plan["weights"] * BYTES_PER_TRAINED, plan.pop("activations")
    memory = [{"gpus": gpus, "weights": weights, "activations": activations // gpus} for gpus in GPU_COUNTS]
    return plan | {"memory": memory}


def _settings(paper: bool, config: str | Path | None, options: dict[str, Any]) -> NumericSettings:
    given = (PAPER if paper else {}) | read_config(config) | options
    settings = configure(NumericSettings, (BOOSTED if given.get("method") != "chainsformer" else {}) | given)
    if settings.method == "boosted" and (idle := sorted(given.keys() - BoostedSettings.model_fields.keys())):
        log.warning("Only --method chainsformer and stacked use these settings: %s.", ", ".join(idle))
    return settings


def check_trainable(graph: Graph, settings: NumericSettings) -> None:
    if settings.width % settings.heads:
        raise LactError(f"The width, {settings.width}, must be a multiple of the {settings.heads} heads.")
    if not len(graph.values["train"]):
        raise LactError(
            "The graph has no numeric training values. Add some with `lact update GRAPH --values FILE`."
        )
    limit = _LARGEST["raw" if settings.scale == "raw" else "scaled"]
    for values in graph.values.values():
        for _, attribute, value in values[np.abs(values["value"]) > limit][:1]:
            name = graph.attributes.ids[attribute]
            raise LactError(f"{name} has the value {value:g}, and the limit is {limit:g}. Use a larger unit.")
    if launcher_shards():
        raise LactError("This model is too small to shard. Launch it without DeepSpeed or FSDP.")


def _lead(
    run: Run,
    training: Training | None,
    graph: Graph,
    settings: NumericSettings,
    inputs: Inputs,
    overwrite: bool,
) -> None:
    if run.has("numeric", inputs):
        log.info("%s already holds this model.", run.folder)
        wait_for_everyone()
    else:
        prepare_stage(run, "numeric", graph, inputs, inputs, overwrite=overwrite)
        wait_for_everyone()
        progress = _train(run, training) if training else None
        model, crossed = fit_boosted(graph, settings)
        facts, valid = gather_facts(graph, edges=settings.edges, values="train"), graph.values["valid"]
        valid = training.validation if training else valid[valid["attribute"] < len(model.attributes)]
        calibrate(
            Forecaster(model, training.model if training else None, facts, settings),
            crossed,
            valid,
            settings.method,
        )
        if plain := [
            name
            for name, each in zip(graph.attributes.ids, model.attributes, strict=False)
            if not each.shares.any()
        ]:
            log.info("Nothing beats the median of %s, so that stands in.", ", ".join(plain))
        with run.writing("numeric", inputs) as folder:
            save_boosted(model, folder)
            if training and progress:
                save_model(training.model, folder)
                write_rows(folder / "log.jsonl", progress.history)
        log.info("Saved the model in %s.", run.path("numeric"))
    remove(run.path(CHECKPOINTS["numeric"]))


def _train(run: Run, training: Training) -> Progress:
    return train_chainsformer(training, run.path(CHECKPOINTS["numeric"]) / "checkpoint.pt")


def train_chainsformer(training: Training, checkpoint: Path) -> Progress:
    from numeric.training import DamagedCheckpoint

    try:
        return training.run(checkpoint)
    except FloatingPointError as error:
        raise LactError(f"Training diverged: {error}. Lower --learning-rate, and pass --overwrite.") from None
    except DamagedCheckpoint as error:
        raise LactError(f"{error} is damaged. Delete it to start again.") from None
