import re

import pytest
from datasets import load_from_disk

import lact
from tests.support import (
    ROOT,
    TINY_NUMERIC,
    TINY_TRAINING,
    family_tables,
    numeric_graph,
    read_jsonl,
    run_python,
)


def test_a_plan_foretells_the_run(graph_folder, tiny_model, tuned_run, codec):
    plan = lact.plan_training(
        graph_folder, model=tiny_model, **TINY_TRAINING | {"examples": 2400, "lora": False}
    )
    corpus = load_from_disk(tuned_run / "corpus")
    tokens = sum(
        len(codec.encode_prompt(row["prompt"]) + codec.encode_completion(row["completion"])) for row in corpus
    )
    assert (plan["examples"], plan["steps"]) == (
        len(corpus),
        read_jsonl(tuned_run / "model/log.jsonl")[-1]["step"],
    )
    assert plan["tokens"] == pytest.approx(tokens, rel=0.03)
    assert plan["memory"][0]["weights"] == 16 * plan["weights"]


def test_a_recipes_dry_run_needs_no_gpu_or_licence_and_writes_nothing(tmp_path):
    result = run_python(ROOT / "recipes/lact_fb15k.py", "--dry-run", "--graph", "geo", "-o", tmp_path / "run")
    assert re.search(
        r"examples +1,499,904\ntokens +[\d,]+\n.*\nsteps +11,718\nweights +6,738,415,616", result.stdout
    )
    totals = dict(re.findall(r"^ +(\d) .* ([\d.]+)$", result.stdout, re.M))
    assert float(totals["8"]) < 40 < 80 < float(totals["1"])
    assert not (tmp_path / "run").exists()


def test_chainsformers_plan_counts_its_steps():
    plan = lact.plan_numeric(numeric_graph(family_tables()), **TINY_NUMERIC)
    assert (plan["examples"], plan["steps"]) == (360, 2 * 12)
    assert 3 <= plan["tokens"] / (2 * 360) <= 12 * 6
