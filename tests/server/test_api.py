import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler

import httpx
import pandas
import pytest

import lact
from lact.answer.transformers_backend import TransformersBackend
from lact.server.schema import MAX_BODY, Answers


def ask(address, query, **fields):
    return httpx.post(f"{address}/api/ask", json={"query": query, **fields}, timeout=120)


def test_answers_are_those_of_ask_and_fit_the_description(start, linked_run):
    address, query = start(linked_run), '^lives(^in("country0")) and not ^likes("hobby0")'
    result = ask(address, query, explain=True).json()
    assert result == lact.ask(linked_run, query, top=50, explain=True)
    assert Answers(**result).model_dump() == result
    assert [step["text"] for step in result["steps"]] == ["^in", "^likes", "^lives", "and not"]
    few = ask(address, query, top=5, predicted=2).json()["answers"]
    assert [answer["status"] for answer in few] == ["known"] * 3 + ["predicted"] * 2
    assert "/api/ask" in httpx.get(f"{address}/openapi.json").json()["paths"]


def test_requests_that_wait_go_together_and_a_bad_one_fails_alone(start, linked_run, monkeypatch):
    address, oracle = start(linked_run), lact.Oracle(linked_run)
    queries = [f'citizen("person{n}")' for n in range(24)]
    expected = [oracle.ask(query, top=3)["answers"] for query in queries]
    real, read, sizes, all_read = lact.Oracle.ask_many, lact.Oracle.read, [], threading.Semaphore(0)

    def counted(self, *arguments, **options):
        all_read.release()
        return read(self, *arguments, **options)

    def held(self, questions):
        for _ in range(0 if sizes else len(queries) + 1):
            assert all_read.acquire(timeout=60)
        sizes.append(len(questions))
        return real(self, questions)

    monkeypatch.setattr(lact.Oracle, "read", counted)
    monkeypatch.setattr(lact.Oracle, "ask_many", held)
    monkeypatch.setattr("lact.links.ranking._MOST_SCORES", 2000)
    with ThreadPoolExecutor(32) as pool:
        large, *replies = pool.map(lambda query: ask(address, query, top=3), [" or ".join(queries), *queries])
    assert large.status_code == 400 and "parts" in large.json()["detail"] and max(sizes) > 1
    for reply, answers in zip(replies, expected, strict=True):
        assert reply.json()["answers"] == [
            row | {"score": pytest.approx(row["score"], rel=1e-3)} for row in answers
        ]


def test_input_past_a_limit_is_refused(start, graph):
    address = start(graph)
    for fields, status, message in (
        ({"query": "not " * 101 + '"e0"'}, 400, "levels deep"),
        ({"query": " or ".join(['"e0"'] * 2001)}, 400, "2000 parts"),
        ({"query": " " * 100_001}, 422, "100000 characters"),
        ({"query": '"e0"', "top": 1001}, 422, "top"),
        ({"query": '"e0"', "observed": "all"}, 422, "observed"),
        ({"query": 'r0("e00")'}, 400, "Did you mean"),
        ({"query": '"\\ud800"'}, 400, "Unknown entity"),
        ({"query": " " * MAX_BODY}, 413, "bytes"),
    ):
        reply = ask(address, **fields)
        assert reply.status_code == status and message in reply.json()["detail"]
    headers = {"content-type": "application/json"}
    for content, status in ((iter([b" " * MAX_BODY, b"{}"]), 413), (b"[" * 99_999, 400), (b"{", 422)):
        assert httpx.post(f"{address}/api/ask", content=content, headers=headers).status_code == status
    assert ask(address, "SELECT ?x { :e0 :r0 ?x } LIMIT 1").json()["total"] == 1


def test_only_localhost_or_a_token_gets_in(start, graph, command, monkeypatch):
    address = start(graph)
    for headers in ({"Host": "example.test"}, {"Origin": "http://example.test"}, {"Origin": "null"}):
        assert httpx.get(f"{address}/api/info", headers=headers).status_code == 403
    address = start(graph, token="open-sesame")
    for sent, status in (("none", 401), ("Bearer wrong", 401), ("Bearer open-sesame", 200)):
        headers = {"Authorization": sent, "Host": "example.test"}
        assert httpx.get(f"{address}/api/names", headers=headers).status_code == status
    assert ask(address, '"e0"').status_code == 401 and httpx.get(address).status_code == 200
    monkeypatch.delenv("LACT_TOKEN", raising=False)
    status, _, log = command("lact", "serve", "no-such-graph", "--host", "0.0.0.0")
    assert status == 1 and "LACT_TOKEN" in log


def test_names_complete_and_an_update_shows_at_once(start, labelled_run):
    address = start(labelled_run)

    def names(**options):
        return [name["text"] for name in httpx.get(f"{address}/api/names", params=options).json()]

    assert names(text="tome") == names(text="town0") == ['"São Tomé"']
    assert sorted(names(text="LI")) == ["likes", "lives"] and names(text="person1")[0] == '"person1"'
    lact.update_graph(labelled_run, pandas.DataFrame([("Lise", "lives", "town0")]))
    assert names(text="li", kind="entity") == ['"Lise"']
    assert ask(address, 'lives("Lise")').json()["answers"][0]["label"] == "São Tomé"


def test_a_back_end_that_dies_or_stalls_gives_an_error_and_comes_back(start, serve, tuned_run):
    state, released = {"now": "dead"}, threading.Event()

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            if state["now"] == "stalled":
                released.wait(30)
            elif state["now"] == "well":
                self.send_response(200)
                self.end_headers()
                self.wfile.write(json.dumps({"choices": [{"text": "Answers: e5"}]}).encode())

    address = start(tuned_run, server=serve(Model), served_model="tiny", timeout=3)
    reply = ask(address, 'r0("e0")')
    assert reply.status_code == 502 and "No reply from" in reply.json()["detail"]
    state["now"] = "stalled"
    reply = ask(address, 'r0("e0")')
    assert reply.status_code == 504 and "3 seconds" in reply.json()["detail"]
    assert httpx.get(f"{address}/api/names").status_code == 200
    state["now"] = "well"
    released.set()
    assert "e5" in [answer["id"] for answer in ask(address, 'r0("e0")').json()["answers"]]


def test_a_model_that_fails_in_the_process_is_loaded_again(start, tuned_run, monkeypatch):
    address, generate, broken = start(tuned_run, backend="transformers"), TransformersBackend.generate, []

    def first_instance_fails(self, *arguments):
        broken.append(self)
        if self is broken[0]:
            raise RuntimeError("out of memory")
        return generate(self, *arguments)

    monkeypatch.setattr(TransformersBackend, "generate", first_instance_fails)
    assert [ask(address, 'r0("e0")').status_code for _ in range(2)] == [502, 200]


def test_the_command_serves_on_loopback(graph_folder):
    command = [sys.executable, "-m", "lact.cli.main", "serve", graph_folder, "--port", "0"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | {"LACT_TOKEN": ""}
    ) as server:
        try:
            address = server.stderr.readline().split()[-1].rstrip("/")
            assert address.startswith("http://127.0.0.1:") and ask(address, '"e0"').json()["known"] == 1
        finally:
            server.send_signal(2)
        assert "Traceback" not in server.stderr.read()
