import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lact import LactError
from lact.query.decompose import decompose
from lact.query.execute import certain_answers, execute
from lact.query.text import parse_query, write_query
from lact.query.tree import MAX_DEPTH, And, Entity, Not, Or, Project
from tests.support import make_graph, queries

A, B, C = Entity(0), Entity(1), Entity(2)
SMALL = make_graph(
    [("a", "r", "b"), ("b", "android", "c"), ("c", "not", "a"), ("a", "x:y/z", "c")], {"a": "Ada"}
)


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ('r("Ada")', Project(0, A)),
        (' ^ "r" (\n"\\u0061" ) ', Project(1, A)),
        ('not "a" and "b" or "c"', Or((And((Not(A), B)), C))),
        ('"a" or "b" and not "c"', Or((A, And((B, Not(C)))))),
        ('not ("a" or "b") and ("c" and "a")', And((Not(Or((A, B))), C, A))),
        ('android("a" or "b")', Project(2, Or((A, B)))),
        ('not("a")', Not(A)),
        ('"not"("a")', Project(4, A)),
        ('x:y/z("a")', Project(6, A)),
    ],
)
def test_meaning(text, tree):
    assert parse_query(text, SMALL) == tree


@given(
    queries(entities=3, relations=3),
    st.lists(st.text(min_size=1) | st.sampled_from(["and", "not"]), min_size=3, max_size=3, unique=True),
)
def test_any_tree_with_any_ids_goes_to_text_and_back(query, ids):
    graph = make_graph([(id_, id_, id_) for id_ in ids])
    assert parse_query(write_query(query, graph), graph) == query


@given(st.lists(st.sampled_from(['"a"', "r", "^", "(", ")", " and ", " or ", "not ", '"', "\\", "\0", "é"])))
def test_any_text_is_a_query_or_a_clear_error(pieces):
    with contextlib.suppress(LactError):
        query = parse_query("".join(pieces), SMALL)
        assert parse_query(write_query(query, SMALL), SMALL) == query


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("r(a)", "character 4"),
        ('r("a"', "ends too soon"),
        ("", "ends too soon"),
        ('"a" android("b")', "character 5"),
        ('r("\\q")', "not a JSON string"),
        ('q("a")', 'Unknown relation "q"'),
        ('r("z")', 'Unknown entity "z"'),
        ("not " * 20_000 + '"a"', "nested more than"),
        ('"a" or ' * 3000 + '"a"', "more than 2000 parts"),
        ("(" * 200_000, "longer than"),
    ],
    ids=lambda value: value[:20],
)
def test_errors(text, message):
    with pytest.raises(LactError, match=message):
        parse_query(text, SMALL)


def test_the_deepest_query_allowed_can_be_worked_on():
    text = '"b"'
    for level in range(MAX_DEPTH - 1):
        text = f'("b" {("and", "or")[level % 2]} {text})' if level % 3 else f"not {text}"
    query = parse_query(text, SMALL)
    assert parse_query(write_query(query, SMALL), SMALL) == query
    assert decompose(query)
    assert certain_answers(query, SMALL.edges("all")).tolist() == execute(query, SMALL.edges("all")).tolist()
