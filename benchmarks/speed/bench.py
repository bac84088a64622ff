"""Measurements, each in a process of its own, and kept so that an interrupted benchmark continues."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

Figures = dict[str, Any]

_ROOT = Path(__file__).parents[2]


@dataclass
class Bench:
    folder: Path
    vllm_python: Path | None

    def measure(self, name: str, job: Callable[..., Figures], *arguments: Any, vllm: bool = False) -> Figures:
        """What `job` returns, with the `process`'s seconds and its peak `memory` in GB, workers included."""
        import psutil

        path = self.folder / "measured" / f"{name}.json"
        if not path.is_file():
            print(f"measuring {name}", file=sys.stderr)
            path.parent.mkdir(parents=True, exist_ok=True)
            draft, log = path.with_suffix(".partial"), path.with_suffix(".log")
            call = json.dumps([f"{job.__module__}:{job.__name__}", draft, *arguments], default=str)
            python = self.vllm_python if vllm and self.vllm_python else Path(sys.executable)
            command = [str(python.absolute()), "-c", f"from {__name__} import run_job; run_job()", call]
            start, peak = time.perf_counter(), 0
            with (
                log.open("w") as output,
                subprocess.Popen(command, stdout=output, stderr=output, cwd=_ROOT) as child,
            ):
                while True:
                    try:
                        child.wait(0.25)
                        break
                    except subprocess.TimeoutExpired:
                        with suppress(psutil.NoSuchProcess):
                            family = [parent := psutil.Process(child.pid), *parent.children(recursive=True)]
                            peak = max(peak, sum(each.memory_info().rss for each in family))
            seconds = time.perf_counter() - start
            if not draft.is_file():
                sys.exit(f"{name} failed. See {log}.")
            figures = json.loads(draft.read_bytes())
            draft.write_text(
                json.dumps(figures | {"process": seconds, "memory": max(peak / 1e9, figures["memory"])})
            )
            draft.replace(path)
        return dict(json.loads(path.read_bytes()))


def run_job() -> None:
    job, output, *arguments = json.loads(sys.argv[1])
    figures = resolve_name(job)(*arguments)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    Path(output).write_text(json.dumps({"memory": memory} | figures))


def timed(call: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, with numbers to three figures."""

    def cell(value: object) -> str:
        return (
            (f"{value:,.0f}" if value >= 1000 else f"{value:.3g}") if isinstance(value, float) else str(value)
        )

    for row in [header, ["---", *["--:"] * (len(header) - 1)], *rows]:
        print(f"| {' | '.join(map(cell, row))} |")
    print(flush=True)
