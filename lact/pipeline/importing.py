"""A user's files or frames as a graph, and further facts added to one."""

import logging
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from lact.errors import LactError
from lact.graph.graph import Graph
from lact.graph.load import load_graph
from lact.graph.split import hold_out
from lact.graph.stored import save_graph
from lact.ingest.assemble import assemble
from lact.ingest.facts import Facts
from lact.ingest.settings import ImportSettings
from lact.ingest.sources import Source, check_options, read_sources
from lact.pipeline.configure import configure
from lact.pipeline.info import count_facts
from lact.pipeline.stages import ORIGINAL, graph_inputs, trained_stages
from lact.store.atomic import remove
from lact.store.run import Run

log = logging.getLogger(__name__)

Sources = Source | Sequence[Source]

# A model is due for a refit when the graph has grown by this share.
_GROWTH = 0.1
_REFITS = {
    "links": ("link model", "fit", ("triples", "entities")),
    "model": ("language model", "train", ()),
    "numeric": ("numeric model", "numeric train", ("attributes", "triples", "values")),
}
# These describe a graph's tables, and so hold for its updates. The others describe one file.
_LASTING = {"key", "links", "numbers", "ignore", "kind", "language", "held_out"}


def import_graph(
    sources: Sources,
    output: str | Path,
    *,
    labels: Sources = (),
    values: Sources = (),
    overwrite: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Read paths or data frames into the graph `output`. Returns what `lact import --json` prints.

    `options` are those of `ImportSettings`. A graph that was there is replaced, and lends its split.
    """
    facts, folder = Facts(configure(ImportSettings, options)), Path(output)
    if run := Run.find(folder):
        _check_replaceable(run, overwrite)
    graph = _read(facts, sources, labels, values, options)
    run = Run.create(folder)
    with run.locked():
        before = _check_replaceable(run, overwrite)
        graph = hold_out(graph, facts.settings.held_out, None if "held_out" in options else before)
        if not (before and before.fingerprint == graph.fingerprint):
            for stage in trained_stages(run):
                remove(run.path(stage))
        _store(run, graph)
    return count_facts(graph) | vars(facts.report)


def update_graph(
    run: str | Path, sources: Sources = (), *, labels: Sources = (), values: Sources = (), **options: Any
) -> dict[str, Any]:
    """Add facts to a run or an imported graph, keeping its models. Returns the `--json` object."""
    found = Run.find(run)
    if found is None:
        raise LactError(
            f"{run} is not a run or an imported graph. Make one with `lact import` or `lact fit`."
        )
    with found.locked():
        before = load_graph(run)
        lasting = configure(ImportSettings, before.notes.options)
        given = configure(ImportSettings, options).model_dump(include=set(options))
        merged = {k: v + getattr(lasting, k) if isinstance(v, tuple) else v for k, v in given.items()}
        facts = Facts(lasting.model_copy(update=merged), before, deepcopy(before.notes))
        graph = _read(facts, sources, labels, values, given)
        graph = hold_out(graph, facts.settings.held_out, before, trained=True)
        if graph.fingerprint != before.fingerprint:
            graph.notes.history[before.fingerprint] = before.sizes()
            if before.betae:
                log.warning("The graph is no longer the benchmark, so its official queries are dropped.")
            _store(found, graph)
        added = {name: count - before.sizes()[name] for name, count in graph.sizes().items()}
        return count_facts(graph) | vars(facts.report) | {"added": added, "refits": _due_refits(found, graph)}


def _read(facts: Facts, sources: Sources, labels: Sources, values: Sources, given: dict[str, Any]) -> Graph:
    groups = [list(each) if isinstance(each, list | tuple) else [each] for each in (sources, labels, values)]
    if not any(groups):
        raise LactError("Name at least one file to read.")
    read_sources(groups[0], groups[1], groups[2], facts)
    check_options(facts, configure(ImportSettings, given))
    options = facts.settings.model_dump(include=_LASTING)
    # The next table's `id` may be of another kind.
    options["kind"] = tuple(entry for entry in options["kind"] if not entry.lower().startswith("id="))
    facts.notes.options = {
        k: list(dict.fromkeys(v)) if isinstance(v, tuple) else v for k, v in options.items()
    }
    return assemble(facts)


def _check_replaceable(run: Run, overwrite: bool) -> Graph | None:
    """Returns the graph that is there."""
    before = load_graph(run.folder) if run.inputs("graph") else None
    if not overwrite and (trained_stages(run) or (before and before.notes.history)):
        raise LactError(
            f"{run.folder} holds models or updates, which an import would delete. "
            "Add facts with `lact update`, name another folder with -o, or pass --overwrite."
        )
    return before


def _store(run: Run, graph: Graph) -> None:
    with run.writing("graph", graph_inputs(graph)) as folder:
        save_graph(graph, folder)
        (folder / ORIGINAL).touch()


def _due_refits(run: Run, graph: Graph) -> list[dict[str, str]]:
    due, now = [], graph.sizes()
    for stage, (model, command, counted) in _REFITS.items():
        then = graph.notes.history.get((run.inputs(stage) or {}).get("graph", ""), now)
        reasons = [
            f"{now[name] - then[name]:,} of the {now[name]:,} {name} are new"
            for name in ("relations", *counted)
            if now[name] > then[name] * (1 + _GROWTH * (name not in ("relations", "attributes")))
        ]
        if reasons:
            due.append({"model": model, "why": " and ".join(reasons), "command": command})
    return due
