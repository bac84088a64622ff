"""How a model is asked."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from lact.store.settings import BaseSettings, Precision


class AnswerSettings(BaseSettings):
    use: Literal["auto", "both", "links", "language"] = "auto"
    """Which of the run's models rank. `auto` is both, but skips a language model that has no weight."""
    model: str | None = None
    """A run, model folder or Hub name to answer with, in place of the run's own model."""
    backend: Literal["auto", "transformers", "vllm", "server"] = "auto"
    """`auto` is the server if one is named, else vLLM on a GPU where it is installed, else transformers."""
    server: str | None = None
    """The address of an OpenAI-compatible server. LACT_API_KEY, if set, is sent as its key."""
    served_model: str | None = None
    """The model's name on the server, if it serves several."""
    timeout: PositiveFloat = 600
    """Seconds to wait for each of the server's replies."""
    batch_size: PositiveInt = 32
    """Prompts generated together by transformers, or requests open at once to a server."""
    candidates: int = Field(default=8, ge=0, le=100)
    """The link model's best answers that the language model scores, where the blend weighs that."""
    prefill: bool = False
    """Give the model the query's steps, so that it writes only the answers."""
    speculate: bool = True
    """Guess tokens from the prompt and check them together, which changes only the speed."""
    real_names: bool = False
    """Hold decoding to the names of entities. The steps are then prefilled."""
    tensor_parallel: PositiveInt = 1
    """GPUs that vLLM spreads the model over."""
    merge_adapter: bool | None = None
    """Give vLLM merged weights in place of an adapter. By default on a CPU, where its adapters are slow."""
    precision: Precision = "auto"
    """`auto` is bf16 where the hardware multiplies it natively."""
    max_tokens: int | None = Field(default=None, ge=32, le=1_000_000)
    """The most tokens in a prompt and its completion together. By default, as in training."""

    @property
    def names_a_model(self) -> bool:
        return bool(self.model or self.server or self.backend != "auto")
