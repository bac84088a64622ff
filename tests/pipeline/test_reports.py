import re
import shutil
from base64 import b64decode
from html import unescape

import pytest
from huggingface_hub import ModelCard

import lact
from lact.report.tables import averages_text
from tests.support import (
    TINY_LINKS,
    TINY_TRAINING,
    family_tables,
    make_graph,
    numeric_graph,
    read_jsonl,
    town_triples,
)

MARKUP = "<script>$x^$&"


def captions(page):
    return list(map(unescape, re.findall("<figcaption>(.*?)</figcaption>", page)))


def test_a_report_shows_the_scores_the_training_and_the_prompts_that_were_answered(
    grounded_run, command, tmp_path
):
    run = shutil.copytree(grounded_run, tmp_path / "run")
    assert command("lact", "report", run, "--per-type", 3)[0] == 0
    page = (run / "report.html").read_text()
    assert averages_text(lact.evaluate(run, per_type=3)) in page
    assert captions(page) == [
        "Calibration of predicted answers",
        "Loss by stage",
        "Loss by difficulty",
        "Lengths of the training prompts",
    ]
    assert set(re.findall('<b class="(right|wrong)"', page)) == {"right", "wrong"}
    assert re.search(r"<dt>Proof</dt><dd><pre>[^<]*predicted 0\.", page)
    lact.build_corpus(run, tmp_path / "c.jsonl", queries=run / "queries/test-3-0/queries.jsonl")
    prompts = [unescape(each) for each in re.findall("<dt>Prompt</dt><dd><pre>(.*?)</pre>", page, re.S)]
    assert prompts and set(prompts) <= {row["prompt"] for row in read_jsonl(tmp_path / "c.jsonl")}
    assert all(link.startswith(("data:", "#")) for link in re.findall('(?:src|href)="([^"]*)"', page))


def test_names_stay_text(tmp_path):
    tables = {
        split: [(MARKUP + h, MARKUP + r, MARKUP + t) for h, r, t in rows]
        for split, rows in town_triples().items()
    }
    lact.write_report(lact.fit_links(make_graph(tables), tmp_path, **TINY_LINKS | {"folds": 1}), per_type=2)
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page and MARKUP in unescape(page)


def test_numbers_are_plotted_against_the_truth(tmp_path):
    lact.write_report(lact.train_numeric(numeric_graph(family_tables()), tmp_path, walks=64, rounds=5))
    page = (tmp_path / "report.html").read_text()
    assert sorted(captions(page)) == ["born", "height"]
    points = sum(b64decode(svg).count(b"fill-opacity: 0.5") for svg in re.findall('base64,([^"]*)', page))
    assert points == lact.evaluate_numeric(tmp_path)["count"]


def test_a_graph_has_no_report(graph_folder):
    with pytest.raises(lact.LactError, match="not a run with a model"):
        lact.write_report(graph_folder)


def test_a_card_gains_its_own_models_scores_and_no_others(graph, tiny_model, test_queries, tmp_path):
    def card():
        return ModelCard.load(tmp_path / "model/README.md")

    lact.fine_tune(graph, tmp_path, model=tiny_model, **TINY_TRAINING)
    assert card().data.library_name == "peft"
    assert all(
        each in card().text for each in (tiny_model, graph.fingerprint, "{{ facts }}", '"lora_rank": 16')
    )
    lact.evaluate(tmp_path, queries=test_queries, model=tiny_model)
    assert "avg_p" not in card().text
    assert averages_text(lact.evaluate(tmp_path, queries=test_queries)).replace("  ", " ") in " ".join(
        card().text.split()
    )
    lact.fine_tune(graph, tmp_path, model=tiny_model, overwrite=True, seed=1, **TINY_TRAINING)
    assert "avg_p" not in card().text
