"""The server back end against scripted replies. test_vllm.py runs it against a real server."""

import json
from http.server import BaseHTTPRequestHandler

import pytest

import lact
from lact.answer import server_backend
from lact.corpus.settings import SMALL_MODEL
from tests.support import free_port, make_graph

GRAPH = make_graph([("a", "r", "b"), ("c", "r", "d")])


@pytest.fixture
def server(serve):
    def start(*replies, models=("served",)):
        requests, replies = [], list(replies)

        class Handler(BaseHTTPRequestHandler):
            def reply(self, status, body):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            def do_GET(self):
                self.reply(200, {"data": [{"id": name} for name in models]})

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                requests.append((self.path, self.headers["Authorization"], body))
                self.reply(*replies.pop(0))

        return serve(Handler), requests

    return start


def statuses(result):
    return [(row["id"], row["status"]) for row in result["answers"]]


def test_a_busy_server_is_asked_again_with_only_our_key(server, tiny_model, monkeypatch):
    monkeypatch.setattr(server_backend, "_RETRY_SECONDS", (0,))
    monkeypatch.setenv("OPENAI_API_KEY", "for another service")
    address, requests = server(
        (503, {}), (200, {"choices": [{"text": "Answers: d; z; b", "finish_reason": "stop"}]})
    )
    result = lact.ask(GRAPH, 'r("a")', model=tiny_model, server=address)
    assert statuses(result) == [("b", "known"), ("d", "predicted")]
    path, key, body = requests[1]
    assert (path, key, body["model"], body["temperature"]) == ("/v1/completions", None, "served", 0)


def test_a_chat_model_is_asked_through_the_chat_endpoint(server, monkeypatch):
    monkeypatch.setenv("LACT_API_KEY", "secret")
    address, requests = server(
        (200, {"choices": [{"message": {"content": "Answers: d; c"}, "finish_reason": "length"}]})
    )
    result = lact.ask(GRAPH, 'r("a")', model=f"{SMALL_MODEL}-Instruct", server=f"{address}/v1/")
    assert (statuses(result), result["problem"]) == ([("b", "known"), ("d", "predicted")], "cut_off")
    assert requests[0][:2] == ("/v1/chat/completions", "Bearer secret")


@pytest.mark.parametrize(
    ("reply", "message"), [((400, {"error": "too long"}), "400.*too long"), ((200, []), "OpenAI")]
)
def test_a_bad_reply_is_a_clear_error(server, tiny_model, reply, message):
    with pytest.raises(lact.LactError, match=message):
        lact.ask(GRAPH, 'r("a")', model=tiny_model, server=server(reply)[0])


def test_a_dead_server_is_a_clear_error(tiny_model):
    with pytest.raises(lact.LactError, match="No reply from"):
        lact.ask(GRAPH, 'r("a")', model=tiny_model, server=f"http://127.0.0.1:{free_port()}")


def test_an_adapters_base_is_never_taken_for_it(server, adapter_run, tuned_run):
    address, _ = server(models=[str(tuned_run / "model")])
    with pytest.raises(lact.LactError, match="--served-model"):
        lact.ask(adapter_run, 'r0("e0")', server=address)
