import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lact.evidence.neighbourhood import retrieve
from lact.query.execute import compile_query
from lact.query.kernel import NO_VEIL, is_hidden
from lact.query.sample import sample_type
from lact.query.tree import Entity, Project, children
from tests.support import make_graph, numbered, plain_answers, queries, undirected


def evidence(graph, query, limit=9999, veil=NO_VEIL, context=0):
    return retrieve(graph.edges("train"), compile_query(query), veil, limit, context)


def walked(query, triples):
    own = set()
    if isinstance(query, Project):
        sources, end = plain_answers(query.source, triples, 70), 2 * (query.relation % 2)
        own = {triple for triple in triples if triple[1] == query.relation // 2 and triple[end] in sources}
    return own.union(*(walked(child, triples) for child in children(query)))


@given(queries(), st.sampled_from([NO_VEIL, (7, 0.3)]))
def test_it_keeps_exactly_the_visible_triples_of_each_projection(graph, query, veil):
    visible = {(h, r, t) for h, r, t in numbered(graph, "train") if not is_hidden(veil, h, 2 * r, t)}
    found = evidence(graph, query, veil=veil)
    assert undirected(found.facts) == walked(query, visible)
    assert len(np.unique(found.facts, axis=0)) == len(found.facts)
    assert set(found.answers) == plain_answers(query, visible, 70)


@given(queries(negation=False), st.integers(1, 30))
def test_the_leading_facts_prove_the_answers_that_they_claim_to(graph, query, limit):
    found = evidence(graph, query, limit)
    assert len(found.facts) <= limit
    for answer, needed in zip(found.answers, found.proved_by, strict=True):
        assert needed > limit or answer in plain_answers(query, undirected(found.facts[:needed]), 70)


@pytest.mark.parametrize("type_", ["2in", "3in", "inp", "pin"])
def test_no_prefix_of_the_facts_suggests_a_wrong_answer(graph, type_):
    for query in sample_type(graph, "train", type_, 30, 0):
        found = evidence(graph, query)
        for count in range(len(found.facts)):
            assert plain_answers(query, undirected(found.facts[:count]), 70) <= set(found.answers)


def test_triples_that_reach_an_answer_come_first():
    dead_ends = [("a", "r", f"dead{n}") for n in range(20)]
    graph = make_graph([*dead_ends, ("a", "r", "m"), ("a", "r", "n"), ("m", "s", "z"), ("n", "s", "z")])
    facts = evidence(graph, Project(2, Project(0, Entity(0))), limit=4).facts
    assert {graph.entities.ids[target] for _, _, target in facts} == {"m", "n", "z"}


def test_1p_also_takes_the_triples_of_the_entity_and_of_the_relation(graph):
    veil, query = (3, 0.2), Project(2, Entity(5))
    expected = {
        (h, r, t)
        for h, r, t in numbered(graph, "train")
        if (r == 1 or 5 in (h, t)) and not is_hidden(veil, h, 2 * r, t)
    }
    assert undirected(evidence(graph, query, veil=veil, context=9999).facts) == expected
    assert len(evidence(graph, query, context=3).facts) == len(evidence(graph, query).facts) + 3


def test_a_share_of_edges_is_hidden_in_both_directions():
    pairs = [(source, target) for source in range(100) for target in range(source)]
    hidden = [is_hidden((1, 0.25), source, 4, target) for source, target in pairs]
    assert hidden == [is_hidden((1, 0.25), target, 5, source) for source, target in pairs]
    assert np.mean(hidden) == pytest.approx(0.25, abs=0.02)
