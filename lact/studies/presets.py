"""The scale of the studies."""

from typing import Any

from pydantic import PositiveFloat, PositiveInt

from lact.corpus.settings import SMALL_MODEL
from lact.store.settings import BaseSettings
from lact.train.settings import PAPER
from numeric.settings import PAPER as NUMERIC_PAPER


class Preset(BaseSettings):
    graph: str
    """For the ablation, unseen types and evidence."""
    scaling_graph: str
    """For base models, sizes and transfer."""
    other_graph: str
    """What the transferred model is tuned on."""
    lengths_graph: str
    training: dict[str, Any]
    """`TrainSettings`. Variants without decomposition get as many tokens, and so more examples."""
    answering: dict[str, Any] = {}  # noqa: RUF012
    """`AnswerSettings`."""
    seeds: PositiveInt = 3
    """Of the ablation. The other variants have one."""
    per_type: PositiveInt | None
    base_models: tuple[str, ...]
    larger_model: str
    data_shares: tuple[PositiveFloat, ...] = (0.25, 0.5)

    numeric_graphs: tuple[str, ...]
    numeric: dict[str, Any]
    """`NumericSettings`."""
    numeric_seeds: PositiveInt = 1
    filter_widths: tuple[int, ...]
    sweeps: dict[str, tuple[int, ...]]
    """The values to try for some of `NumericSettings`."""
    zero_shot: dict[str, Any]
    """`AnswerSettings`, with a model."""
    zero_shot_values: PositiveInt | None
    zero_shot_chains: PositiveInt


_SHORT_PROMPTS = {"max_tokens": 256, "answer_tokens": 32, "max_facts": 8, "context_facts": 2}

PRESETS = {
    "small": Preset(
        graph="geo",
        scaling_graph="geo",
        other_graph="nell995",
        lengths_graph="fb15k-237",
        training=PAPER
        | _SHORT_PROMPTS
        | {"model": SMALL_MODEL, "lora": True, "batch_size": 4, "examples": 240}
        | {"learning_rate": 1e-3, "logging_steps": 5},
        per_type=10,
        base_models=("openai-community/gpt2",),
        larger_model="HuggingFaceTB/SmolLM2-360M",
        numeric_graphs=("yago15k",),
        numeric={"walks": 128, "chains": 16, "width": 32, "epochs": 2},
        numeric_seeds=3,
        filter_widths=(8, 32),
        sweeps={"walks": (128, 512), "chains": (4, 16), "layers": (1, 2), "width": (16, 32)},
        zero_shot={"model": f"{SMALL_MODEL}-Instruct"},
        zero_shot_values=300,
        zero_shot_chains=6,
    ),
    "paper": Preset(
        graph="fb15k",
        scaling_graph="fb15k-237",
        # The paper tunes on FB15k, whose training split holds most of FB15k-237's test triples.
        other_graph="nell995",
        lengths_graph="fb15k-237",
        training=PAPER | {"examples": 820_000},
        per_type=None,
        base_models=("mistralai/Mistral-7B-v0.1", "Qwen/Qwen1.5-7B"),
        larger_model="meta-llama/Llama-2-13b-hf",
        numeric_graphs=("yago15k", "fb15k-237"),
        numeric=NUMERIC_PAPER,
        filter_widths=(32, 64, 128, 256, 512, 1024),
        sweeps={
            "walks": (1024, 2048, 4096, 8192),
            "chains": (64, 128, 256, 512),
            "layers": (1, 2, 3, 4),
            "width": (64, 128, 256, 512),
        },
        zero_shot={"model": "meta-llama/Llama-2-13b-chat-hf", "max_tokens": 4096},
        zero_shot_values=None,
        zero_shot_chains=64,
    ),
}
