"""Answering with a tuned model, beside plain vLLM generating each whole completion."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import lact
from benchmarks.speed.bench import Bench, Figures, print_table, timed
from benchmarks.speed.rates import GRAPH

_TRAINING: dict[str, Any] = {
    "style": "paper",
    "examples": 384,
    "batch_size": 4,
    "max_tokens": 448,
    "answer_tokens": 48,
}
_PER_TYPE = 4


def report(bench: Bench) -> None:
    run, found = tuned_run(bench), {}
    has_vllm = bench.vllm_python or find_spec("vllm")
    if has_vllm:
        found["Plain vLLM"] = bench.measure(
            "answering plain vLLM", answer, run, True, {"backend": "vllm"}, vllm=True
        )
    for backend in ("transformers", "vllm") if has_vllm else ("transformers",):
        for prefill in (False, True):
            name, options = (
                f"lact, {backend}{', --prefill' * prefill}",
                {"backend": backend, "prefill": prefill},
            )
            found[name] = bench.measure(
                f"answering {name}", answer, run, False, options, vllm=backend == "vllm"
            )
    first = next(iter(found.values()))
    print_table(
        ["Answering", "Queries a second", "Times the first", "MRR", "One query, s", "Start, s", "GB"],
        [
            [
                name,
                each["rate"],
                each["rate"] / first["rate"],
                100 * each["mrr"],
                each["one"],
                each["start"],
                each["memory"],
            ]
            for name, each in found.items()
        ],
    )


def tuned_run(bench: Bench) -> Path:
    bench.measure("tuned model", train, run := bench.folder / "tuned")
    return run


def train(run: str) -> Figures:
    if not Path(run, "model").is_dir():
        lact.fine_tune(GRAPH, run, **_TRAINING)
    return {}


def answer(run: str, plain: bool, options: dict[str, Any]) -> Figures:
    """Without speculation or prefilling, our vLLM back end is one `LLM.generate` on merged weights."""
    from statistics import fmean, median

    from lact.pipeline.answering import write_answers
    from lact.pipeline.queries import sample_cases
    from lact.query.cases import case_rows
    from lact.store.lines import write_rows

    oracle = lact.Oracle(run, speculate=not plain, **options)
    start = timed(oracle.warm_up, [])
    one = median(timed(oracle.ask, case.text) for case in sample_cases(oracle.graph, "train", 1, 7)[::3])
    cases = sample_cases(oracle.graph, "test", _PER_TYPE, 7)
    queries, predictions = Path(run, "timed-queries.jsonl"), Path(run, "timed-predictions.jsonl")
    write_rows(queries, case_rows(cases, oracle.graph))
    seconds = timed(write_answers, oracle, cases, predictions, "train", 500)
    types = lact.evaluate(run, queries=queries, predictions=predictions)["types"]
    return {
        "rate": len(cases) / seconds,
        "one": one,
        "start": start,
        "mrr": fmean(row["mrr"] for row in types.values()),
    }
