"""Long commands that are killed, run out of room, or run twice at once. None may reach the network."""

import json
import shutil

import numpy as np
import pytest

import lact
from tests.support import (
    ROOT,
    TINY_LINKS,
    TINY_NUMERIC,
    TINY_TRAINING,
    as_options,
    family_tables,
    read_jsonl,
    run_python,
    write_graph,
)

LINKS = as_options(TINY_LINKS | {"epochs": 2, "folds": 1, "tuning_queries": 0})
TUNING = as_options(TINY_TRAINING | {"examples": 48, "checkpoint_steps": 2})
NUMERIC = as_options(TINY_NUMERIC | {"rounds": 2})
# Each with its number of trials.
COMMANDS = {
    "import": (20, ["import", "facts.csv", "-o", "out"]),
    "update": (20, ["update", "run", "facts.csv"]),
    "corpus": (8, ["corpus", "run", "--examples", 30, "--model", "model", "-o", "out"]),
    "fit": (4, ["fit", "run", "-o", "run", "--overwrite", *LINKS]),
    "train": (8, ["train", "run", "-o", "out", "--model", "model", *TUNING]),
    "answer": (4, ["answer", "run", "--queries", "q.jsonl", "-o", "out.jsonl"]),
    "eval": (8, ["eval", "run", "--per-type", 2]),
    "report": (2, ["report", "run", "--per-type", 2]),
    "numeric": (4, ["numeric", "train", "families", "-o", "out", *NUMERIC]),
    "boosted": (2, ["numeric", "train", "families", "-o", "out", "--walks", 64, "--rounds", 2]),
    "fill": (4, ["numeric", "fill", "filler", "-o", "out.csv"]),
    "export": (4, ["export", "run", "-o", "out.csv", "--min-probability", 0.05]),
    "queries": (4, ["queries", "run", "--per-type", 2, "-o", "out.jsonl"]),
    "study": (4, ["study", "unseen-types", "zero-shot", "--config", "preset.json", "-o", "out"]),
}


def study_preset(model):
    """The model lies outside the trials' folders, since its path is in the names of a study's files."""
    return {
        "graph": "run",
        "training": TINY_TRAINING | {"model": model, "examples": 24, "max_tokens": 256},
        "seeds": 1,
        "per_type": 1,
        "numeric_graphs": ["families"],
        "numeric": TINY_NUMERIC,
        "numeric_seeds": 1,
        "zero_shot": {"model": model},
        "zero_shot_values": 3,
    }


def content(path, folder):
    if path.suffix == ".npz":
        return {name: array.tobytes() for name, array in np.load(path).items()}
    if path.name == "log.jsonl":
        return [row["loss"] for row in read_jsonl(path) if "loss" in row]
    if path.name == "adapter_config.json":
        return sorted(json.loads(path.read_bytes())["target_modules"])
    return path.read_bytes().replace(bytes(folder), b"")


def trusted_files(folder):
    """A data set's state holds a random id."""
    paths = [
        path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.name != "state.json"
    ]
    kept = (
        path for path in paths if not any(part[0] == "." or part.endswith(".partial") for part in path.parts)
    )
    return {str(path): content(folder / path, folder) for path in kept}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_spoiled_command_then_finishes_with_the_same_result(name, linked_run, tiny_model, tmp_path):
    start = tmp_path / "start"
    shutil.copytree(linked_run, start / "run", ignore=shutil.ignore_patterns("predictions", "queries"))
    shutil.copytree(tiny_model, start / "model")
    write_graph(start / "families", family_tables(families=20))
    (start / "facts.csv").write_text(
        "head,relation,tail\n" + "".join(f"a{n},r,a{n % 7}\n" for n in range(7, 99))
    )
    lact.sample_queries(linked_run, start / "q.jsonl", per_type=6)
    (start / "preset.json").write_text(json.dumps(study_preset(tiny_model)))
    if name == "fill":
        lact.train_numeric(start / "families", start / "filler", walks=64, rounds=2)
    trials, arguments = COMMANDS[name]
    # TRL would keep quiet in CI by itself.
    result = run_python(ROOT / "tests/store/saboteur.py", tmp_path, trials, *arguments, CI="")

    statuses, expected = (
        json.loads((tmp_path / "statuses.json").read_text()),
        trusted_files(tmp_path / "clean"),
    )
    assert expected != trusted_files(start)
    for trial, (spoiled, again) in statuses.items():
        allowed = {"killed": [-9], "full": [0, 1], "twice": [0, 1]}[trial.split("-")[0]]
        assert spoiled in allowed and again == 0, (trial, result.stderr[-3000:])
        assert trusted_files(tmp_path / trial) == expected, trial
