import json
import re
import sys
from typing import get_args

import numpy as np
import pytest
from scipy import stats

import lact
from lact.studies.claims import Claim, Estimate
from lact.studies.names import Study
from tests.support import (
    TINY_NUMERIC,
    TINY_TRAINING,
    family_tables,
    random_triples,
    town_triples,
    write_graph,
)


@pytest.fixture(scope="module")
def config(tmp_path_factory, tiny_model, tuned_run):
    folder = tmp_path_factory.mktemp("studies")
    graphs = {"towns": town_triples(), "other": random_triples(), "families": family_tables()}
    towns, other, families = (str(write_graph(folder / name, tables)) for name, tables in graphs.items())
    preset = dict.fromkeys(("graph", "scaling_graph", "lengths_graph"), towns) | {
        "other_graph": other,
        "training": TINY_TRAINING | {"model": tiny_model, "examples": 120, "max_tokens": 256},
        "seeds": 2,
        "per_type": 2,
        "base_models": [],
        "larger_model": str(tuned_run),
        "data_shares": [0.5],
        "numeric_graphs": [families],
        "numeric": TINY_NUMERIC | {"epochs": 1, "batch_size": 120},
        "numeric_seeds": 1,
        "filter_widths": [4, 16],
        "sweeps": {"walks": [32, 64], "chains": [4, 12], "layers": [1, 2], "width": [8, 16]},
        "zero_shot": {"model": tiny_model},
        "zero_shot_values": 6,
    }
    (folder / "preset.yaml").write_text(json.dumps(preset))
    return folder / "preset.yaml"


@pytest.mark.parametrize("name", get_args(Study))
def test_a_study_prints_its_verdicts_and_a_second_call_trains_nothing(name, config, command):
    arguments = "lact", "study", name, "--config", config, "-o", config.parent / "out"
    status, output, log = command(*arguments)
    assert status == 0, log
    assert re.search(r" (held|did not hold|noise) ", output)
    assert "The paper&#39;s claim" in (config.parent / "out" / f"{name}.html").read_text()
    _, again, log = command(*arguments)
    assert again == output and "Training" not in log


def test_the_ablations_variants_have_equal_tokens(config):
    (findings,) = lact.run_study("ablation", config.parent / "out", config=config)
    (table,) = (part for part in findings.parts if getattr(part, "headings", None) == ["variant", "tokens"])
    tokens = [int(row[1].replace(",", "")) for row in table.rows]
    assert max(tokens) < 1.1 * min(tokens)


def test_a_launcher_gives_the_same_findings(config, tmp_path):
    launched, direct = (
        lact.run_study("transfer", folder, config=config, launcher=launcher)[0].all_parts()
        for folder, launcher in ((tmp_path, sys.executable), (config.parent / "out", None))
    )
    assert launched == direct


def test_an_interval_is_students_for_one_seed_and_welchs_for_two_groups():
    first, second = np.random.default_rng(0).normal(size=(2, 1, 9)) * [[[1]], [[3]]]
    assert Estimate.of(first).margin == pytest.approx(
        np.ptp(stats.ttest_1samp(first[0], 0).confidence_interval()) / 2
    )
    welch = stats.ttest_ind(first[0], second[0], equal_var=False).confidence_interval()
    assert Estimate.of(first).minus(Estimate.of(second)).margin == pytest.approx(np.ptp(welch) / 2)


def test_seeds_that_disagree_make_a_claim_noise():
    items = np.random.default_rng(0).normal(0, 0.1, 500)
    verdicts = [
        Claim("", "", Estimate.of(np.add.outer(seeds, items))).verdict
        for seeds in ([1, 1.1, 0.9], [-1, -1.1, -0.9], [3, -1, 1], [np.nan] * 3)
    ]
    assert verdicts == ["held", "did not hold", "noise", "noise"]
