"""What every trained stage of a run shares: the run's one graph, and protection from being overwritten."""

from collections.abc import Collection
from typing import Any

from lact.errors import LactError
from lact.graph.graph import Graph
from lact.graph.stored import betae_files, save_graph
from lact.store.atomic import remove
from lact.store.run import Inputs, Run, file_digest, key_of

# Each stage that holds a model, and the stage that holds its unfinished training.
CHECKPOINTS = {"model": "checkpoints", "links": "links-checkpoints", "numeric": "numeric-checkpoints"}
# Marks a graph that was imported or updated in this run, and may exist nowhere else.
ORIGINAL = "original"


def trained_stages(run: Run) -> list[str]:
    """Those that hold a model or unfinished training."""
    finished = [stage for stage in CHECKPOINTS if run.inputs(stage) is not None]
    return finished + [each for stage, each in CHECKPOINTS.items() if _has_checkpoint(run, stage)]


def graph_inputs(graph: Graph) -> dict[str, Any]:
    return {"graph": graph.fingerprint, "betae": [file_digest(path) for path in betae_files(graph)]}


def prepare_stage(
    run: Run,
    stage: str,
    graph: Graph,
    inputs: Inputs,
    progress: Inputs,
    *,
    overwrite: bool,
    along: Collection[str] = (),
) -> None:
    """Store the graph, and open the checkpoints of `stage` under the key `progress`.

    The stages `along` are made by the same command, so overwriting them with another graph is asked for too.
    """
    checkpoints = CHECKPOINTS[stage]
    if not overwrite:
        _protect(run, stage, "a trained model", inputs)
        if _has_checkpoint(run, stage):
            _protect(run, checkpoints, "unfinished training", progress)
    if not run.has("graph", wanted := graph_inputs(graph)):
        if (run.path("graph") / ORIGINAL).exists():
            raise LactError(
                f"{run.folder} holds imported facts, which this graph would replace. To train on those, name "
                f"{run.folder} as the graph. Otherwise name another folder with -o."
            )
        replaced = {stage, *(along if overwrite else ())}
        for other in CHECKPOINTS.keys() - replaced:
            if run.inputs(other) is not None or _has_checkpoint(run, other):
                raise LactError(
                    f"{run.folder} also holds a model of another graph, in {other}/. "
                    "Name another folder with -o."
                )
        with run.writing("graph", wanted) as folder:
            save_graph(graph, folder)
            # A model must not outlive the graph that tells what it has seen.
            for each in replaced:
                remove(run.path(each))
    if not run.has(checkpoints, progress):
        with run.writing(checkpoints, progress):
            pass


def _has_checkpoint(run: Run, stage: str) -> bool:
    return any(run.path(CHECKPOINTS[stage]).glob("checkpoint*"))


def _protect(run: Run, stage: str, what: str, inputs: Inputs) -> None:
    recorded = run.inputs(stage)
    if recorded is not None and not run.has(stage, inputs):
        changed = [key for key in inputs if key_of({key: recorded.get(key)}) != key_of({key: inputs[key]})]
        raise LactError(
            f"{run.folder} holds {what} with other settings ({', '.join(changed)}). "
            "Name another folder with -o, or pass --overwrite to replace it."
        )
