"""Queries with their types and answers: the rows of a queries file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lact.errors import LactError
from lact.graph.edges import Ints
from lact.graph.graph import BEFORE, THROUGH, Graph, Split, check_split
from lact.graph.names import quote
from lact.query.betae import BetaEQueries, split_of_file
from lact.query.conditions import Numbers
from lact.query.execute import compile_query
from lact.query.kernel import NO_VEIL, members, node_sets
from lact.query.shapes import type_of
from lact.query.text import parse_limited, write_query
from lact.query.tree import Query, has_conditions
from lact.store.lines import read_rows

_BETAE_TYPES = {"2u-DNF": "2u", "up-DNF": "up"}


@dataclass(frozen=True, slots=True)
class Case:
    query: Query
    text: str
    type: str
    split: Split | None = None
    easy: Ints | None = None  # as the file gives them, if it does
    hard: Ints | None = None
    limit: int | None = None  # SPARQL's LIMIT


def make_case(query: Query, graph: Graph, type_: str, split: Split) -> Case:
    return Case(query, write_query(query, graph), type_, split)


def easy_and_hard(case: Case, graph: Graph) -> tuple[Ints, Ints]:
    """Easy answers hold before the case's split, which adds the hard ones. This reads held-out facts."""
    if case.easy is not None and case.hard is not None:
        return case.easy, case.hard
    split = case.split or "test"
    through, before = THROUGH[split], BEFORE.get(split, "train")
    if has_conditions(case.query):
        easy, full = (Numbers(graph, observed).answers(case.query) for observed in (before, through))
        hard = np.setdiff1d(full, easy)
    else:
        program = compile_query(case.query)
        known, every = (
            node_sets(graph.edges(observed), program, NO_VEIL)[-1] for observed in (before, through)
        )
        easy, hard = members(known), members(every & ~known)
    return easy if case.easy is None else case.easy, hard if case.hard is None else case.hard


def case_rows(cases: list[Case], graph: Graph) -> Iterator[dict[str, Any]]:
    ids = np.array(graph.entities.ids, dtype=object)
    for case in cases:
        easy, hard = (ids[numbers].tolist() for numbers in easy_and_hard(case, graph))
        yield {"query": case.text, "type": case.type, "split": case.split, "easy": easy, "hard": hard}


def read_cases(path: Path, graph: Graph) -> list[Case]:
    """The queries of a JSON Lines file or of a BetaE `*-queries.pkl`."""
    if path.suffix == ".pkl":
        split = split_of_file(path)
        cases = [make_case(query, graph, type_, split) for type_, query in BetaEQueries(path, graph)]
    else:
        cases = []
        for place, row in read_rows(path):
            try:
                cases.append(_read_case(row, graph))
            except LactError as error:
                raise LactError(f"{place}: {error}") from None
    if not cases:
        raise LactError(f"{path} holds no queries.")
    return cases


def query_text(row: dict[str, Any]) -> str:
    if not isinstance(text := row.get("query"), str):
        raise LactError('The row needs a "query" that is text.')
    return text


def id_list(row: dict[str, Any], key: str) -> list[str]:
    ids = row.get(key)
    if not isinstance(ids, list) or not {str}.issuperset(map(type, ids)):
        raise LactError(f'"{key}" must be a list of entity ids, each in double quotes.')
    return ids


def _read_case(row: dict[str, Any], graph: Graph) -> Case:
    text = query_text(row)
    query, limit = parse_limited(text, graph)
    split = None if row.get("split") is None else check_split(row["split"])
    type_ = str(row.get("type") or type_of(query))
    type_ = _BETAE_TYPES.get(type_, type_)
    easy, hard = (_entity_numbers(row, key, graph) for key in ("easy", "hard"))
    return Case(query, text, type_, split, easy, hard, limit)


def _entity_numbers(row: dict[str, Any], key: str, graph: Graph) -> Ints | None:
    if row.get(key) is None:
        return None
    try:
        return np.fromiter(map(graph.entities.index.__getitem__, dict.fromkeys(id_list(row, key))), np.int32)
    except KeyError as error:
        raise LactError(
            f'"{key}" holds {quote(error.args[0])}, which is no entity id of the graph.'
        ) from None
