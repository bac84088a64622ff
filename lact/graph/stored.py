"""A graph inside a run: arrays in one file and names in another, neither of which can hold code."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np

from lact.errors import LactError
from lact.graph import betae
from lact.graph.graph import SPLITS, Graph, Notes
from lact.graph.names import Names


def betae_files(graph: Graph) -> list[Path]:
    return [path for name in betae.FILES if graph.betae and (path := graph.betae / name).is_file()]


def save_graph(graph: Graph, folder: Path) -> None:
    names = {each.kind: each.label_of for each in (graph.entities, graph.relations, graph.attributes)}
    record = {**names, "outsiders": graph.outsiders, "notes": vars(graph.notes)}
    (folder / "names.json").write_text(json.dumps(record))
    arrays = {f"triples_{split}": graph.triples[split] for split in SPLITS}
    arrays |= {f"values_{split}": graph.values[split] for split in SPLITS}
    np.savez(folder / "facts.npz", allow_pickle=False, **arrays)
    for path in betae_files(graph):
        (folder / "betae").mkdir(exist_ok=True)
        shutil.copyfile(path, folder / "betae" / path.name)


def read_saved_graph(folder: Path) -> Graph:
    try:
        names = json.loads((folder / "names.json").read_bytes())
        entities, relations, attributes = (
            Names(kind, names[kind], names[kind]) for kind in ("entity", "relation", "attribute")
        )
        with np.load(folder / "facts.npz", allow_pickle=False) as arrays:
            triples = {split: arrays[f"triples_{split}"] for split in SPLITS}
            values = {split: arrays[f"values_{split}"] for split in SPLITS}
        # The kernels do not check bounds.
        sizes = np.array([len(entities), len(relations), len(entities)])
        if any(((rows < 0) | (rows >= sizes)).any() for rows in triples.values()):
            raise ValueError("a triple has a number without a name")
        limits = {"entity": len(entities) + len(names["outsiders"]), "attribute": len(attributes)}
        if any(((rows[k] < 0) | (rows[k] >= n)).any() for rows in values.values() for k, n in limits.items()):
            raise ValueError("a value has a number without a name")
        maps = folder / "betae" if (folder / "betae").is_dir() else None
        notes = Notes(**names.get("notes", {}))
        return Graph(entities, relations, attributes, triples, values, names["outsiders"], maps, notes)
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise LactError(f"The graph in {folder} is missing or damaged: {error}") from None
