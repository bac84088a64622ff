"""The rates that the research code of QTO, KGReasoning and ChainsFormer is compared with, on FB15k-237."""

from pathlib import Path
from typing import Any

import lact
from benchmarks.speed.bench import Bench, Figures, print_table, timed

GRAPH = "fb15k-237"


def report(bench: Bench) -> None:
    run = bench.folder / "links"
    bench.measure("link model of the default rank", fit, run)
    jobs: dict[str, tuple[Any, ...]] = {
        "Ranking 1p, 2p and 2i": (ranking, run, ["1p", "2p", "2i"]),
        "Ranking all 14 types": (ranking, run, None),
        "Sampling the 13 multi-step types": (sampling,),
        "ChainsFormer at our defaults": (chainsformer, False),
        "ChainsFormer at the released sizes": (chainsformer, True),
    }
    found = {name: bench.measure(name, *job) for name, job in jobs.items()}
    print_table(
        ["", "Queries a second", "GB"], [[name, each["rate"], each["memory"]] for name, each in found.items()]
    )


def fit(run: str) -> Figures:
    """Further epochs would change the scores and not the time of ranking."""
    lact.fit_links(GRAPH, run, epochs=3, tuning_queries=0)
    return {}


def ranking(run: str, types: list[str] | None, per_type: int = 200) -> Figures:
    """Into a predictions file."""
    from lact.pipeline.answering import write_answers
    from lact.pipeline.queries import sample_cases
    from lact.query.shapes import TYPES

    oracle, output = lact.Oracle(run), Path(run, "ranked.jsonl")
    cases = sample_cases(oracle.graph, "test", per_type, 7, types or TYPES)
    write_answers(oracle, cases[::50], output, "train", 500)
    return {"rate": len(cases) / timed(write_answers, oracle, cases, output, "train", 500)}


def sampling(per_type: int = 5000) -> Figures:
    """Test queries with their easy and hard answers, in memory."""
    from lact.pipeline.queries import sample_cases
    from lact.query.cases import easy_and_hard
    from lact.query.shapes import TYPES

    graph = lact.load_graph(GRAPH)
    found: list[Any] = []

    def sample(count: int) -> None:
        found[:] = [easy_and_hard(case, graph) for case in sample_cases(graph, "test", count, 7, TYPES[1:])]

    sample(1)
    seconds = timed(sample, per_type)
    return {"rate": len(found) / seconds}


def chainsformer(released: bool) -> Figures:
    """Retrieval and the filter are counted in, which the released model's rate leaves out."""
    training, (first, *batches) = chainsformer_batches(released=released)
    training.step(first, 1, rate := training.settings.learning_rate)
    return {"rate": sum(map(len, batches)) / sum(timed(training.step, batch, 1, rate) for batch in batches)}


def chainsformer_batches(*, released: bool) -> tuple[Any, Any]:
    import numpy as np

    from lact.store.precision import uses_bf16
    from numeric.settings import PAPER, NumericSettings
    from numeric.training import Training

    settings = NumericSettings.model_validate(PAPER | {"affine": "diagonal"} if released else {})
    training = Training(lact.load_graph(GRAPH), settings, bf16=uses_bf16(settings.precision))
    shape = 6 if released else 100, settings.batch_size
    return training, np.random.default_rng(0).choice(training.queries, shape)
