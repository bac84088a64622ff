"""The grounded style, and the blend of its model with the link model."""

import json
import re
import shutil

import numpy as np
import pytest
import torch
from datasets import load_from_disk
from safetensors.torch import load_file

import lact
from lact.links.embedding import EmbeddingTrainer
from lact.links.stored import StoredLinks
from lact.query.text import parse_query
from tests.support import (
    TINY_LINKS,
    TINY_TRAINING,
    make_graph,
    numbered,
    plain_answers,
    read_jsonl,
    town_triples,
    undirected,
)


def shown_facts(text, graph):
    """Of a prompt in the `triples` format: those stated, and those marked as predicted."""
    entity, relation = graph.entities.index, graph.relations.index
    return [
        {
            (entity[h], relation[r], entity[t])
            for h, r, t in re.findall(r"^\((\w+), (\w+), (\w+)\)$", part, re.M)
        }
        for part in text.partition("Predicted facts:")[::2]
    ]


@pytest.fixture
def corpus(tiny_model, tmp_path):
    def build(run, **options):
        options = {"examples": 90, "max_tokens": 1000, "fact_format": "triples"} | options
        lact.build_corpus(run, tmp_path / "c.jsonl", style="grounded", model=tiny_model, **options)
        return read_jsonl(tmp_path / "c.jsonl")

    return build


def test_a_training_example_asks_for_edges_that_its_prompt_lacks(linked_run, corpus):
    graph = lact.load_graph(linked_run)
    practice, _ = StoredLinks(linked_run / "links", graph).practice()
    visible, train, ids = numbered(practice, "train"), numbered(graph, "train"), graph.entities.ids
    assert visible < train
    found = 0
    for row in (rows := corpus(linked_run)):
        stated, predicted = shown_facts(row["prompt"], graph)
        assert stated <= visible and not predicted & visible
        query = parse_query(row["query"], graph)
        known, right = ({ids[n] for n in plain_answers(query, facts, len(ids))} for facts in (visible, train))
        guesses, answers = (re.findall(r"\w+", line)[1:] for line in row["completion"].splitlines()[-2:])
        likely = re.findall(r"(\w+) \(\d+%\)", row["prompt"])
        assert set(answers) <= known & right and not known & set(guesses)
        assert guesses[: len(likely)] == sorted(likely, key=lambda name: name not in right)
        assert set(guesses[len(likely) :]) <= right
        found += guesses[0] in right
    assert found > len(rows) / 3


def test_the_model_behind_training_prompts_is_not_trained_on_the_hidden_edges(
    linked_run, tmp_path, monkeypatch
):
    epoch, history = EmbeddingTrainer.epoch, []

    def watched(self, number):
        epoch(self, number)
        edges = self._edges
        rows = [np.repeat(column, np.diff(edges.group_start)) for column in edges[1:3]]
        history.append(
            (self, undirected(np.column_stack([*rows, edges.targets])), self.embedding.entities.cpu().clone())
        )

    monkeypatch.setattr(EmbeddingTrainer, "epoch", watched)
    run = lact.fit_links(linked_run, tmp_path, **TINY_LINKS | {"epochs": 2, "tuning_queries": 0})
    saved = load_file(run / "links/fold.safetensors")["entities"]
    last = next(number for number, (_, _, entities) in enumerate(history) if torch.equal(entities, saved))
    seen = set().union(*(facts for trainer, facts, _ in history[: last + 1] if trainer is history[last][0]))
    hidden = numbered(StoredLinks(run / "links", lact.load_graph(run)).practice()[0], "valid")
    assert hidden and not hidden & seen


def test_test_triples_change_no_grounded_example(linked_run, corpus, tmp_path):
    changed = make_graph(town_triples() | {"test": [("stranger", "lives", "town1")]})
    assert corpus(lact.fit_links(changed, tmp_path / "run", **TINY_LINKS)) == corpus(linked_run)


def test_held_out_prompts_state_only_training_facts(linked_run, corpus, tmp_path):
    graph = lact.load_graph(linked_run)
    lact.sample_queries(graph, tmp_path / "q.jsonl", per_type=3)
    facts = [shown_facts(row["prompt"], graph) for row in corpus(linked_run, queries=tmp_path / "q.jsonl")]
    stated, predicted = (set().union(*kind) for kind in zip(*facts, strict=True))
    assert stated <= numbered(graph, "train") and predicted and not predicted & numbered(graph, "train")


@pytest.mark.parametrize("limit", [200, 300, 600])
def test_grounded_examples_keep_to_the_token_limit(linked_run, corpus, codec, limit):
    for row in corpus(linked_run, max_tokens=limit, fact_format="grouped"):
        assert len(codec.encode_prompt(row["prompt"]) + codec.encode_completion(row["completion"])) <= limit


def test_train_is_grounded_by_default_and_takes_its_sources_link_model(grounded_run, linked_run):
    assert all("Likely missing:" in prompt for prompt in load_from_disk(grounded_run / "corpus")["prompt"])
    assert (grounded_run / "links/model.safetensors").read_bytes() == (
        linked_run / "links/model.safetensors"
    ).read_bytes()
    assert len(list(grounded_run.glob("blends/*/blend.json"))) == 1


def test_eval_shows_each_model_beside_a_blend_that_a_weak_model_does_not_harm(command, grounded_run):
    scores = lact.evaluate(grounded_run, per_type=3)
    for use in ("links", "language"):
        assert scores["parts"][use]["avg_p"] == lact.evaluate(grounded_run, per_type=3, use=use)["avg_p"]
    assert scores["blend"] == {"likelihood": 0, "listed": 0}
    assert scores["avg_p"] == scores["parts"]["links"]["avg_p"] > scores["parts"]["language"]["avg_p"]
    assert scores["gain_over_links"]["avg_p"] == 0
    assert re.search(r"language +links +blend", command("lact-eval", grounded_run, "--per-type", 3)[1])


def test_stored_weights_reorder_predicted_answers_and_leave_known_ones(grounded_run, tmp_path):
    run, query = shutil.copytree(grounded_run, tmp_path / "run"), '^likes("hobby1")'
    before = lact.ask(run, query, top=999)["answers"]
    next(run.glob("blends/*/blend.json")).write_text(json.dumps({"likelihood": 30, "listed": 0}))
    after = lact.ask(run, query, top=999)["answers"]
    known = sum(row["status"] == "known" for row in before)
    assert after[:known] == before[:known] and [row["id"] for row in after] != [row["id"] for row in before]


def test_a_grounded_model_answers_on_a_graph_without_a_link_model(grounded_run):
    answers = lact.ask(make_graph(town_triples()), 'in("town0")', model=str(grounded_run))["answers"]
    assert (answers[0]["id"], answers[0]["status"]) == ("country0", "known")


def test_overwriting_with_another_graph_replaces_the_link_model_too(grounded_run, tiny_model, tmp_path):
    run, smaller = shutil.copytree(grounded_run, tmp_path / "run"), make_graph(town_triples()["train"][:80])
    options = TINY_TRAINING | {"style": "grounded", "max_tokens": 256, "model": tiny_model}
    with pytest.raises(lact.LactError, match="--overwrite"):
        lact.fine_tune(smaller, run, **options)
    lact.fine_tune(smaller, run, overwrite=True, **options)
    assert len(load_file(run / "links/model.safetensors")["entities"]) == len(smaller.entities)
    assert lact.ask(run, 'in("town0")')["answers"][0]["id"] == "country0"


def test_a_model_without_weight_is_not_loaded_unless_asked_for(grounded_run):
    lazy, both = lact.Oracle(grounded_run), lact.Oracle(grounded_run, use="both")
    assert (lazy.models, both.models) == (["link model"], ["link model", "language model"])
    assert lazy.ask('^likes("hobby1")')["answers"] == both.ask('^likes("hobby1")')["answers"]
