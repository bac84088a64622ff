"""How chains are retrieved, and how a model is built and trained."""

from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from lact.graph.graph import Observed
from lact.store.settings import BaseSettings, Precision

Scale = Literal["normal", "range", "raw"]

# Section V-A. The paper gives no batch size or feed-forward width, so those are the released code's.
PAPER: dict[str, Any] = {
    "method": "chainsformer",
    "walks": 2048,
    "chains": 256,
    "chains_per_pattern": 256,
    "count_repeats": False,
    "walk_prior": 0.0,
    "width": 128,
    "feedforward": 1024,
    "affine": "full",
    "scale": "raw",
    "filter_loss": 0.0,
    "epochs": 200,
    "patience": 75,
    "batch_size": 200,
    "learning_rate": 1e-4,
    "schedule": "constant",
    "weight_decay": 0.0,
}
# Statistics need more walks than a choice of chains does, and on validation a third hop only added noise.
BOOSTED: dict[str, Any] = {"walks": 3072, "hops": 2}


class RetrievalSettings(BaseSettings):
    walks: int = Field(default=512, ge=1, le=65_536)
    """Random walks from each query's entity. The boosted method takes 3,072."""
    hops: int = Field(default=3, ge=1, le=8)
    """The most relations in a chain. The boosted method takes 2."""
    same_attribute: bool = False
    """Keep only chains that start from the attribute that is asked for."""
    edges: Observed = "all"
    """The triples that chains follow in training and scoring. The benchmark holds out only values."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Fixes the walks, the first weights and the order of training."""


class BoostedSettings(RetrievalSettings):
    method: Literal["boosted", "chainsformer", "stacked"] = "boosted"
    """Trees on statistics of the chains, the paper's model, or both where validation shows a gain."""
    rounds: int = Field(default=1200, ge=0, le=100_000)
    """The most trees for each attribute. The options after this one are ChainsFormer's."""


class NumericSettings(BoostedSettings):
    filter: Literal["hyperbolic", "euclidean", "random"] = "hyperbolic"
    """The space in which chains are chosen, or a random choice."""
    filter_width: int | None = Field(default=None, ge=2, le=4096)
    """The dimension of that space. By default the width."""
    attribute_share: float = Field(default=0.5, ge=0, le=1)
    """The share of the affinity score that compares the two attributes: lambda in Eq. 9."""
    filter_loss: NonNegativeFloat = 0.3
    """The weight of the filter's own loss. At 0 it learns only through the shared embeddings."""
    chains: int = Field(default=64, ge=1, le=4096)
    """The chains that the filter keeps for each query."""
    chains_per_pattern: PositiveInt = 8
    """The most of them that share one pattern of attributes and relations."""
    count_repeats: bool = True
    """Let a chain count as often as the walks found it, and not once."""
    walk_prior: NonNegativeFloat = 0.05
    """How far the filter favours chains that many walks found."""
    encoder: Literal["transformer", "lstm", "mean"] = "transformer"
    """What turns a pattern into a vector. `mean` averages its embeddings."""
    value_code: Literal["bits", "log", "none"] = "bits"
    """How the affine transfer sees a source value. `none` leaves the transfer out."""
    affine: Literal["diagonal", "full"] = "diagonal"
    """The matrix of the affine transfer."""
    projection: Literal["scaling", "translation", "combined", "direct"] = "scaling"
    """How a chain turns its source value into an estimate. `direct` ignores that value."""
    weighting: Literal["treeformer", "independent"] = "treeformer"
    """Weigh a query's chains together, or each by itself."""
    scale: Scale = "normal"
    """What the model sees of a value: its normal score, its place in the range, or itself."""
    width: int = Field(default=64, ge=4, le=4096)
    """The size of a chain's vector."""
    feedforward: int | None = Field(default=None, ge=4, le=16_384)
    """The inner size of each Transformer layer. By default twice the width."""
    layers: int = Field(default=2, ge=1, le=24)
    """Layers of the chain encoder, and of the Treeformer."""
    heads: PositiveInt = 4
    """Attention heads in each layer."""
    loss: Literal["l1", "squared"] = "l1"
    """The paper's experiments use `l1`, and its Eq. 24 is `squared`."""
    epochs: PositiveInt | None = None
    """The most passes over the training values. By default 12, or up to 100 on a small graph."""
    patience: PositiveInt = 10
    """Stop after this many epochs without a better validation error."""
    batch_size: PositiveInt = 64
    """Queries in each optimiser step, over all processes."""
    learning_rate: PositiveFloat = 2e-3
    """AdamW's peak rate."""
    schedule: Literal["linear", "constant"] = "linear"
    """`linear` warms up and then falls to zero."""
    weight_decay: NonNegativeFloat = 0.01
    """AdamW's decay of the weights."""
    precision: Precision = "auto"
    """Of training. `auto` is bf16 where the hardware multiplies it natively, from a width of 128."""
