import pickle

import pytest

from lact import LactError
from lact.query.cases import easy_and_hard, read_cases
from lact.query.text import parse_query
from tests.support import make_graph, write_jsonl

P, Q, R = (0, (0,)), (1, (3,)), (2, (4,))
NOT_P, NOT_Q = (0, (0, -2)), (1, (3, -2))
STRUCTURES = {
    "1p": (P, "P"),
    "2p": ((0, (0, 2)), "r1(P)"),
    "3p": ((0, (0, 2, 5)), "^r2(r1(P))"),
    "2i": ((P, Q), "P and Q"),
    "3i": ((P, Q, R), "P and Q and R"),
    "pi": (((0, (0, 2)), Q), "r1(P) and Q"),
    "ip": (((P, Q), (2,)), "r1(P and Q)"),
    "2u": ((P, Q, (-1,)), "P or Q"),
    "up": (((P, Q, (-1,)), (2,)), "r1(P or Q)"),
    "2in": ((P, NOT_Q), "P and not Q"),
    "3in": ((P, R, NOT_Q), "P and R and not Q"),
    "inp": (((P, NOT_Q), (2,)), "r1(P and not Q)"),
    "pin": (((0, (0, 2)), NOT_Q), "r1(P) and not Q"),
    "pni": (((0, (0, 2, -2)), Q), "not r1(P) and Q"),
    "2u-DM": (((NOT_P, NOT_Q), (-2,)), "not (not P and not Q)"),
    "up-DM": (((NOT_P, NOT_Q), (-2, 2)), "r1(not (not P and not Q))"),
}
HOPS = str.maketrans({"P": 'r0("e0")', "Q": '^r1("e1")', "R": 'r2("e2")'})
SMALL = make_graph(
    {"train": [("a", "r", "b"), ("c", "r", "d")], "valid": [("a", "r", "c")], "test": [("a", "r", "d")]}
)


def test_all_sixteen_betae_structures(graph, tmp_path):
    path = tmp_path / "valid-queries.pkl"
    path.write_bytes(pickle.dumps({name: {nested} for name, (nested, _) in STRUCTURES.items()}))
    found = [(case.type, case.split, case.query) for case in read_cases(path, graph)]
    assert found == [
        (name, "valid", parse_query(text.translate(HOPS), graph)) for name, (_, text) in STRUCTURES.items()
    ]


def test_the_id_maps_beside_a_pickle_decide_its_numbers(tmp_path):
    files = {"id2ent": {0: "d", 1: "a"}, "id2rel": {0: "+r", 1: "-r"}, "test-queries": {"1p": {(0, (1,))}}}
    for name, content in files.items():
        (tmp_path / f"{name}.pkl").write_bytes(pickle.dumps(content))
    assert read_cases(tmp_path / "test-queries.pkl", SMALL)[0].text == '^r("d")'


@pytest.mark.parametrize("content", [{"1p": {(999, (0,))}}, {"1p": {"text"}}, {"1p": 3}, [1, 2], {}])
def test_a_pickle_of_something_else_is_refused(tmp_path, content):
    (tmp_path / "q.pkl").write_bytes(pickle.dumps(content))
    with pytest.raises(LactError, match=r"q\.pkl"):
        read_cases(tmp_path / "q.pkl", SMALL)


@pytest.mark.parametrize(
    ("row", "easy", "hard"),
    [
        ({}, "bc", "d"),
        ({"split": "valid"}, "b", "c"),
        ({"split": "train"}, "b", ""),
        ({"hard": ["a"]}, "bc", "a"),
    ],
)
def test_what_a_row_leaves_out_is_computed(tmp_path, row, easy, hard):
    (case,) = read_cases(write_jsonl(tmp_path / "q.jsonl", [{"query": 'r("a")', "note": 1, **row}]), SMALL)
    assert case.type == "1p"
    assert ["".join(SMALL.entities.ids[n] for n in each) for each in easy_and_hard(case, SMALL)] == [
        easy,
        hard,
    ]


@pytest.mark.parametrize(
    "line",
    [
        "[]",
        "{",
        "{}",
        '{"query": "r("}',
        '{"query": "\\"a\\"", "split": "dev"}',
        '{"query": "\\"a\\"", "easy": ["z"]}',
    ],
)
def test_a_bad_row_is_named_by_its_line(tmp_path, line):
    (tmp_path / "q.jsonl").write_text('{"query": "\\"a\\""}\n\n' + line)
    with pytest.raises(LactError, match=r"q\.jsonl:3: "):
        read_cases(tmp_path / "q.jsonl", SMALL)
