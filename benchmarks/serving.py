"""`lact serve` under concurrent clients: its rate, errors and memory."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path

import cyclopts
import numpy as np

import lact
from lact.pipeline.queries import sample_cases


def _megabytes(process: int) -> int:
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) // 1024


def main(run: str, clients: int = 32, seconds: int = 60) -> None:
    """Each client asks sampled queries of the 14 types, with proofs, one after another."""
    queries = [case.text for case in sample_cases(lact.load_graph(run), "train", 500, seed=2)]
    np.random.default_rng(0).shuffle(queries)
    command = [sys.executable, "-m", "lact.cli.main", "serve", run, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        address = next(line for line in server.stderr if line.startswith("Serving at")).split("/")[2]
        end = time.perf_counter() + seconds

        def client(number: int) -> list[tuple[float, int]]:
            connection, replies, own = HTTPConnection(address), [], cycle(queries[number::clients])
            while (start := time.perf_counter()) < end:
                body = json.dumps({"query": next(own), "top": 20, "explain": True}).encode()
                connection.request("POST", "/api/ask", body, {"Content-Type": "application/json"})
                reply = connection.getresponse()
                reply.read()
                replies.append((time.perf_counter() - start, reply.status))
            return replies

        try:
            with ThreadPoolExecutor(clients) as pool:
                results, memory = pool.map(client, range(clients)), []
                for _ in range(6):
                    time.sleep(seconds / 6)
                    memory.append(_megabytes(server.pid))
                waits, statuses = np.concatenate(list(results)).T
        finally:
            server.terminate()
    print(f"{len(waits) / seconds:.0f} answers a second, {(statuses != 200).sum()} errors")
    print(f"wait: median {1000 * np.median(waits):.0f} ms, 95% {1000 * np.percentile(waits, 95):.0f} ms")
    print(f"memory in MB, six times over the run: {memory}")


if __name__ == "__main__":
    cyclopts.run(main)
