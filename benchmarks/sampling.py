"""Test queries sampled each second, over equal counts of the 13 multi-step types."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cyclopts

import lact
from lact.pipeline.queries import sample_cases
from lact.query.cases import easy_and_hard
from lact.query.shapes import TYPES


def main(graph: str = "fb15k-237", per_type: int = 5000) -> None:
    types = TYPES[1:]
    loaded = lact.load_graph(graph)
    easy_and_hard(sample_cases(loaded, "test", 1, 0, ["2p"])[0], loaded)  # Compiles the kernels.

    start = time.perf_counter()
    answers = [easy_and_hard(case, loaded) for case in sample_cases(loaded, "test", per_type, 1, types)]
    print(f"in memory, with answers: {len(answers) / (time.perf_counter() - start):,.0f} queries/s")

    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "queries.jsonl")
        options = ["--per-type", str(per_type), "--types", ",".join(types), "--seed", "1", "-o", str(output)]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "lact.cli.main", "queries", graph, *options], check=True)
        rate = len(answers) / (time.perf_counter() - start)
        print(f"`lact queries`, whole process: {rate:,.0f} queries/s ({output.stat().st_size / 1e6:.0f} MB)")


if __name__ == "__main__":
    cyclopts.run(main)
