from pathlib import Path
from typing import Literal, get_args

import cyclopts

from benchmarks.speed import answering, features, profiles, rates, tuning
from benchmarks.speed.bench import Bench

Section = Literal["features", "rates", "tuning", "answering", "profiles"]


def main(*sections: Section, folder: Path = Path("runs/speed"), vllm_python: Path | None = None) -> None:
    """Print each section's table, on a machine that does nothing else.

    Parameters
    ----------
    sections
        By default all of them.
    folder
        It keeps the graphs, models and measurements, so the same command continues. Empty it to start again.
    vllm_python
        The Python of an environment with vLLM and lact, if this one lacks vLLM.
    """
    bench = Bench(folder.resolve(), vllm_python)
    modules = {
        "features": features,
        "rates": rates,
        "tuning": tuning,
        "answering": answering,
        "profiles": profiles,
    }
    for section in sections or get_args(Section):
        modules[section].report(bench)


if __name__ == "__main__":
    cyclopts.run(main)
