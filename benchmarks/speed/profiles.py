"""Where the time goes, in the work that is bound by arithmetic."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import lact
from benchmarks.speed import answering, rates, tuning
from benchmarks.speed.bench import Bench, Figures, print_table

_KINDS = {"matrix products": ("mm", "mm_", "_linear_pointwise"), "attention": ("for_cpu", "for_cpu_backward")}


def report(bench: Bench) -> None:
    found = {
        "Fine-tuning": bench.measure("profile tuning", tuning_steps, tuning.corpus_of(bench, "grouped")),
        "Answering with transformers": bench.measure(
            "profile answering", answers, answering.tuned_run(bench)
        ),
        "ChainsFormer at the released sizes": bench.measure("profile ChainsFormer", chainsformer_step),
    }
    rows: list[list[Any]] = [[name, *(each[kind] for kind in _KINDS)] for name, each in found.items()]
    print_table(["% of the time", *_KINDS, "all else"], [[*row, 100 - sum(row[1:])] for row in rows])


@contextmanager
def _profiled() -> Iterator[Figures]:
    from torch.profiler import profile

    shares: Figures = {}
    with profile() as profiler:
        start = time.perf_counter()
        yield shares
        seconds = time.perf_counter() - start
    events = profiler.key_averages()
    for kind, endings in _KINDS.items():
        shares[kind] = (
            sum(each.self_cpu_time_total for each in events if each.key.endswith(endings)) / seconds / 1e4
        )


def tuning_steps(folder: str) -> Figures:
    """Loading the model is counted in."""
    from lact.train.tune import Tuning

    settings, codec, corpus, _ = tuning.prepared(folder)
    with TemporaryDirectory() as scratch:
        run = Tuning(settings, Path(scratch))
        with _profiled() as shares:
            run.train(corpus, codec, checkpoints=False)
    return shares


def answers(run: str) -> Figures:
    from lact.pipeline.queries import sample_cases

    oracle = lact.Oracle(run, backend="transformers")
    first, *cases = sample_cases(oracle.graph, "test", 2, 7)
    oracle.ask(first.text)
    with _profiled() as shares:
        oracle.ask_many([oracle.read(case.text) for case in cases], "train")
    return shares


def chainsformer_step() -> Figures:
    training, (first, second, *_) = rates.chainsformer_batches(released=True)
    training.step(first, 1, 0.0)
    with _profiled() as shares:
        training.step(second, 1, 0.0)
    return shares
