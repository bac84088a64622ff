"""Numeric conditions on given values."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lact
from lact import LactError
from lact.graph.dates import date_text, parse_date
from lact.query.text import parse_query, write_query
from tests.support import numeric_graph, oracle_and_store

PREFIX = "PREFIX : <http://example.org/> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> "
SIGNS = st.sampled_from(["<", "<=", "=", "!=", ">=", ">"])


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    draw = random.Random(0)
    lines = [f":e{n % 20} :r :e{draw.randrange(20)} ." for n in range(40)]
    lines += [f":e{n} :size {draw.randint(-3, 3)} ." for n in range(15)]
    lines += [f':e{n} :born "2000-0{draw.randint(1, 5)}-10"^^xsd:date .' for n in range(5, 20)]
    return oracle_and_store(tmp_path_factory.mktemp("rdf"), PREFIX + "\n".join(lines))


def filters(constants):
    plain = st.builds("?v {} {}".format, SIGNS, constants) | st.builds("{1} {0} ?v".format, SIGNS, constants)
    plain |= st.builds("?v NOT IN ({}, {})".format, constants, constants)
    return st.recursive(
        plain,
        lambda inner: (
            st.builds("!({})".format, inner)
            | st.builds("({} {} {})".format, inner, st.sampled_from(["&&", "||"]), inner)
        ),
        max_leaves=3,
    )


PATTERNS = (
    st.builds("?y :size ?v FILTER({})".format, filters(st.integers(-3, 3)))
    | st.builds(
        "?y :r/:born ?v FILTER({})".format, filters(st.integers(1, 5).map('"2000-0{}-10"^^xsd:date'.format))
    )
    | st.sampled_from(["?y :size 2", "?y :born []"])
)
PLACES = [
    "?x :r ?y . {}",
    "?y :r ?x MINUS {{ {} }}",
    "?x :r ?y FILTER NOT EXISTS {{ {} }}",
    "?x :r ?y {{ {} }} UNION {{ ?y :r :e1 }}",
]


@given(PATTERNS, st.sampled_from(PLACES))
def test_filters_have_pyoxigraphs_answers_with_proofs_and_as_text(both, pattern, place):
    (oracle, store), query = both, f"{PREFIX} SELECT ?x {{ {place.format(pattern)} }}"
    answers = oracle.ask(query, explain=True)["answers"]
    assert {answer["id"] for answer in answers} == {row[0].value for row in store.query(query)}
    assert all(answer["proof"] and answer["score"] == 1 for answer in answers)
    tree = parse_query(query, oracle.graph)
    for readable in (False, True):
        again = lact.ask(oracle.graph, write_query(tree, oracle.graph, readable=readable))["answers"]
        assert [answer["id"] for answer in again] == [answer["id"] for answer in answers]


def test_only_an_entity_without_the_value_rests_on_absence(both):
    answers = lact.ask(both[0].graph, "not size > -9 or not size > 2")["answers"]
    assert {answer["label"] for answer in answers if answer["rests_on_absence"]} == {
        f"e{n}" for n in range(15, 20)
    }


@pytest.mark.parametrize("spelling", ["size>=1000", '"size" >= 1,000', "size >= 1e+3", "(size >= 1_000.0)"])
def test_spellings(both, spelling):
    assert write_query(parse_query(spelling, both[0].graph), both[0].graph, readable=True) == "size >= 1000"


@given(st.dates())
def test_a_date_prints_as_it_was_written(day):
    assert date_text(parse_date(day.isoformat())[0]) == day.isoformat()


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("sise > 1", 'Did you mean "size"'),
        ("size > big", "is not a number"),
        ("size > 1,5", "is not a number"),
        ("size > 1e999", "is not a number"),
        ("size =>1", "no comparison"),
        ("born < 01/02/2000", "two ways"),
        ("r = 1", "is a relation"),
        ('size("e1")', "is a numeric attribute"),
        ("SELECT ?v { :e1 :size ?v }", "Selecting or joining"),
        ("SELECT ?x { ?x :size ?v . :e1 :size ?v }", "Selecting or joining"),
        ("SELECT ?x { ?x :r ?v FILTER(?v > 1) }", "not the value of a numeric attribute"),
        ("SELECT ?x { ?x :size ?v FILTER(?v * 2 > 1) }", "Arithmetic"),
    ],
)
def test_mistakes_are_named(both, query, message):
    with pytest.raises(LactError, match=message):
        both[0].ask(query)


@pytest.mark.parametrize("name", ["load", "offset", "values", "base", "Select", "graph"])
@pytest.mark.parametrize(
    ("condition", "expected"), [(" > 5", "b"), ("<5", "a"), (" <= 3", "a"), (" != 3", "b")]
)
def test_an_attribute_may_be_named_like_a_sparql_keyword(name, condition, expected):
    graph = numeric_graph({"train": [("a", "r", "b")], "numeric/train": [("a", name, 3), ("b", name, 7)]})
    assert [row["id"] for row in lact.ask(graph, name + condition)["answers"]] == [expected]
