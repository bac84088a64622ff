import pickle
import re
from collections import Counter

import pytest
from datasets import load_from_disk

import lact
from lact.corpus import examples
from lact.query.text import parse_query
from tests.support import (
    make_graph,
    named_triples,
    numbered,
    plain_answers,
    random_triples,
    read_jsonl,
    run_python,
    write_graph,
)


@pytest.fixture
def corpus(tiny_model, tmp_path):
    def build(graph, **options):
        lact.build_corpus(graph, tmp_path / "c.jsonl", **{"model": tiny_model, "examples": 300, **options})
        return read_jsonl(tmp_path / "c.jsonl")

    return build


def shown_triples(prompt):
    triples = set()
    for line in prompt.splitlines()[1:-1]:
        if heading := re.match(r"(inverse )?(r\d) of", line):
            inverse, relation = heading.groups()
        if " -> " in line:
            sources, targets = (re.findall(r"\be\d+", side) for side in line.split(" -> "))
            triples |= {(t, relation, s) if inverse else (s, relation, t) for s in sources for t in targets}
    return triples


def listed(row):
    return set(re.findall(r"\be\d+", row["completion"].partition("Answers:")[2]))


def test_changing_the_test_triples_changes_no_training_example_and_no_prompt(corpus, test_queries):
    splits, labels = random_triples(), {"stranger": "e1", "e5": "e6"}
    other_test = [("stranger", "new", "e3"), *random_triples(seed=9)["test"]]
    one, other = make_graph(splits, labels), make_graph(splits | {"test": other_test}, labels)
    assert corpus(one) == corpus(other)
    for observed in ("train", "train+valid"):
        options = {"queries": test_queries, "split": "test", "observed": observed}
        assert corpus(one, **options) == corpus(other, **options)


def test_no_valid_triple_appears_in_a_training_example(corpus, graph):
    rows, train = corpus(graph), set(named_triples(graph, "train"))
    assert set().union(*(shown_triples(row["prompt"]) for row in rows)) == train
    for row in rows:
        answers = plain_answers(parse_query(row["query"], graph), numbered(graph, "train"), 70)
        assert listed(row) == {graph.entities.ids[number] for number in answers}
    assert rows == corpus(make_graph({"train": named_triples(graph, "train")}))


@pytest.mark.parametrize(("share", "least", "most"), [(0, 0, 0), (0.1, 0.5, 1)])
def test_training_asks_for_answers_that_the_prompt_does_not_show(corpus, graph, share, least, most):
    def asks_for_more(row):
        entity, relation = graph.entities.index, graph.relations.index
        shown = {(entity[h], relation[r], entity[t]) for h, r, t in shown_triples(row["prompt"])}
        return bool(
            {entity[id_] for id_ in listed(row)} - plain_answers(parse_query(row["query"], graph), shown, 70)
        )

    rows = corpus(graph, hidden_share=share)
    assert least <= sum(map(asks_for_more, rows)) / len(rows) <= most


def test_difficulties_are_drawn_in_thirds_and_a_spent_type_leaves_its_share(corpus, graph):
    rows = corpus(graph, examples=3600, types="1p,2p,2i,3i", max_tokens=256)
    pairs = len(graph.edges("train").group_source)
    assert Counter(row["type"] for row in rows) == {"1p": pairs, "2p": 1200 - pairs, "2i": 1200, "3i": 1200}
    assert len({row["query"] for row in rows}) == 3600


def test_official_training_queries_are_used_where_the_graph_has_them(corpus, tmp_path):
    folder = write_graph(tmp_path / "graph", random_triples())
    (folder / "betae").mkdir()
    files = {"id2ent": {0: "e7", 1: "e9"}, "id2rel": {0: "+r3", 1: "-r3"}}
    for name, content in (files | {"train-queries": {"2p": {(0, (0, 0)), (1, (1, 1))}}}).items():
        (folder / "betae" / f"{name}.pkl").write_bytes(pickle.dumps(content))
    assert {row["query"] for row in corpus(folder) if row["type"] == "2p"} == {
        'r3(r3("e7"))',
        '^r3(^r3("e9"))',
    }


def test_workers_write_the_same_rows_as_a_data_set(corpus, graph, tiny_model, tmp_path, monkeypatch):
    rows = corpus(graph)
    monkeypatch.setattr(examples, "_QUERIES_PER_TASK", 7)
    monkeypatch.setattr(examples, "cores", lambda: 2)
    lact.build_corpus(graph, tmp_path / "set", model=tiny_model, examples=300)
    assert load_from_disk(tmp_path / "set").to_list() == rows


def test_workers_do_not_run_the_callers_script_again(graph_folder, tiny_model, tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import sys, lact\nfrom lact.corpus import examples\nprint('started', flush=True)\n"
        "examples._QUERIES_PER_TASK, examples.cores = 7, lambda: 2\n"
        "lact.build_corpus(*sys.argv[1:3], model=sys.argv[3], examples=300)\n"
    )
    assert run_python(script, graph_folder, tmp_path / "rows.jsonl", tiny_model).stdout == "started\n"


def test_the_papers_rule_drops_long_examples_and_the_default_fits_them(corpus, graph, caplog):
    assert len(corpus(graph, max_tokens=200)) == 300
    kept = len(corpus(graph, max_tokens=200, over_limit="drop"))
    assert 0 < kept < 300
    assert f"{300 - kept} were lost" in caplog.text


@pytest.mark.parametrize(
    ("split", "observed"), [("test", "all"), ("valid", "train+valid"), ("train", "train+valid")]
)
def test_held_out_facts_cannot_be_asked_into_a_corpus(corpus, graph, split, observed):
    with pytest.raises(lact.LactError, match="--observed"):
        corpus(graph, split=split, observed=observed)


def test_a_folder_of_other_files_is_not_replaced(graph_folder, tiny_model):
    with pytest.raises(lact.LactError, match="holds other files"):
        lact.build_corpus(graph_folder, graph_folder, model=tiny_model)


def test_a_limit_on_facts_gives_both_formats_the_same_completions(graph, tiny_model, tmp_path):
    rows = {}
    for format_ in ("grouped", "triples"):
        options = {"examples": 60, "max_facts": 5, "fact_format": format_, "model": tiny_model}
        lact.build_corpus(graph, tmp_path / "c.jsonl", **options)
        rows[format_] = read_jsonl(tmp_path / "c.jsonl")
    assert max(row["prompt"].count("\n(") for row in rows["triples"]) == 5
    assert [row["completion"] for row in rows["grouped"]] == [row["completion"] for row in rows["triples"]]
