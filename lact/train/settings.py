"""How a model is fine-tuned."""

import math
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from lact.corpus.settings import CorpusSettings, Style, Words
from lact.query.shapes import IN_DISTRIBUTION_TYPES
from lact.store.settings import Precision

Shares = tuple[tuple[float, float, float], ...]

BLEND_QUERIES = 20
PAPER_SHARES = "80/10/10,10/80/10,10/10/80"
# Section 5.1. The learning rate follows from `lora`, so that a recipe run with --lora gets one that suits.
PAPER: dict[str, Any] = {
    "model": "meta-llama/Llama-2-7b-hf",
    "style": "paper",
    "lora": False,
    "batch_size": 128,
    "max_tokens": 4096,
    "shares": PAPER_SHARES,
    "types": IN_DISTRIBUTION_TYPES,
}
# These change how the work is done and not what is learned, so a run resumes across them.
OPERATIONAL = frozenset(
    {"micro_batch_size", "gradient_checkpointing", "zero3", "checkpoint_steps", "logging_steps", "report_to"}
    | {"blend_queries"}
)


def parse_shares(text: str) -> Shares:
    """Each stage's easy/medium/hard shares, as fractions of their sum."""
    stages = []
    for stage in text.split(","):
        shares = [float(share) for share in stage.split("/")]
        if len(shares) != 3 or min(shares) < 0 or not 0 < sum(shares) < math.inf:
            raise ValueError(f"each stage needs easy/medium/hard shares, as in {PAPER_SHARES}")
        easy, medium, hard = (share / sum(shares) for share in shares)
        stages.append((easy, medium, hard))
    return tuple(stages)


def _checked_shares(text: str) -> str:
    parse_shares(text)
    return text


class TrainSettings(CorpusSettings):
    style: Style = "grounded"
    """`paper` shows known facts alone. `grounded` adds the predictions of a link model, which it fits."""
    order: Literal["curriculum", "shuffled"] = "curriculum"
    """Train in stages, or on the same examples in random order."""
    shares: Annotated[str, AfterValidator(_checked_shares)] = PAPER_SHARES
    """Each stage's easy/medium/hard shares."""
    lora: bool = True
    """Train a LoRA adapter on all linear layers, and not every weight."""
    lora_rank: PositiveInt = 16
    """The adapter's rank. Its alpha is twice that."""
    learning_rate: PositiveFloat | None = None
    """AdamW's peak rate. By default 5e-4 with LoRA, and the paper's 3e-6 without."""
    warmup: float = Field(default=0.03, ge=0, lt=1)
    """The share of steps over which the rate rises, before it falls linearly."""
    batch_size: PositiveInt = 8
    """Examples in each optimiser step, over all processes."""
    blend_queries: NonNegativeInt = BLEND_QUERIES
    """Validation queries of each type, on which the tuned model is weighed against the link model."""
    precision: Precision = "auto"
    """`auto` is bf16 where the hardware multiplies it natively."""
    micro_batch_size: PositiveInt | None = None
    """Examples in each forward pass of each process. By default as many as fit in 8,192 tokens."""
    gradient_checkpointing: bool | None = None
    """Recompute activations to save memory. By default on for models of a billion weights or more."""
    zero3: bool | None = None
    """Shard with DeepSpeed ZeRO-3. By default on when launched on several GPUs."""
    checkpoint_steps: PositiveInt | None = None
    """Steps between checkpoints. By default a twentieth of the run, from 10 to 500."""
    logging_steps: PositiveInt = 10
    """Steps between logged losses."""
    report_to: Words = ()
    """Trackers that transformers knows, such as tensorboard or wandb."""

    @property
    def peak_rate(self) -> float:
        return self.learning_rate or (5e-4 if self.lora else 3e-6)
