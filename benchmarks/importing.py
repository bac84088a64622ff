"""`lact import` from each format, timed as a whole process."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import cyclopts
import numpy as np
import pyarrow
from pyarrow import csv, parquet

import lact
from lact.graph.edges import Ints

_NAMESPACE = "http://example.org/"
_MEASURED = (
    "import sys; from lact.cli.main import main; main(sys.argv[1:]);"
    "print(*[line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line])"
)


def synthetic_triples(count: int) -> Ints:
    """A tenth as many entities, and 500 relations. Both have hubs, and a relation joins like communities."""
    random, entities = np.random.default_rng(0), count // 10
    heads, relations = random.integers(entities, size=count), (500 * random.random(count) ** 3).astype(int)
    tails = (entities // 1000 * random.random(count) ** 3).astype(int) * 1000 + (heads + 7 * relations) % 1000
    return np.column_stack([heads, relations, tails]).astype(np.int32)


def write_formats(folder: Path, triples: Ints, entities: list[str], relations: list[str]) -> list[Path]:
    things, kinds = (
        pyarrow.array([_NAMESPACE + quote(id_.lstrip("/")) for id_ in ids]) for ids in (entities, relations)
    )
    columns = [names.take(triples[:, place]) for place, names in enumerate((things, kinds, things))]
    table = pyarrow.table(columns, ["head", "relation", "tail"])
    csv.write_csv(table, folder / "graph.csv")
    parquet.write_table(
        table.take(np.random.default_rng(0).permutation(len(table))), folder / "graph.parquet"
    )
    with (folder / "graph.ttl").open("w") as file:
        for batch in table.to_batches(100_000):
            file.writelines(
                f"<{h}> <{r}> <{t}> .\n" for h, r, t in zip(*batch.to_pydict().values(), strict=True)
            )
    return [folder / f"graph.{suffix}" for suffix in ("csv", "parquet", "ttl")]


def timed(*arguments: object) -> tuple[float, float]:
    """Seconds and gigabytes."""
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", _MEASURED, *map(str, arguments)], capture_output=True, check=True
    )
    return time.perf_counter() - start, int(done.stdout.split()[-1]) / 2**20


def main(graph: str = "fb15k-237", *, synthetic: int = 0, keep: Path | None = None) -> None:
    """Import a graph, or so many synthetic triples, from three formats. `keep` is a folder for the result."""
    if synthetic:
        names = [f"e{n}" for n in range(synthetic // 10)], [f"r{n}" for n in range(500)]
        triples = synthetic_triples(synthetic)
    else:
        loaded = lact.load_graph(graph)
        triples, names = loaded.all_triples(), (loaded.entities.ids, loaded.relations.ids)
    with TemporaryDirectory() as scratch:
        for path in write_formats(Path(scratch), triples, *names):
            output = (keep or Path(scratch)) / path.suffix[1:]
            seconds, memory = timed("import", path, "-o", output)
            print(
                f"{path.name}: {seconds:.1f} s, {memory:.2f} GB, graph {lact.load_graph(output).fingerprint}"
            )


if __name__ == "__main__":
    cyclopts.run(main)
