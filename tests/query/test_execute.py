import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lact
from lact.query.execute import certain_answers, execute
from lact.query.text import parse_query, write_query
from lact.query.tree import Entity, Not
from tests.support import make_graph, numbered, plain_answers, queries, run_python


@settings(max_examples=500)
@given(queries())
def test_it_agrees_with_an_independent_executor(graph, query):
    expected = plain_answers(query, numbered(graph, "train", "valid"), len(graph.entities))
    assert execute(query, graph.edges("train+valid")).tolist() == sorted(expected)


@pytest.mark.parametrize("entities", [1, 63, 64, 65, 128])
def test_the_complement_stays_within_the_entities(entities):
    graph = make_graph([(str(n), "r", str(n)) for n in range(entities)])
    assert execute(Not(Entity(0)), graph.edges("all")).tolist() == list(range(1, entities))


@given(queries())
def test_certain_answers_survive_new_facts(graph, query):
    certain = set(certain_answers(query, graph.edges("train")))
    assert certain <= set(execute(query, graph.edges("train"))) & set(execute(query, graph.edges("all")))


@pytest.mark.parametrize(
    ("text", "certain"),
    [('r("a") and not s("a")', []), ('r("a") and not "b"', [2]), ('not (not r("a") and not s("a"))', [1, 2])],
)
def test_which_answers_rest_on_no_absence(text, certain):
    graph = make_graph([("a", "r", "b"), ("a", "r", "c"), ("a", "s", "b")])
    assert certain_answers(parse_query(text, graph), graph.edges("all")).tolist() == certain


@given(queries(), st.sampled_from([None, 2]))
def test_one_question_gets_the_result_that_an_oracle_gives(graph, query, top):
    text = write_query(query, graph)
    assert lact.ask(graph, text, top=top) == lact.Oracle(graph).ask(text, top=top)


def test_one_exact_question_loads_no_compiler(graph_folder):
    ask = f"from lact.cli.main import main; main(['ask', '{graph_folder}', '*'])"
    run_python("-c", f"{ask}; import sys; assert not {{'numba', 'torch'}} & sys.modules.keys()")
