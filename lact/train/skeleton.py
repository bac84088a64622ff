"""Models without their weights."""

from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, LlamaConfig

from lact.corpus.tokens import load_pretrained
from lact.errors import LactError


def skeleton_of(name: str) -> Any:
    config = load_pretrained(AutoConfig, name)
    try:
        return _on_meta(config)
    except ValueError:
        raise LactError(f"{name} is not a causal language model.") from None


def paper_skeleton() -> Any:
    """LLaMA-2-7B, whose sizes are the defaults of transformers, and whose files need a licence."""
    return _on_meta(LlamaConfig(max_position_embeddings=4096))


def _on_meta(config: Any) -> Any:
    with torch.device("meta"):
        return AutoModelForCausalLM.from_config(config)
