"""Every form of `GRAPH`: a name, a folder of tables, a BetaE folder or a run."""

import os
from pathlib import Path

from lact.errors import LactError
from lact.graph.betae import read_betae_folder
from lact.graph.folder import find_table, read_folder
from lact.graph.graph import Graph
from lact.graph.stored import read_saved_graph
from lact.store.run import Run

GraphSource = Graph | str | Path

QUERY_BENCHMARKS = ("fb15k", "fb15k-237", "nell995")
BENCHMARKS = (*QUERY_BENCHMARKS, "yago15k", "codex-s")


def find_run(source: GraphSource) -> Run | None:
    return None if isinstance(source, Graph) else Run.find(source)


def load_graph(source: GraphSource) -> Graph:
    """A folder that holds a graph or a run wins over a name spelled the same."""
    if isinstance(source, Graph):
        return source
    if run := Run.find(source):
        return read_saved_graph(run.path("graph"))
    folder, name = Path(source), str(source).lower()
    if find_table(folder, "train") is None:
        if name == "geo":
            from lact.graph.geo import geo_graph

            return geo_graph()
        if name in BENCHMARKS:
            folder = _benchmark_folder(name)
        elif not folder.is_dir():
            names = ", ".join(("geo", *BENCHMARKS))
            cure = " To make a graph of a file, use `lact import`." * folder.is_file()
            raise LactError(f"{source} is neither a folder nor one of the named graphs ({names}).{cure}")
    if (folder / "id2ent.pkl").is_file():
        return read_betae_folder(folder)
    return read_folder(folder, train_entities_only=folder.resolve().name in QUERY_BENCHMARKS)


def _benchmark_folder(name: str) -> Path:
    if (data := os.environ.get("LACT_DATA")) and (folder := Path(data, name)).is_dir():
        return folder
    from lact.graph.download import downloaded_folder

    return downloaded_folder(name)
