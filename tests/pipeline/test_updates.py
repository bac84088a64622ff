"""`lact info`, `update` and `export`, and a refit on all facts."""

import csv
import shlex
import shutil

import pandas
import pytest
from pyoxigraph import parse

import lact
from lact import LactError
from lact.store.sheets import guarded, unguarded
from tests.support import (
    TINY_LINKS,
    TINY_NUMERIC,
    family_tables,
    make_graph,
    named_triples,
    numeric_graph,
    random_triples,
    read_jsonl,
    town_triples,
    write_jsonl,
)

TRIPLES = town_triples()


def frame(*triples):
    return pandas.DataFrame(triples, columns=["head", "relation", "tail"])


@pytest.fixture
def run(linked_run, tmp_path):
    return shutil.copytree(linked_run, tmp_path / "run")


def test_the_queries_that_info_prints_have_answers(command, linked_run):
    _, output, _ = command("lact", "info", linked_run)
    assert all(f"\n{relation} " in output for relation in ("lives", "citizen", "likes", "in"))
    lines = [shlex.split(line) for line in output.partition("Try:")[2].strip().splitlines()]
    assert len(lines) == 5 and all(" known" in command(*line)[1] for line in lines)


def test_a_new_entity_is_known_and_predicted_at_once(run):
    before = lact.load_graph(run)
    report = lact.update_graph(run, frame(("Newcomer", "lives", "town3"), ("Newcomer", "likes", "hobby3")))
    assert (
        report["added"] == {"entities": 1, "relations": 0, "attributes": 0, "triples": 2, "values": 0}
        and not report["refits"]
    )
    oracle = lact.Oracle(run)
    assert all(set(named_triples(before, s)) <= set(named_triples(oracle.graph, s)) for s in before.triples)
    first = oracle.ask('lives("Newcomer")')["answers"][0]
    assert (first["id"], first["status"]) == ("town3", "known")
    first = oracle.ask('citizen("Newcomer")')["answers"][0]
    assert (first["id"], first["status"]) == ("country3", "predicted")
    assert "Newcomer" in [answer["id"] for answer in oracle.ask('^citizen("country3")')["answers"][:40]]


def test_the_refit_that_an_update_asks_for_works(command, run, tmp_path):
    frame(*((f"person{n}", "visits", f"town{n % 7}") for n in range(99))).to_csv(tmp_path / "new.csv")
    _, output, _ = command("lact", "update", run, tmp_path / "new.csv")
    assert "refit of the link model is due: 1 of the 5 relations are new and 99 of" in output
    assert lact.ask(run, 'visits("person8")')["answers"][0]["id"] == "town1"
    assert command(*shlex.split(output.splitlines()[-1]), "--epochs", 1, "--tuning-queries", 0)[0] == 0
    assert "No refit is due" in command("lact", "update", run, tmp_path / "new.csv")[1]


def test_added_facts_and_models_are_not_replaced_by_accident(run):
    lact.update_graph(run, frame(("a", "lives", "town0")))
    with pytest.raises(LactError, match="holds imported facts"):
        lact.fit_links(make_graph(TRIPLES), run, overwrite=True, epochs=1)
    with pytest.raises(LactError, match="--overwrite"):
        lact.import_graph(frame(("a", "r", "b")), run)
    lact.import_graph(frame(("a", "r", "b")), run, overwrite=True)
    assert [answer["id"] for answer in lact.ask(run, 'r("a")')["answers"]] == ["b"]


def test_a_language_model_answers_after_an_update(grounded_run, tmp_path):
    run = shutil.copytree(grounded_run, tmp_path / "run")
    lact.update_graph(run, frame(("a", "visits", "town0")))
    assert lact.ask(run, 'in(visits("a"))')["answers"][0]["id"] == "country0"


def test_a_numeric_model_answers_after_an_update(tmp_path):
    run = lact.train_numeric(numeric_graph(family_tables()), tmp_path, **TINY_NUMERIC)
    values = pandas.DataFrame(
        {"entity": ["p0-0", "p1-0"], "attribute": ["born", "weight"], "value": [1234, 70]}
    )
    report = lact.update_graph(
        run, frame(("baby", "sibling", "p0-1"), ("baby", "cousin", "p1-0")), values=values
    )
    assert [remark["action"] for remark in report["remarks"]] == ["replaced"]
    assert lact.predict_numeric(run, "p0-0", "born", observed="all")["given"] == 1234
    assert lact.predict_numeric(run, "baby", "born")["basis"] == "chains"
    assert lact.predict_numeric(run, "baby", "weight")["value"] == 70


def test_a_fit_on_all_facts_refuses_to_be_scored(linked_run, tiny_model, tmp_path):
    graph = make_graph(TRIPLES | {"test": [*TRIPLES["test"], ("stranger", "visits", "town0")]})
    run = lact.fit_links(graph, tmp_path / "run", all_facts=True, **TINY_LINKS)
    assert len(lact.ask(run, 'visits("stranger")')["answers"]) > 1
    with pytest.raises(LactError, match="--all-facts"):
        lact.evaluate(run)
    with pytest.raises(LactError, match="all facts"):
        lact.build_corpus(run, tmp_path / "c.jsonl", split="test", style="grounded", model=tiny_model)
    queries = write_jsonl(tmp_path / "q.jsonl", [{"query": 'lives("person0")', "split": "test"}])
    lact.answer_queries(run, queries, tmp_path / "p.jsonl")
    assert read_jsonl(tmp_path / "p.jsonl")[0]["observed"] == "all"


def test_a_sparse_graph_of_200_triples_goes_all_the_way(tmp_path):
    triples = random_triples(entities=150, count=120)["train"][:200]
    lact.import_graph(frame(*triples), tmp_path)
    lact.fit_links(tmp_path, tmp_path)
    oracle = lact.Oracle(tmp_path)
    for head, relation, tail in triples:
        assert tail in [
            row["id"] for row in oracle.ask(f'{relation}("{head}")', top=9)["answers"] if row["score"] == 1
        ]
    assert lact.evaluate(tmp_path, per_type=3)["types"]["1p"]["queries"] == 3


@pytest.mark.parametrize("name", ["links.csv", "links.nt"])
def test_exported_links_are_missing_facts_and_can_be_added(tmp_path, name):
    def odd(entity):
        return entity.replace("person", '=HYPERLINK("x") <b> ').replace("country", "-é")

    kept, lacking = (
        {(odd(h), r, odd(t)) for s in splits for h, r, t in TRIPLES[s]}
        for splits in (["train", "valid"], ["test"])
    )
    run, path = tmp_path / "run", tmp_path / name
    lact.import_graph(frame(*kept), run)
    lact.fit_links(run, run, **TINY_LINKS)
    count = lact.export_links(run, path, relations="citizen", min_probability=0.3)
    if name.endswith("csv"):
        rows = list(csv.reader(path.open()))[1:]
        assert len(rows) == count and all(cell[0] not in "=-" for row in rows for cell in row)
        assert [float(row[3]) for row in rows] == sorted((float(row[3]) for row in rows), reverse=True)
    else:
        assert len(list(parse(path=path))) == count
    assert lact.update_graph(run, path)["added"] == {
        "entities": 0,
        "relations": 0,
        "attributes": 0,
        "triples": count,
        "values": 0,
    }
    graph = lact.load_graph(run)
    added = {triple for split in graph.triples for triple in named_triples(graph, split)} - kept
    assert len(added & lacking) > 0.7 * count > 3


@pytest.mark.parametrize("text", ["=1+1", " +1", "\t@a", "'=1", "'tis", "a-b"])
def test_a_spreadsheet_cell_is_guarded_and_comes_back(text):
    assert guarded(text).strip()[0] not in "=+@-" and unguarded(guarded(text)) == text
