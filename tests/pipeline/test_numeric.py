import json
import math
import random
import shutil
import statistics

import pytest
import torch
from safetensors.torch import load_file

import lact
from numeric.training import Training
from tests.support import (
    ROOT,
    TINY_NUMERIC,
    TINY_TRAINING,
    as_options,
    family_tables,
    needs_data,
    numeric_graph,
    read_jsonl,
    run_python,
    torchrun,
    write_graph,
)

TABLES = family_tables()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    labels = {"entity_labels": [("p0-0", "Ann\x1b[2J"), ("p0-1", "Bo")]}
    return write_graph(tmp_path_factory.mktemp("families"), TABLES | labels)


@pytest.fixture(scope="module")
def run(tmp_path_factory, folder):
    return lact.train_numeric(folder, tmp_path_factory.mktemp("run"), **TINY_NUMERIC | {"epochs": 20})


def weights(run):
    return load_file(run / "numeric/model.safetensors")


def test_the_model_learns_which_chains_matter(run):
    born = lact.evaluate_numeric(run, key_chains=1)["attributes"]["born"]
    assert born["mae"] < born["median"]["mae"] / 4
    assert ({hop["relation"] for hop in born["key_chains"][0]["path"]}) == {"sibling"}
    assert born["key_chains"][0]["attribute"] == "born"
    assert born["sources"]["born"]["kept"] > born["sources"]["born"]["retrieved"] + 0.2


def test_the_scores_are_those_of_the_single_predictions(run):
    estimator, shares, errors = lact.Estimator(run), [], []
    for entity, attribute, value in TABLES["numeric/test"]:
        result = estimator.predict(entity, attribute)
        assert result["given"] is None
        every = [
            float(v) for name, rows in TABLES.items() if name != "train" for _, a, v in rows if a == attribute
        ]
        shares.append(abs(result["value"] - float(value)) / (max(every) - min(every)))
        errors += [result["value"] - float(value)] * (attribute == "born")
    scores = estimator.evaluate()
    assert scores["mae"] == pytest.approx(statistics.fmean(shares), rel=1e-4)
    assert scores["attributes"]["born"]["count"] == len(errors)
    assert scores["attributes"]["born"]["rmse"] == pytest.approx(
        math.hypot(*errors) / len(errors) ** 0.5, rel=1e-4
    )
    assert "paper" not in scores


def test_an_explanation_is_made_of_the_graphs_facts(run):
    entity, attribute, value = TABLES["numeric/train"][0]
    result = lact.predict_numeric(run, entity, attribute, explain=True, observed="train")
    assert (result["basis"], result["given"], result["chain_count"]) == ("chains", float(value), 12)
    shares = [chain["weight"] for chain in result["chains"]]
    assert sum(shares) == pytest.approx(1) and shares == sorted(shares, reverse=True)
    estimates = [chain["estimate"] for chain in result["chains"]]
    assert min(estimates) <= result["value"] <= max(estimates)
    for chain in result["chains"]:
        at = entity
        for hop in chain["path"]:
            assert (at, hop["relation"], hop["entity"])[:: -1 if hop["inverse"] else 1] in TABLES["train"]
            at = hop["entity"]
        assert (at, chain["attribute"], repr(chain["source_value"])) in TABLES["numeric/train"]
        assert (at, chain["attribute"]) != (entity, attribute)


def test_test_values_change_no_weight_and_no_prediction(run, tmp_path):
    changed = [(entity, attribute, "-1e9") for entity, attribute, _ in TABLES["numeric/test"]]
    graph = numeric_graph(TABLES | {"numeric/test": [("stranger", "wealth", "1"), *changed]})
    other = lact.train_numeric(graph, tmp_path, **TINY_NUMERIC | {"epochs": 20})
    torch.testing.assert_close(weights(other), weights(run), atol=0, rtol=0)
    ours, theirs = lact.Estimator(run), lact.Estimator(other)
    for entity, attribute, _ in TABLES["numeric/test"] + TABLES["numeric/valid"]:
        assert ours.predict(entity, attribute)["value"] == theirs.predict(entity, attribute)["value"]


def test_a_users_own_question_knows_every_fact_and_observed_hides_edges_too(tmp_path):
    tables = TABLES | {"test": [("new", "sibling", "twin")]}
    tables["numeric/test"] = [("twin", "born", "1850")]
    estimator = lact.Estimator(lact.train_numeric(numeric_graph(tables), tmp_path, **TINY_NUMERIC))
    assert [chain["source_value"] for chain in estimator.predict("new", "born", explain=True)["chains"]] == [
        1850
    ]
    assert estimator.predict("new", "born", observed="train+valid")["basis"] == "median"
    assert estimator.predict("twin", "born", observed="all")["given"] == 1850


@pytest.mark.parametrize("options", [{}, {"paper": True}, {"scale": "range", "precision": "bf16"}], ids=str)
def test_awkward_attributes_get_finite_predictions(options, tmp_path):
    draw, people = random.Random(0), sorted({head for head, _, _ in TABLES["train"]})[:60]
    makers = {
        "zero": lambda: 0,
        "constant": lambda: -7.5,
        "signed": lambda: draw.choice([0, -1, 1]) * draw.random(),
        "wide": lambda: 10 ** draw.uniform(0, 9),
    }
    rows = [(person, name, make()) for name, make in makers.items() for person in people]
    tables = {
        "train": TABLES["train"],
        "numeric/train": [*(row for n, row in enumerate(rows) if n % 6), (people[0], "rare", 2)],
        "numeric/valid": [(people[1], "rare", 3), (people[1], "untrained", 8)],
        "numeric/test": [
            *rows[::6],
            (people[2], "rare", 4),
            (people[2], "untrained", 9),
            ("hermit", "wide", 5),
        ],
    }
    estimator = lact.Estimator(lact.train_numeric(numeric_graph(tables), tmp_path, **TINY_NUMERIC | options))
    scores = estimator.evaluate(key_chains=2)
    json.dumps(scores, allow_nan=False)
    assert [scores["attributes"][name]["mae"] for name in ("zero", "constant", "rare")] == [0, 0, 2]
    assert scores["count"] == len(tables["numeric/test"]) and scores["without_chains"] == 2

    hermit = estimator.predict("hermit", "wide", explain=True)
    median = statistics.median(value for _, name, value in tables["numeric/train"] if name == "wide")
    assert (hermit["basis"], hermit["chains"], hermit["value"]) == ("median", [], pytest.approx(median))
    assert estimator.predict(people[2], "untrained")["basis"] == "nothing"
    assert estimator.predict(people[3], "untrained")["value"] == 8.5


@pytest.mark.parametrize("variant", [{}, {"encoder": "lstm"}, {"encoder": "mean"}], ids=str)
def test_a_graph_with_one_value_and_no_chain_trains(variant, tmp_path):
    graph = numeric_graph({"train": [("a", "r", "b")], "numeric/train": [("a", "x", 3)]})
    run = lact.train_numeric(graph, tmp_path, **TINY_NUMERIC | variant)
    assert lact.predict_numeric(run, "b", "x")["value"] == 3
    with pytest.raises(lact.LactError, match="no test values"):
        lact.evaluate_numeric(run)


def test_training_stops_early_and_keeps_the_best_epoch(folder, tmp_path):
    options = TINY_NUMERIC | {"epochs": 100, "patience": 2, "schedule": "constant"}
    errors = [
        row["mae"]
        for row in read_jsonl(lact.train_numeric(folder, tmp_path / "a", **options) / "numeric/log.jsonl")
    ]
    assert len(errors) < 100 and min(errors) == errors[-3]
    shorter = lact.train_numeric(folder, tmp_path / "b", **options | {"epochs": len(errors) - 2})
    torch.testing.assert_close(weights(tmp_path / "a"), weights(shorter), atol=0, rtol=0)


def test_an_interrupted_run_resumes_to_the_same_weights(run, folder, tmp_path, monkeypatch):
    step, epochs = Training.step, set()

    def interrupted(self, queries, epoch, rate):
        if epoch == 8 and epoch not in epochs:
            epochs.add(epoch)
            raise KeyboardInterrupt
        assert epoch >= min(epochs, default=0), "It started again."
        return step(self, queries, epoch, rate)

    monkeypatch.setattr(Training, "step", interrupted)
    options = TINY_NUMERIC | {"epochs": 20}
    with pytest.raises(KeyboardInterrupt):
        lact.train_numeric(folder, tmp_path / "run", **options)
    with pytest.raises(lact.LactError, match=r"unfinished training with other settings \(seed\)"):
        lact.train_numeric(folder, tmp_path / "run", seed=1, **options)
    damaged = shutil.copytree(tmp_path / "run", tmp_path / "damaged")
    (damaged / "numeric-checkpoints/checkpoint.pt").write_text("half")
    with pytest.raises(lact.LactError, match=r"checkpoint\.pt is damaged"):
        lact.train_numeric(folder, damaged, **options)
    torch.testing.assert_close(
        weights(lact.train_numeric(folder, tmp_path / "run", **options)), weights(run), atol=0, rtol=0
    )


@pytest.mark.cpu
def test_two_processes_match_one(folder, tmp_path):
    # The last batch has one query, so one process has none.
    options = TINY_NUMERIC | {"batch_size": len(TABLES["numeric/train"]) - 1, "epochs": 3}
    command = [
        "-m",
        "lact.cli.main",
        "numeric",
        "train",
        folder,
        "-o",
        tmp_path / "two",
        *as_options(options),
    ]
    run_python(*torchrun(2), *command)
    lact.train_numeric(folder, tmp_path / "one", **options)
    one, two = (read_jsonl(tmp_path / name / "numeric/log.jsonl") for name in ("one", "two"))
    assert two == [pytest.approx(row, rel=1e-3) for row in one]


def test_a_run_keeps_both_models_and_loses_neither_unasked(run, folder, tiny_model, tmp_path):
    both = shutil.copytree(run, tmp_path / "moved")
    before = lact.evaluate_numeric(both)
    lact.fine_tune(both, both, model=tiny_model, **TINY_TRAINING)
    assert lact.evaluate_numeric(both) == before
    with pytest.raises(lact.LactError, match=r"other settings \(epochs\)"):
        lact.train_numeric(folder, both, **TINY_NUMERIC)
    with pytest.raises(lact.LactError, match="also holds a model of another graph"):
        lact.train_numeric(numeric_graph(family_tables(1)), both, overwrite=True, **TINY_NUMERIC)
    lact.train_numeric(folder, both, overwrite=True, **TINY_NUMERIC)
    assert lact.evaluate_numeric(both) != before and (both / "model/stage.json").is_file()


def test_the_commands(command, run):
    status, table, _ = command("lact", "numeric", "eval", run, "--key-chains", 2)
    assert status == 0 and "median MAE" in table and "sibling-" in table
    assert json.loads(command("lact", "numeric", "eval", run, "--json")[1]) == lact.evaluate_numeric(run)
    status, text, _ = command("lact", "numeric", "predict", run, "Bo", "born", "--explain")
    assert status == 0 and text.startswith("born of Bo: ") and "Bo <-sibling- Ann\\x1b[2J" in text
    printed = json.loads(command("lact", "numeric", "predict", run, "p0-1", "born", "--json")[1])
    assert printed == lact.predict_numeric(run, "Bo", "born")


def test_mistakes_are_named(command, run, folder, graph_folder, tmp_path):
    damaged = shutil.copytree(run, tmp_path / "damaged")
    (damaged / "numeric/model.safetensors").write_text("half")
    train = ["train", "-o", tmp_path / "run"]
    spoiled = {
        value: write_graph(
            tmp_path / value, TABLES | {"numeric/test": [("p0-0", "x", "1"), ("p0-1", "x", value)]}
        )
        for value in ("inf", "1e200")
    }
    for arguments, message in (
        (["predict", run, "Bo", "bron"], 'Did you mean "born"?'),
        (["predict", run, "nobody", "born"], 'Unknown entity "nobody"'),
        (["eval", folder], "not a run with a numeric model"),
        (["eval", damaged], "is damaged"),
        ([*train, graph_folder], "no numeric training values"),
        ([*train, folder, "--width", 30], "multiple of the 4 heads"),
        ([*train, spoiled["inf"]], 'test.tsv:2: "inf" is not a finite number'),
        ([*train, spoiled["1e200"]], "x has the value 1e+200"),
    ):
        status, output, log = command("lact", "numeric", *arguments)
        assert (status, output) == (1, "") and message in log
    assert not (tmp_path / "run").exists()


@needs_data
@pytest.mark.parametrize(("recipe", "papers"), [("fb15k237", "0.0252"), ("yago15k", "another split")])
def test_a_recipe_prints_the_papers_errors_beside_its_own(recipe, papers, tmp_path):
    options = TINY_NUMERIC | {"walks": 8, "chains": 4, "epochs": 1, "batch_size": 2048, "output": tmp_path}
    table = run_python(ROOT / f"recipes/chainsformer_{recipe}.py", *as_options(options)).stdout
    assert "paper MAE" in table and papers in table
