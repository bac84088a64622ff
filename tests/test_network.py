import lact
from lact.train.trainer import CurriculumTrainer
from tests.support import TINY_TRAINING, run_python

SCRIPT = """
import os, sys
del os.environ["HF_HUB_DISABLE_TELEMETRY"]
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(99))
import transformers, trl
import lact
lact.fine_tune(*sys.argv[1:3], model=sys.argv[3], **{settings})
"""


def test_a_script_that_imports_transformers_first_reports_nothing(graph_folder, tiny_model, tmp_path):
    script, quiet = SCRIPT.format(settings=TINY_TRAINING), {"HF_HUB_DISABLE_TELEMETRY": "1"}
    # TRL would keep quiet in CI by itself.
    result = run_python("-c", script, graph_folder, tmp_path, tiny_model, check=False, CI="", **quiet)
    assert result.returncode == 0, result.stderr[-2000:]


def test_saving_an_adapter_asks_the_hub_nothing(graph_folder, tiny_model, tmp_path, monkeypatch):
    train, asked = CurriculumTrainer.train, []

    def train_from_a_name_that_is_no_folder(trainer, **options):
        trainer.model.peft_config["default"].base_model_name_or_path = "someone/model"
        return train(trainer, **options)

    monkeypatch.setattr(CurriculumTrainer, "train", train_from_a_name_that_is_no_folder)
    monkeypatch.setattr("peft.utils.other.file_exists", lambda *question: asked.append(question))
    lact.fine_tune(graph_folder, tmp_path / "run", model=tiny_model, **TINY_TRAINING)
    assert (tmp_path / "run/model/adapter_model.safetensors").is_file() and not asked


def test_a_timeout_that_stands_for_no_limit_still_connects():
    script = """
import socket
from huggingface_hub import constants, get_session
import lact
from threading import Thread
listener = socket.create_server(("127.0.0.1", 0))
def reply():
    connection = listener.accept()[0]
    connection.recv(4096)
    connection.sendall(b"HTTP/1.1 204 No Content\\r\\n\\r\\n")
Thread(target=reply, daemon=True).start()
url = f"http://127.0.0.1:{listener.getsockname()[1]}"
print(get_session().head(url, timeout=constants.HF_HUB_ETAG_TIMEOUT).status_code)
"""
    assert run_python("-c", script, HF_HUB_ETAG_TIMEOUT="1500000000").stdout.strip() == "204"
