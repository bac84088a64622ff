"""The studies' names, which the command line lists without loading them."""

from typing import Literal

Study = Literal[
    "ablation",
    "scaling",
    "unseen-types",
    "transfer",
    "evidence",
    "prompt-lengths",
    "chain-ablations",
    "hops",
    "filters",
    "hyperparameters",
    "zero-shot",
]
