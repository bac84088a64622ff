import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lact
from lact import LactError, describe, load_graph
from lact.graph.stored import read_saved_graph, save_graph
from tests.support import make_graph, named_triples, write_graph

TRIPLES = [("007", "knows", "NA"), ("NA", "lives in", "Zürich, CH")]
CLEAN = "007\tknows\tNA\nNA\tlives in\tZürich, CH\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("train.txt", CLEAN.encode()),
        ("train.tsv.gz", gzip.compress(CLEAN.encode())),
        ("train.tsv", CLEAN.encode("utf-8-sig")),
        ("train.tsv", CLEAN.replace("\n", "\r\n").encode()),
        ("train.tsv", CLEAN.replace("\n", "\t\n\n\t\t\n").encode()),
        ("train.tsv", CLEAN.replace("\t", " \t ").rstrip().encode()),
        ("train.tsv", ("Head\tRelation\tTail\n" + CLEAN).encode()),
        ("train.tsv", CLEAN.replace("Zürich, CH", '"Zürich, CH"').encode()),
        ("train.tsv", (CLEAN * 2).encode()),
    ],
)
def test_files_as_people_save_them_give_the_same_graph(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert named_triples(load_graph(tmp_path), "train") == TRIPLES


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("train.tsv", b"a\tr\tb\na,r,b\n", r"train.tsv:2: expected 3 tab-separated"),
        ("train.tsv", b"a\t\tb\n", r"train.tsv:1: expected 3"),
        ("train.tsv", CLEAN.encode("utf-16"), "not UTF-8"),
        ("train.tsv", b"head\ttail\trelation\na\tb\tr\n", "must be in the order"),
        ("train.tsv", b"tail\trelation\thead\na\tr\tb\n", "must be in the order"),
        ("train.tsv", b"", "no training triples"),
        ("train.tsv.gz", gzip.compress(CLEAN.encode())[:-9], "cut short"),
        ("train.tsv", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("train.csv", b"a,r,b\n", "Use `lact import`"),
        ("other.tsv", b"", "not a graph"),
    ],
)
def test_a_broken_file_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(LactError, match=message):
        load_graph(tmp_path)


@pytest.mark.parametrize("value", ["nan", "inf", "1,5", "tall"])
def test_a_value_must_be_a_finite_number(tmp_path, value):
    write_graph(tmp_path, {"train": TRIPLES, "numeric/train": [("NA", "age", "3"), ("007", "age", value)]})
    with pytest.raises(LactError, match=r"train.tsv:2: .* not a finite number"):
        load_graph(tmp_path)


def test_a_value_cannot_be_both_trained_on_and_held_out(tmp_path):
    values = [("NA", "age", "3")]
    write_graph(tmp_path, {"train": TRIPLES, "numeric/train": values, "numeric/test": values})
    with pytest.raises(LactError, match="already has a value"):
        load_graph(tmp_path)


def test_labels_that_miss_their_ids_are_reported(tmp_path, caplog):
    write_graph(tmp_path, {"train": TRIPLES, "entity_labels": [("James", "007")]})
    with pytest.raises(LactError, match="id, then label"):
        load_graph(tmp_path)
    write_graph(tmp_path, {"entity_labels": [("007", "James"), ("na", "Nadia")]})
    assert load_graph(tmp_path).entities.labels[:2] == ["James", "NA"]
    assert 'such as "na"' in caplog.text


def test_a_triple_in_train_is_not_held_out():
    graph = make_graph({"train": TRIPLES, "test": [TRIPLES[0], ("NA", "knows", "007")]})
    assert named_triples(graph, "test") == [("NA", "knows", "007")]


@pytest.mark.parametrize(("name", "entities", "test"), [("mine", 4, 1), ("fb15k-237", 3, 0)])
def test_only_the_query_benchmarks_leave_out_entities_absent_from_train(tmp_path, name, entities, test):
    tables = {"train": TRIPLES, "test": [("NA", "knows", "Q")], "numeric/test": [("Q", "age", "80")]}
    info = describe(write_graph(tmp_path / name, tables))
    assert (info["entities"], info["triples"]["test"], info["values"]["test"]) == (entities, test, 1)


def test_an_id_wins_over_a_label_and_a_shared_label_lists_its_ids():
    names = make_graph([("a", "r", "b"), ("c", "r", "d")], {"a": "Paris", "b": "Paris", "c": "d"}).entities
    assert names.resolve("d") == 3
    with pytest.raises(LactError, match='"a", "b"'):
        names.resolve("Paris")
    with pytest.raises(LactError, match='Did you mean "Paris"'):
        names.resolve("paris")


names = st.text(st.characters(exclude_categories=["Cs"], exclude_characters='\t\r\n"\ufeff'), min_size=1)
fields = names.map(lambda text: f"<{text}>")


@given(st.lists(st.tuples(fields, fields, fields), min_size=1, max_size=6, unique=True))
def test_any_ids_survive_a_folder_and_a_run(tmp_path_factory, triples):
    graph = load_graph(write_graph(tmp_path_factory.mktemp("folder"), {"train": triples}))
    assert named_triples(graph, "train") == triples
    save_graph(graph, saved := tmp_path_factory.mktemp("saved"))
    assert read_saved_graph(saved).fingerprint == graph.fingerprint


def test_a_saved_graph_with_numbers_out_of_range_is_refused(tmp_path):
    graph = make_graph(TRIPLES)
    graph.triples["test"] = np.array([[0, 0, 99]], np.int32)
    save_graph(graph, tmp_path)
    with pytest.raises(LactError, match="damaged"):
        read_saved_graph(tmp_path)


@pytest.mark.parametrize("odd", ["a\tr\tb", ' a \t"r"\tb', "a\tr\tb\t\n", "a\tr\tb\tc\nd\te"])
def test_a_row_deep_in_a_long_file_is_read_like_the_first(tmp_path, odd):
    rows = [f"head{n}\tr\ttail{n}" for n in range(9000)]
    (tmp_path / "train.tsv").write_text("\n".join([*rows[:5000], odd, *rows[5000:]]))
    if odd.endswith("e"):
        with pytest.raises(lact.LactError, match="tsv:5001"):
            lact.load_graph(tmp_path)
    else:
        triples = named_triples(lact.load_graph(tmp_path), "train")
        assert len(triples) == 9001 and triples[5000] == ("a", "r", "b")
