import json
import os
import shutil
import signal
import subprocess
import sys
import time

import httpx
import numpy as np
import pytest

import lact
from lact.answer.consultant import Consultant, Question
from lact.answer.speaker import Speaker
from lact.query.execute import execute
from lact.query.tree import Entity, Project
from tests.support import ROOT, free_port, read_jsonl, run_python

pytestmark = pytest.mark.vllm


@pytest.fixture
def expected(test_queries, tmp_path):
    def with_transformers(run):
        lact.answer_queries(
            run, test_queries, tmp_path / "expected.jsonl", backend="transformers", precision="fp32"
        )
        rows = read_jsonl(tmp_path / "expected.jsonl")
        assert sum(bool(row["generated"]) for row in rows) > len(rows) / 2
        return rows

    return with_transformers


@pytest.mark.parametrize("adapter", ["--merge-adapter", "--no-merge-adapter"])
def test_vllm_gives_the_answers_of_transformers(adapter_run, adapter, expected, test_queries, tmp_path):
    run = shutil.copytree(adapter_run, tmp_path / "run")
    options = ["--queries", test_queries, "--backend", "vllm", "--precision", "fp32", "--json", adapter]
    result = run_python("-m", "lact.cli.evaluate", run, *options)
    assert json.loads(result.stdout)["types"]["1p"]["queries"] == 3
    (predictions,) = run.glob("predictions/*.jsonl")
    assert read_jsonl(predictions) == expected(run)


def consulted(run, **options):
    """What a model writes when it is held to real names, and its likelihoods of some candidates."""
    oracle = lact.Oracle(run, real_names=True, precision="fp32", **options)
    edges = oracle.graph.edges("train")
    consultant = Consultant(oracle.graph.vocabulary, edges, Speaker(oracle.model, oracle.settings))
    queries = [Project(n % 8, Entity(n)) for n in range(6)]
    replies = consultant.consult([Question(q, execute(q, edges), [], np.arange(0, 70, 9)) for q in queries])
    return [reply.completion for reply in replies], [
        x for reply in replies for x in reply.opinion.log_likelihoods
    ]


def assert_consulted_alike(found, run):
    completions, likelihoods = consulted(run, backend="transformers")
    assert found[0] == completions and found[1] == pytest.approx(likelihoods, abs=2e-3)


def test_vllm_scores_candidates_and_keeps_to_real_names_as_transformers_does(tuned_run):
    script = "import json, sys; from tests.answer.test_vllm import consulted\n"
    script += "print(json.dumps(consulted(sys.argv[1], backend='vllm')))"
    result = run_python("-c", script, tuned_run, PYTHONPATH=str(ROOT))
    assert_consulted_alike(json.loads(result.stdout.splitlines()[-1]), tuned_run)


def test_a_vllm_server_gives_them_too(tuned_run, expected, test_queries, tmp_path, start):
    port = free_port()
    command = [
        sys.executable,
        "-m",
        "vllm.entrypoints.openai.api_server",
        "--model",
        str(tuned_run / "model"),
    ]
    command += ["--host", "127.0.0.1", "--port", str(port), "--dtype", "float32", "--enforce-eager"]
    server = subprocess.Popen(command, start_new_session=True)
    try:
        for _ in range(300):
            assert server.poll() is None
            try:
                httpx.get(f"http://127.0.0.1:{port}/health")
                break
            except httpx.TransportError:
                time.sleep(1)
        lact.answer_queries(tuned_run, test_queries, tmp_path / "p.jsonl", server=f"http://127.0.0.1:{port}")
        assert_consulted_alike(consulted(tuned_run, server=f"http://127.0.0.1:{port}"), tuned_run)
        address, query = start(tuned_run, server=f"http://127.0.0.1:{port}"), 'r0("e0")'
        served = httpx.post(f"{address}/api/ask", json={"query": query}, timeout=120).json()
        assert served == lact.ask(tuned_run, query, top=50, backend="transformers", precision="fp32")
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
    assert httpx.post(f"{address}/api/ask", json={"query": query}, timeout=120).status_code == 502
    assert read_jsonl(tmp_path / "p.jsonl") == expected(tuned_run)
