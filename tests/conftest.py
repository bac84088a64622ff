import socket
import threading
from http.server import ThreadingHTTPServer

import pytest
import uvicorn
from hypothesis import HealthCheck, settings

import lact
from lact.cli import evaluate, main
from lact.server.app import make_app
from tests.support import TINY_LINKS, TINY_TRAINING, make_graph, random_triples, town_triples, write_graph

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def graph():
    return make_graph(random_triples())


@pytest.fixture(scope="session")
def graph_folder(tmp_path_factory):
    return write_graph(tmp_path_factory.mktemp("graph"), random_triples())


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A random Llama with a byte-level tokenizer that knows the words of the test graph's prompts."""
    import torch
    from tokenizers import ByteLevelBPETokenizer
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    words = ByteLevelBPETokenizer()
    text = 'Use the facts. End with "Answers: a; b".\n'
    text += "Question: inverse (r of e) -> and or not #1 =\nSteps:\nAnswers:"
    words.train_from_iterator(
        [text, " ".join(f"e{n};" for n in range(70))] * 2, vocab_size=400, special_tokens=["<s>", "</s>"]
    )
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=words._tokenizer, bos_token="<s>", eos_token="</s>", add_bos_token=True
    )
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=1,
        max_position_embeddings=1024,
        bos_token_id=0,
        eos_token_id=1,
    )
    folder = tmp_path_factory.mktemp("tiny-model")
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def codec(tiny_model):
    from lact.corpus.tokens import Codec

    return Codec(tiny_model)


@pytest.fixture(scope="session")
def tuned_run(tmp_path_factory, graph_folder, tiny_model):
    """Tuned in full, long enough to write steps and an answer line."""
    options = TINY_TRAINING | {"examples": 2400, "lora": False}
    return lact.fine_tune(graph_folder, tmp_path_factory.mktemp("tuned"), model=tiny_model, **options)


@pytest.fixture(scope="session")
def adapter_run(tmp_path_factory, graph_folder, tuned_run):
    options = TINY_TRAINING | {"examples": 240, "decompose": False}
    return lact.fine_tune(graph_folder, tmp_path_factory.mktemp("adapter"), model=str(tuned_run), **options)


@pytest.fixture(scope="session")
def linked_run(tmp_path_factory):
    return lact.fit_links(make_graph(town_triples()), tmp_path_factory.mktemp("linked"), **TINY_LINKS)


@pytest.fixture(scope="session")
def grounded_run(tmp_path_factory, linked_run, tuned_run):
    options = {"examples": 1200, "max_tokens": 256, "guesses": 3, "decompose": False, "lora": False}
    options |= {"learning_rate": 3e-3, "precision": "fp32", "blend_queries": 3}
    return lact.fine_tune(linked_run, tmp_path_factory.mktemp("grounded"), model=str(tuned_run), **options)


@pytest.fixture(scope="session")
def test_queries(tmp_path_factory, graph_folder):
    path = tmp_path_factory.mktemp("queries") / "test.jsonl"
    lact.sample_queries(graph_folder, path, per_type=3)
    return path


@pytest.fixture
def command(capsys):
    """Run `lact` or `lact-eval` in this process. Returns the exit status, the output and the log."""

    def run(program, *arguments):
        try:
            {"lact": main, "lact-eval": evaluate}[program].main([str(each) for each in arguments])
            status = 0
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def serve():
    """Start a loopback server with a request handler. Returns its address."""
    servers = []

    def start(handler):
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def start():
    """Serve a run on loopback, in this process. Returns its address."""
    running = []

    def run(graph, **options):
        listener = socket.create_server(("127.0.0.1", 0))
        server = uvicorn.Server(uvicorn.Config(make_app(graph, **options), log_level="warning", ws="none"))
        running.append((server, threading.Thread(target=server.run, args=([listener],), daemon=True)))
        running[-1][1].start()
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    yield run
    for server, thread in running:
        server.should_exit = True
        thread.join(30)
