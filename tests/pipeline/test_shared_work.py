"""Corpora, predictions and scores under a launcher."""

import json
import shutil

import pytest

import lact
from tests.support import accelerate_launch, read_jsonl, run_python, torchrun

SCRIPT = """
import json, os, sys
from pathlib import Path
import lact, lact.corpus.examples
from lact.answer.answerer import Answerer
from lact.corpus.examples import ExampleWriter

def counted(owner, name):
    plain = getattr(owner, name)
    def noted(*arguments):
        Path(folder, f"{name}-{os.environ.get('RANK')}").touch()
        return plain(*arguments)
    noted.__name__ = name
    setattr(owner, name, noted)

run, queries, folder = sys.argv[1:]
counted(ExampleWriter, "rows"), counted(Answerer, "answer")
lact.build_corpus(run, f"{folder}/corpus.jsonl", examples=90)
lact.answer_queries(run, queries, f"{folder}/predictions.jsonl", use="both", batch_size=4)
scores = lact.evaluate(run, queries=queries, batch_size=4)
Path(folder, f"scores-{os.environ.get('RANK', 0)}.json").write_text(json.dumps(scores))
"""


@pytest.mark.cpu
def test_three_processes_write_what_one_does(grounded_run, tmp_path):
    lact.sample_queries(grounded_run, tmp_path / "q.jsonl", per_type=2)
    (script := tmp_path / "script.py").write_text(SCRIPT)
    for name, launcher in (("one", []), ("three", torchrun(3))):
        run = shutil.copytree(grounded_run, tmp_path / name / "run")
        run_python(*launcher, script, run, tmp_path / "q.jsonl", tmp_path / name)
    for name in ("corpus.jsonl", "predictions.jsonl", "scores-0.json"):
        assert (tmp_path / "one" / name).read_bytes() == (tmp_path / "three" / name).read_bytes()
    assert len({path.read_text() for path in tmp_path.glob("three/scores-?.json")}) == 1
    assert len([*tmp_path.glob("three/rows-?"), *tmp_path.glob("three/answer-?")]) == 6


def test_accelerate_prints_the_scores_once(linked_run, tmp_path):
    run = shutil.copytree(linked_run, tmp_path / "run")
    launcher = accelerate_launch("--multi_gpu", "--num_processes", 2, "-m")
    result = run_python(*launcher, "lact.cli.evaluate", run, "--per-type", 10, "--json")
    assert json.loads(result.stdout)["avg_p"] == pytest.approx(
        lact.evaluate(linked_run, per_type=10)["avg_p"]
    )


def test_a_mistake_stops_every_process(graph_folder, tmp_path):
    arguments = ["answer", graph_folder, "--queries", tmp_path / "absent.jsonl", "-o", tmp_path / "p.jsonl"]
    result = run_python(*torchrun(2), "-m", "lact.cli.main", *arguments, check=False)
    assert result.returncode and "absent.jsonl" in result.stderr and not (tmp_path / "p.jsonl").exists()


@pytest.mark.vllm
def test_each_process_has_a_vllm_engine_of_its_own(adapter_run, test_queries, tmp_path):
    queries = tmp_path / "q.jsonl"
    queries.write_text(test_queries.read_text() * 7)  # More than one chunk.
    lact.answer_queries(
        adapter_run, queries, tmp_path / "one.jsonl", backend="transformers", precision="fp32"
    )
    options = ["--queries", queries, "--backend", "vllm", "--precision", "fp32", "-o", tmp_path / "two.jsonl"]
    run_python(*torchrun(2), "-m", "lact.cli.main", "answer", adapter_run, *options)
    assert read_jsonl(tmp_path / "two.jsonl") == read_jsonl(tmp_path / "one.jsonl")
