"""The time and peak memory of `lact corpus` at the paper's settings, as a whole process with its workers."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import cyclopts
import psutil

from lact.corpus.dataset import read_dataset
from lact.query.shapes import IN_DISTRIBUTION_TYPES


def main(graph: str = "fb15k", examples: int = 1_500_000, max_tokens: int = 4096) -> None:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "corpus")
        options = ["--examples", str(examples), "--max-tokens", str(max_tokens), "-o", str(output)]
        options += ["--types", ",".join(IN_DISTRIBUTION_TYPES)]
        start, peak = time.perf_counter(), 0
        with subprocess.Popen([sys.executable, "-m", "lact.cli.main", "corpus", graph, *options]) as command:
            parent = psutil.Process(command.pid)
            while command.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, sum(each.memory_info().rss for each in [parent, *parent.children()]))
                time.sleep(0.2)
        minutes = (time.perf_counter() - start) / 60
        size = sum(path.stat().st_size for path in output.iterdir())
        print(
            f"{len(read_dataset(output)):,} examples in {minutes:.1f} min; "
            f"{peak / 1e9:.2f} GB resident, summed over processes; {size / 1e9:.1f} GB on disk"
        )


if __name__ == "__main__":
    cyclopts.run(main)
