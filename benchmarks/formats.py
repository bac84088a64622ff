"""Whether grouped facts teach as well as one (h, r, t) each: two models, on the same queries and facts."""

from pathlib import Path
from typing import Any

import cyclopts

import lact
from lact.metrics import AVERAGES

# A limit on facts, and none on tokens that matters, gives both formats the same facts.
PROMPTS: dict[str, Any] = {"style": "paper", "max_facts": 24, "max_tokens": 2048, "answer_tokens": 48}


def main(folder: Path, graph: str = "fb15k-237", examples: int = 192, per_type: int = 10) -> None:
    """`folder` keeps the runs, and the same command continues."""
    for format_ in ("grouped", "triples"):
        run = lact.fine_tune(
            graph, folder / format_, examples=examples, batch_size=4, fact_format=format_, **PROMPTS
        )
        scores = lact.evaluate(run, per_type=per_type, prefill=True)
        averages = (
            f"{name} {100 * scores[name]:.1f} ±{100 * scores['margins'][name]:.1f}" for name in AVERAGES
        )
        print(f"{format_}: {', '.join(averages)}, easy F1 {100 * scores['f1']:.1f}", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
