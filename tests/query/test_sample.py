from collections import Counter

import pytest

from lact.query import sample
from lact.query.sample import sample_numbers, sample_type
from lact.query.shapes import NEGATION_TYPES, TYPES, type_of
from lact.query.tree import Entity, Project, children, signature
from tests.support import make_graph, numbered, plain_answers, random_triples


def nodes(query):
    return [query, *(node for child in children(query) for node in nodes(child))]


@pytest.mark.parametrize("type_", TYPES)
@pytest.mark.parametrize("splits", [("train",), ("train", "valid"), ("train", "valid", "test")])
def test_sampled_queries_follow_the_protocol(graph, type_, splits):
    sampled = sample_type(graph, splits[-1], type_, 40, seed=1)
    assert len({signature(query) for query in sampled}) == 40
    for query in sampled:
        assert type_of(query) == type_
        before, after = (plain_answers(query, numbered(graph, *each), 70) for each in (splits[:-1], splits))
        assert after - before
        if type_ in NEGATION_TYPES and len(splits) > 1:
            assert before - after
        for node in nodes(query):
            assert len(set(children(node))) == len(children(node))
            if isinstance(node, Project) and isinstance(node.source, Project):
                assert node.relation != node.source.relation ^ 1


def test_queries_that_gain_over_100_answers_are_left_out():
    train = [("start", "to", "hub"), *((f"n{n}", "is", "node") for n in range(101))]
    for gained in (100, 101):
        graph = make_graph({"train": train, "test": [("hub", "has", f"n{n}") for n in range(gained)]})
        from_hub, through_hub = Project(4, Entity(1)), Project(4, Project(0, Entity(0)))
        assert (from_hub in sample_type(graph, "test", "1p", 999, 0)) == (gained == 100)
        assert (through_hub in sample_type(graph, "test", "2p", 999, 0)) == (gained == 100)


def test_1p_is_every_pair_of_the_split(graph):
    pairs = {pair for h, r, t in numbered(graph, "test") for pair in ((h, 2 * r), (t, 2 * r + 1))}
    assert sorted(map(tuple, sample_numbers(graph, "test", "1p", 10**6, 0).tolist())) == sorted(pairs)


def test_a_relation_is_drawn_uniformly_however_many_edges_it_has():
    # Every "end" has one edge of `rare` and nine of `common`.
    triples = [(f"start{n}", "first", f"middle{n}") for n in range(3000)]
    triples += [(f"middle{n}", "common" if n % 10 else "rare", f"end{n // 10}") for n in range(3000)]
    graph = make_graph(triples)
    rows = sample_numbers(graph, "train", "2p", 1500, 0).tolist()
    last_hops = Counter(graph.relations.ids[last // 2] for _, first, last in rows if first == 0)
    assert 0.5 < last_hops["rare"] / last_hops["common"] < 2


def test_the_seed_alone_decides(graph, monkeypatch):
    first = sample_numbers(graph, "test", "pin", 300, 5).tolist()
    monkeypatch.setattr(sample, "cores", lambda: 7)
    assert sample_numbers(graph, "test", "pin", 400, 5).tolist()[:300] == first
    assert sample_numbers(graph, "test", "pin", 300, 6).tolist() != first


def test_attempts_are_bounded_and_the_shortfall_is_reported(caplog):
    graph = make_graph({"train": [("a", "r", "b")], "test": [("b", "r", "a")]})
    assert sample_type(graph, "test", "3i", 10, 0) == []
    assert "only 0 of 10" in caplog.text


@pytest.mark.parametrize("type_", ["1p", "3p", "inp"])
def test_training_queries_ignore_held_out_triples(graph, type_):
    other = make_graph({"train": random_triples()["train"], "test": [("e0", "new", "stranger")]})
    assert sample_type(graph, "train", type_, 99, 0) == sample_type(other, "train", type_, 99, 0)
