"""`lact fit`, and answering and scoring with its model."""

import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import lact
from lact.links.embedding import EmbeddingTrainer
from lact.links.predictor import EdgePredictor
from lact.links.ranking import Ranker
from lact.links.stored import StoredLinks
from lact.query.text import parse_query
from tests.support import TINY_LINKS, as_options, make_graph, read_jsonl, town_triples, write_graph

TRIPLES = town_triples()


def weights(run):
    return load_file(run / "links/model.safetensors")


def test_a_missing_fact_that_a_rule_implies_comes_first_with_its_proof(linked_run):
    oracle = lact.Oracle(linked_run)
    train = set(TRIPLES["train"])
    homes = {h: t for h, r, t in train if r == "lives"}
    implied = [(h, t) for h, r, t in TRIPLES["test"] if r == "citizen" and (homes.get(h), "in", t) in train]
    assert len(implied) > 3
    for person, country in implied:
        best, second = oracle.ask(f'citizen("{person}")', observed="train", explain=True)["answers"][:2]
        assert (best["id"], best["status"]) == (country, "predicted") and best["score"] > 0.5 > second[
            "score"
        ]
        (step,) = best["proof"]
        assert (step["status"], step["head"]["id"], step["tail"]["id"]) == ("predicted", person, country)
        best = oracle.ask(f'citizen("{person}")')["answers"][0]
        assert (best["id"], best["status"], best["score"]) == (country, "known", 1)


def test_ask_explains_known_answers_first_also_on_a_bare_graph(command, linked_run, tmp_path):
    query = '^lives(^in("country0")) and not ^likes("hobby0")'
    for source in (linked_run, write_graph(tmp_path, TRIPLES)):
        _, output, _ = command("lact", "ask", source, query, "--explain", "--json")
        answers = json.loads(output)["answers"]
        statuses = [row["status"] for row in answers]
        assert statuses == sorted(statuses) and ("predicted" in statuses) == (source == linked_run)
        town, home, absence = answers[0]["proof"]
        assert (town["relation"], town["tail"]["id"], town["head"]) == ("in", "country0", home["tail"])
        assert (absence["status"], absence["query"]) == ("absent", '^likes("hobby0")')
        assert all(row["rests_on_absence"] for row in answers)
    _, output, _ = command("lact", "ask", linked_run, query, "--explain")
    assert "-in-> country0" in output and 'is not in ^likes("hobby0")' in output


def test_answer_orders_by_score_and_top_bounds_the_predicted_alone(linked_run, tmp_path):
    lact.sample_queries(linked_run, tmp_path / "q.jsonl", per_type=4)
    rows = {}
    for top in (0, 3, None):
        lact.answer_queries(linked_run, tmp_path / "q.jsonl", tmp_path / "p.jsonl", top=top)
        rows[top] = read_jsonl(tmp_path / "p.jsonl")
    for none, few, every in zip(*rows.values(), strict=True):
        assert every["scores"] == sorted(every["scores"], reverse=True)
        assert [every["answers"][place] for place in every["known"]] == none["answers"]
        predicted = [id_ for id_ in every["answers"] if id_ not in none["answers"]]
        assert set(few["answers"]) == {*none["answers"], *predicted[:3]}


def test_eval_has_intervals_and_splits_by_missing_links(command, linked_run):
    _, output, _ = command("lact-eval", linked_run, "--per-type", 20, "--by-missing-links", "--json")
    scores = json.loads(output)
    assert scores["avg_p"] > 0.3 > scores["margins"]["avg_p"] > 0 and scores["f1"] is None
    groups = scores["by_missing_links"]
    assert (
        groups["1"]["types"]["1p"]["mrr"] == scores["types"]["1p"]["mrr"] and "1p" not in groups["2"]["types"]
    )
    assert "missing links" in command("lact-eval", linked_run, "--per-type", 20, "--by-missing-links")[1]


def test_test_triples_change_no_weight_and_their_new_names_can_be_asked(linked_run, tmp_path):
    changed = TRIPLES | {"test": [("stranger", "visits", "town0"), ("stranger", "lives", "town1")]}
    run = lact.fit_links(make_graph(changed), tmp_path, **TINY_LINKS)
    torch.testing.assert_close(weights(run), weights(linked_run), atol=1e-4, rtol=0)
    oracle = lact.Oracle(run)
    assert [row["id"] for row in oracle.ask('^visits("town0")')["answers"]] == ["stranger"]
    assert oracle.ask('in(lives("stranger"))')["answers"][0]["status"] == "known"
    assert "stranger" not in {
        row["id"] for row in oracle.ask('^lives("town1")', observed="train", top=999)["answers"]
    }


def test_bf16_products_give_nearly_the_same_probabilities(linked_run):
    graph = lact.load_graph(linked_run)
    model, edges = StoredLinks(linked_run / "links", graph).model, graph.edges("train")
    queries = [parse_query(f'in(lives("person{n}")) or citizen("person{n + 1}")', graph) for n in range(9)]
    exact, rounded = (
        [
            trace.score[-1]
            for trace in Ranker(edges, EdgePredictor(model, edges, bf16), model.weights).trace(queries)
        ]
        for bf16 in (False, True)
    )
    np.testing.assert_allclose(rounded, exact, atol=0.03)


def test_an_interrupted_fit_continues_to_the_same_model(linked_run, tmp_path, monkeypatch):
    monkeypatch.setattr("lact.links.fit._CHECKPOINT_SECONDS", 0)
    epoch, done = EmbeddingTrainer.epoch, []

    def interrupted_once(self, number):
        done.append(number)
        if len(done) == TINY_LINKS["epochs"] + 3:
            raise KeyboardInterrupt
        epoch(self, number)

    monkeypatch.setattr(EmbeddingTrainer, "epoch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        lact.fit_links(linked_run, tmp_path, **TINY_LINKS)
    lact.fit_links(linked_run, tmp_path, **TINY_LINKS)
    assert done[TINY_LINKS["epochs"] :][:5] == [0, 1, 2, 2, 3]
    torch.testing.assert_close(weights(tmp_path), weights(linked_run))
    assert not (tmp_path / "links-checkpoints").exists()


def test_a_model_is_kept_unless_overwritten(command, linked_run, tmp_path):
    run = shutil.copytree(linked_run, tmp_path / "moved")
    assert "already holds" in command("lact", "fit", run, "-o", run, *as_options(TINY_LINKS))[2]
    other = as_options(TINY_LINKS | {"epochs": 1, "tuning_queries": 0})
    status, _, log = command("lact", "fit", run, "-o", run, *other)
    assert status == 1 and "epochs" in log and "--overwrite" in log
    before = lact.evaluate(run, per_type=3)
    assert command("lact", "fit", run, "-o", run, "--overwrite", *other)[0] == 0
    assert lact.evaluate(run, per_type=3)["avg_p"] != before["avg_p"]


@pytest.mark.parametrize(
    "triples", [[("a", "r", "a")], [("a", "r", "b")], [("a", "r", "b"), ("b", "r", "c")]]
)
def test_the_smallest_graphs_fit_and_answer(triples, tmp_path):
    answers = lact.ask(
        lact.fit_links(make_graph(triples), tmp_path, epochs=2, folds=1), 'r(r("a")) or r("a")'
    )["answers"]
    assert answers[0]["status"] == "known" and all(0 < row["score"] <= 1 for row in answers)


@pytest.mark.parametrize("damage", ["cut", "out of range"])
def test_a_damaged_model_is_refused(linked_run, tmp_path, damage):
    run = shutil.copytree(linked_run, tmp_path / "run")
    path, arrays = run / "links/model.safetensors", weights(linked_run)
    if damage == "cut":
        path.write_bytes(path.read_bytes()[:999])
    else:
        save_file(arrays | {"alike": arrays["alike"] + 10_000}, path)
    with pytest.raises(lact.LactError, match="damaged"):
        lact.ask(run, 'lives("person0")')
