"""Predicted links as a file to review, which `lact update` reads back."""

import logging
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from pyoxigraph import NamedNode, RdfFormat, Triple, serialize

from lact.errors import LactError
from lact.graph.load import load_graph
from lact.graph.names import PLAIN_IDS, is_iri
from lact.ingest.headings import EXPORTED
from lact.links.proposals import propose
from lact.links.stored import StoredLinks
from lact.store.atomic import replacing_file
from lact.store.run import Run
from lact.store.sheets import write_sheet

log = logging.getLogger(__name__)


def export_links(
    run: str | Path,
    output: str | Path,
    *,
    min_probability: float = 0.5,
    relations: Sequence[str] = (),
    top: int | None = None,
) -> int:
    """Write the triples that the graph lacks, likeliest first, as CSV or N-Triples. Returns how many."""
    found, path = Run.find(run), Path(output)
    if not (found and found.inputs("links")):
        raise LactError(f"{run} is not a run with a link model. Make one with `lact fit`.")
    if path.suffix.lower() not in (".csv", ".nt"):
        raise LactError(f"Cannot tell the format of {path}. Name a .csv or .nt file.")
    if not 0 < min_probability <= 1 or (top is not None and top < 0):
        raise LactError("--min-probability must be above 0 and at most 1, and --top must not be negative.")
    graph = load_graph(run)
    entities, kinds = graph.entities, graph.relations
    wanted = [kinds.resolve(name) for name in ([relations] if isinstance(relations, str) else relations)]
    triples, chances = propose(
        StoredLinks(found.path("links"), graph).predictor("all"), min_probability, wanted
    )
    numbered = triples[:top].tolist()
    named = [(entities.ids[head], kinds.ids[kind], entities.ids[tail]) for head, kind, tail in numbered]
    if path.suffix.lower() == ".csv":
        rows = (
            (*ids, round(chance, 4), entities.labels[head], entities.labels[tail])
            for ids, (head, _, tail), chance in zip(named, numbered, chances.tolist(), strict=False)
        )
        write_sheet(path, EXPORTED, rows)
    else:
        with replacing_file(path) as draft:
            serialize((Triple(*map(_node, ids)) for ids in named), draft, RdfFormat.N_TRIPLES)
    log.info("Wrote %d predicted links to %s.", len(named), path)
    return len(named)


def _node(id_: str) -> NamedNode:
    try:
        if is_iri(id_):
            return NamedNode(id_)
    except ValueError:
        pass
    return NamedNode(PLAIN_IDS + quote(id_, errors="backslashreplace"))
