import shutil
import socket
import threading

import pandas
import pytest
import uvicorn

import lact
from lact.server.app import make_app
from tests.support import MARKUP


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


@pytest.fixture
def labelled_run(linked_run, tmp_path):
    run = shutil.copytree(linked_run, tmp_path / "run")
    lact.update_graph(
        run, labels=pandas.DataFrame({"id": ["town0", "country0"], "label": ["São Tomé", MARKUP]})
    )
    return run
