import pytest

import lact
from tests.support import named_triples


@pytest.fixture(scope="module")
def geo():
    return lact.load_graph("geo")


def labels(geo, query):
    return {answer["label"] for answer in lact.ask(geo, query)["answers"]}


def test_it_loads_without_a_warning(caplog):
    lact.load_graph("geo")
    assert not caplog.records


def test_the_manuals_queries(geo):
    outside_the_euro = {"Czechia", "Denmark", "Poland", "Switzerland"}
    assert labels(geo, 'borders("Germany") and not ^currency("Euro")') == outside_the_euro
    assert {"Euro", "Franc CHF"} < labels(geo, 'currency(borders("France") or borders("Spain"))')
    assert labels(geo, 'timezone(capital("Singapore"))') == {"Asia/Singapore"}


def test_a_capital_spelled_two_ways_is_one_city(geo):
    assert labels(geo, '^country("Paraguay")') == labels(geo, 'capital("Paraguay")') == {"Asunción"}


def test_every_entity_is_in_train_and_no_held_out_pair_is_linked_there(geo):
    pairs = {split: {frozenset(triple[::2]) for triple in named_triples(geo, split)} for split in geo.triples}
    assert set().union(*pairs["train"]) == set(geo.entities.ids)
    assert pairs["valid"] and pairs["test"]
    assert len(set().union(*pairs.values())) == sum(map(len, pairs.values()))


def test_it_has_numbers(geo):
    assert set(geo.attributes.ids) == {"population", "area", "latitude", "longitude"}
