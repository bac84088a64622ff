"""From facts written with ids to a `Graph`."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import chain, count, cycle
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lact.errors import LactError
from lact.graph.edges import Ints
from lact.graph.graph import SPLITS, VALUE, Graph, Notes, Split
from lact.graph.names import Names, quote

log = logging.getLogger(__name__)

Triple = tuple[str, str, str]
Value = tuple[str, str, float]

_DATE_NAME = re.compile("date|born|birth|died|death|founded|created", re.IGNORECASE)


def build_graph(
    triples: Mapping[Split, Iterable[Triple]],
    values: Mapping[Split, Iterable[Value]],
    entity_labels: Mapping[str, str],
    relation_labels: Mapping[str, str],
    *,
    train_entities_only: bool = False,
    betae: Path | None = None,
) -> Graph:
    """Number the ids and drop repeats. `train_entities_only` is the BetaE protocol's rule."""
    entity, relation, attribute = (defaultdict[str, int](count().__next__) for _ in range(3))
    numbered: dict[Split, Ints] = {}
    for split in SPLITS:
        names = chain.from_iterable(triples.get(split, ()))
        numbered[split] = np.fromiter(
            map(getitem, cycle((entity, relation, entity)), names), np.int32
        ).reshape(-1, 3)
    if not len(numbered["train"]):
        raise LactError("The graph has no training triples.")
    numbered = _without_repeats(numbered, (len(entity), len(relation), len(entity)))
    tables = {
        split: np.array([(entity[e], attribute[a], v) for e, a, v in values.get(split, ())], VALUE)
        for split in SPLITS
    }
    _check_labels("entity", entity, entity_labels)
    _check_labels("relation", relation, relation_labels)
    ids = list(entity)
    kept = len(ids)
    if train_entities_only:
        kept = int(numbered["train"][:, ::2].max()) + 1
        for split, rows in numbered.items():
            numbered[split] = rows[rows[:, ::2].max(axis=1) < kept]
            if left_out := len(rows) - len(numbered[split]):
                log.info("Left out %d %s triples with an entity absent from train.", left_out, split)
    return Graph(
        entities=Names("entity", ids[:kept], entity_labels),
        relations=Names("relation", relation, relation_labels),
        attributes=Names("attribute", attribute, {}),
        triples=numbered,
        values=tables,
        outsiders=ids[kept:],
        betae=betae,
        notes=Notes([name for name, number in attribute.items() if _is_date(name, tables["train"], number)]),
    )


def _is_date(name: str, values: NDArray[Any], attribute: int) -> bool:
    """These tables hold dates as years with a fraction. That decides only how a value is printed."""
    years = values["value"][values["attribute"] == attribute] if _DATE_NAME.search(name) else np.empty(0)
    return bool((years % 1).any() and 1000 < np.median(years) < 2100 and years.max() < 3000)


def _check_labels(kind: str, ids: Collection[str], labels: Mapping[str, str]) -> None:
    """Spare labels are normal, unless they may be meant for the ids that have none."""
    spare = [id_ for id_ in labels if id_ not in ids]
    if spare and len(spare) == len(labels):
        raise LactError(
            f"No {kind} label is for an id of the graph; the first is for {quote(spare[0])}. "
            "The columns must be id, then label."
        )
    if spare and len(labels) - len(spare) < len(ids):
        log.warning("%d %s labels are for ids in no fact, such as %s.", len(spare), kind, quote(spare[0]))


def _without_repeats(triples: dict[Split, Ints], sizes: tuple[int, int, int]) -> dict[Split, Ints]:
    """Keep each triple where it first stands: one that train holds is not held out."""
    rows = np.concatenate(list(triples.values()))
    first = np.zeros(len(rows), bool)
    first[np.unique(np.ravel_multi_index(tuple(rows.T), sizes), return_index=True)[1]] = True
    if not first.all():
        log.warning("Merged %d repeated triples, each into the first split that holds it.", (~first).sum())
    masks = np.split(first, np.cumsum([len(part) for part in triples.values()])[:-1])
    return {split: part[mask] for (split, part), mask in zip(triples.items(), masks, strict=True)}
