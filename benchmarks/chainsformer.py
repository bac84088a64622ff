"""ChainsFormer's training queries each second at the paper's sizes, with retrieval and filter counted in."""

import time

import cyclopts
import numpy as np

import lact
from lact.store.precision import uses_bf16
from numeric.facts import gather_facts
from numeric.retrieval import retrieve
from numeric.settings import PAPER, NumericSettings
from numeric.training import Training

_WARM_UP = 3
# The released model has a diagonal transfer, and feed-forward layers of 1,024.
_RELEASED = PAPER | {"affine": "diagonal"}
_SIZES = {name: PAPER[name] for name in ("walks", "chains", "width")}
_SETTINGS = {
    "the paper's sizes, otherwise as released": _RELEASED,
    "the same in fp32": _RELEASED | {"precision": "fp32"},
    "the paper's sizes, otherwise our defaults": _SIZES,
    "our defaults": {},
}


def main(graph: str = "fb15k-237", queries: int = 2400) -> None:
    loaded = lact.load_graph(graph)
    for name, options in _SETTINGS.items():
        settings = NumericSettings(**options)
        training = Training(loaded, settings, bf16=uses_bf16(settings.precision))
        count = min(queries, len(training.queries)) // settings.batch_size + _WARM_UP
        batches = np.random.default_rng(0).choice(training.queries, (count, settings.batch_size))
        for number, batch in enumerate(batches):
            if number == _WARM_UP:
                start = time.perf_counter()
            training.step(batch, 1, settings.learning_rate)
        rate = batches[_WARM_UP:].size / (time.perf_counter() - start)

        facts, batch = gather_facts(loaded, edges=settings.edges, values="train"), batches[0]
        kept = training.model.select(retrieve(facts, batch, settings, 1), facts, batch["attribute"].copy())
        print(f"{name}: {rate:,.0f} queries/s, with {len(kept.query) / len(batch):.0f} distinct chains each")


if __name__ == "__main__":
    cyclopts.run(main)
