"""From facts to a graph. New names are numbered in sorted order, so the order of rows makes no difference."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lact.errors import LactError
from lact.graph.edges import Ints
from lact.graph.graph import SPLITS, VALUE, Graph
from lact.graph.names import Names, quote, short_name
from lact.graph.split import Keys, slot_keys
from lact.ingest.facts import Facts, Text
from lact.ingest.report import Report

_NO_TRIPLES, _NO_VALUES = np.empty((0, 3), np.int32), np.empty(0, VALUE)


def assemble(facts: Facts) -> Graph:
    """With every fact in train. What `facts.base` holds keeps its number, and comes first."""
    base, report = facts.base or _empty_graph(), facts.report
    triples, values = (
        np.concatenate([_NO_TRIPLES, *facts.triples]),
        np.concatenate([_NO_VALUES, *facts.values]),
    )
    if not len(triples) and not facts.base:
        raise LactError(
            "These files hold no triples, and a graph needs some. To read a column of numbers as names, pass "
            "--links COLUMN. To add values or labels to a graph, use `lact update`."
        )
    labels = _choose_labels(facts.labels, report)
    spelled = _entity_ids(facts.entities.things, labels, base)
    valued = base.all_values()
    linked = _extended(base.entities.ids, spelled, triples[:, ::2])
    entities = _extended(linked, spelled, values["entity"])
    relations = _extended(base.relations.ids, facts.relations.things, triples[:, 1])
    attributes = _extended(base.attributes.ids, facts.attributes.things, values["attribute"])
    kept = set(entities)
    graph = Graph(
        Names("entity", entities, base.valued_entities.label_of | labels),
        Names("relation", relations, base.relations.label_of | labels),
        Names("attribute", attributes, base.attributes.label_of | labels),
        {},
        {},
        [id_ for id_ in base.outsiders if id_ not in kept],
        notes=replace(facts.notes, dates=sorted(set(facts.notes.dates).intersection(attributes))),
    )
    spare = sorted(labels.keys() - kept - {*relations, *attributes, *graph.outsiders})
    report.remark("left out", len(spare), "labels of ids that are in no fact", quote(spare[:3]))

    entity = graph.entities.numbers(spelled)
    triples[:, ::2] = entity[triples[:, ::2]]
    triples[:, 1] = graph.relations.numbers(facts.relations.things)[triples[:, 1]]
    values["entity"] = entity[values["entity"]]
    values["attribute"] = graph.attributes.numbers(facts.attributes.things)[values["attribute"]]
    valued["entity"] = graph.valued_entities.numbers(base.valued_entities.ids)[valued["entity"]]
    triples = _join_triples(base.all_triples(), triples, graph, report)
    values = _join_values(valued, _one_value_each(values, graph, report), graph, report)
    graph.triples = {"train": triples, "valid": _NO_TRIPLES, "test": _NO_TRIPLES}
    graph.values = {"train": values, "valid": _NO_VALUES, "test": _NO_VALUES}
    return graph


def _empty_graph() -> Graph:
    entities, relations, attributes = (Names(kind, (), {}) for kind in ("entity", "relation", "attribute"))
    return Graph(
        entities, relations, attributes, dict.fromkeys(SPLITS, _NO_TRIPLES), dict.fromkeys(SPLITS, _NO_VALUES)
    )


def _extended(ids: list[str], names: Sequence[str], used: NDArray[Any]) -> list[str]:
    is_used = np.zeros(len(names), bool)
    is_used[used] = True
    return ids + sorted({names[number] for number in np.flatnonzero(is_used).tolist()}.difference(ids))


def _choose_labels(labels: Iterable[tuple[int, str, str]], report: Report) -> dict[str, str]:
    chosen: dict[str, str] = {}
    others = [(id_, label) for _, id_, label in sorted(set(labels)) if chosen.setdefault(id_, label) != label]
    for id_, label in others[:1]:
        example = f"{quote(id_)} is {quote(chosen[id_])}, not {quote(label)}"
        report.remark("left out", len(others), "further labels of things that have one", example)
    return chosen


def _entity_ids(things: list[str | Text], labels: dict[str, str], base: Graph) -> list[str]:
    """A text is its own id. It gets quotes if it is also an entity's label or local name."""
    if not any(type(thing) is Text for thing in things):
        return things  # type: ignore[return-value]
    existing = base.entities.index
    ids = {thing for thing in things if type(thing) is str} | existing.keys()
    names = {*map(short_name, ids), *labels.values(), *base.entities.labels} - ids

    def spell(text: str) -> str:
        if text in names or quote(text) in existing:
            labels[quote(text)] = text
            return quote(text)
        return text

    return [spell(thing.text) if isinstance(thing, Text) else thing for thing in things]


def _join_triples(old: Ints, new: Ints, graph: Graph, report: Report) -> Ints:
    sizes, keys = graph.triple_shape, np.sort(graph.keys_of(new))
    repeated = np.diff(keys, prepend=-1) == 0
    for key in keys[repeated][:1]:
        head, relation, tail = np.unravel_index(key, sizes)
        example = quote([graph.entities.ids[head], graph.relations.ids[relation], graph.entities.ids[tail]])
        report.remark("merged", repeated.sum(), "repeated triples", example)
    keys = keys[~repeated]
    had = np.isin(keys, graph.keys_of(old), assume_unique=True, kind="sort")
    report.remark("merged", int(had.sum()), "triples that the graph had already")
    return np.concatenate([old, np.column_stack(np.unravel_index(keys[~had], sizes)).astype(np.int32)])


def _slots(values: NDArray[Any]) -> Keys:
    return slot_keys(values["entity"], values["attribute"])


def _slot_name(row: Any, graph: Graph) -> str:
    return f"{graph.attributes.ids[row['attribute']]} of {quote(graph.valued_entities.ids[row['entity']])}"


def _one_value_each(values: NDArray[Any], graph: Graph, report: Report) -> NDArray[Any]:
    """Of conflicting values the median is kept, or the lower of two in the middle."""
    values = values[np.lexsort((values["value"], _slots(values)))]
    starts = np.flatnonzero(np.diff(_slots(values), prepend=-1))
    sizes = np.diff(starts, append=len(values))
    kept = values[starts + (sizes - 1) // 2]
    winners = np.repeat(kept["value"], sizes)
    lost = np.flatnonzero(values["value"] != winners)
    report.remark("merged", len(values) - len(kept) - len(lost), "repeated values")
    for place in lost[:1]:
        example = f"{_slot_name(values[place], graph)} is {winners[place]:g}, not {values['value'][place]:g}"
        report.remark(
            "left out", len(lost), "values that conflict with another, of which the median is kept", example
        )
    return kept


def _join_values(old: NDArray[Any], new: NDArray[Any], graph: Graph, report: Report) -> NDArray[Any]:
    _, ours, theirs = np.intersect1d(_slots(old), _slots(new), True, return_indices=True)
    changed = np.flatnonzero(old["value"][ours] != new["value"][theirs])
    for place in changed[:1]:
        was, now = old[ours[place]], new[theirs[place]]
        example = f"{_slot_name(was, graph)} was {was['value']:g}, and is {now['value']:g}"
        report.remark("replaced", len(changed), "values with new ones", example)
    report.remark("merged", len(ours) - len(changed), "values that the graph had already")
    old[ours] = new[theirs]
    return np.concatenate([old, np.delete(new, theirs)])
