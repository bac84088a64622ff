"""`lact serve`, with one client and with many."""

import json
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from statistics import median

from benchmarks.speed.bench import Figures


def load_test(run: str, queries: str, clients: int = 32, seconds: int = 8) -> Figures:
    """Each client asks queries with proofs, one after another. A reply that is an error ends the test."""
    texts = [json.loads(line)["query"] for line in Path(queries).read_text().splitlines()]
    random.Random(0).shuffle(texts)
    command = [sys.executable, "-m", "lact.cli.main", "serve", run, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            address = next(line for line in server.stderr if line.startswith("Serving at")).split("/")[2]
            _waits(address, 0.001, texts)
            alone, start = _waits(address, seconds / 2, texts), time.perf_counter()
            with ThreadPoolExecutor(clients) as pool:
                shares = (texts[number::clients] for number in range(clients))
                answered = sum(map(len, pool.map(partial(_waits, address, seconds), shares)))
            return {"one": median(alone), "rate": answered / (time.perf_counter() - start)}
        finally:
            server.terminate()


def _waits(address: str, seconds: float, texts: list[str]) -> list[float]:
    connection, waits, own = HTTPConnection(address), [], cycle(texts)
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        body = json.dumps({"query": next(own), "top": 20, "explain": True}).encode()
        connection.request("POST", "/api/ask", body, {"Content-Type": "application/json"})
        reply = connection.getresponse()
        text = reply.read()
        assert reply.status == 200, text
        waits.append(time.perf_counter() - start)
    return waits
