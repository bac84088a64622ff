from hypothesis import given

from lact.query.execute import compile_query
from lact.query.missing import NO_ANSWER, missing_links
from lact.query.text import parse_query
from tests.support import make_graph, numbered, plain_answers, queries


def needs(graph, query):
    return missing_links(graph.edges("all"), graph.edges("train"), compile_query(query))


def test_an_answer_needs_the_links_of_its_cheapest_proof():
    train = [("a", "r", "m"), ("n", "s", "y")]
    graph = make_graph(
        {"train": train, "test": [("m", "s", "x"), ("a", "r", "n"), ("n", "s", "x"), ("n", "s", "z")]}
    )
    for text, expected in (('s(r("a"))', [1, 1, 2]), ('s(r("a")) and s("n")', [2, 1, 3])):
        assert (
            needs(graph, parse_query(text, graph))[[graph.entities.index[e] for e in "xyz"]].tolist()
            == expected
        )


@given(queries())
def test_exactly_the_answers_have_a_proof(graph, query):
    every = numbered(graph, "train", "valid", "test")
    assert set((needs(graph, query) < NO_ANSWER).nonzero()[0]) == plain_answers(query, every, 70)


@given(queries(negation=False))
def test_known_answers_need_no_link(graph, query):
    assert set((needs(graph, query) == 0).nonzero()[0]) == plain_answers(query, numbered(graph, "train"), 70)
