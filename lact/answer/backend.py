"""The one interface to a language model: greedy completions of prompts, and likelihoods of endings."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from lact.corpus.tokens import Codec


class Request(NamedTuple):
    prompt: str
    max_new_tokens: int
    lead: str = ""  # the start of the completion, which is given and not generated
    expected: str = ""  # a guess at how the completion starts, with its lead. It changes the speed alone


class Choice(NamedTuple):
    context: list[int]  # tokens
    options: list[list[int]]


class Generation(NamedTuple):
    text: str
    finished: bool  # it reached the end token before its limit

    @classmethod
    def of_tokens(cls, tokens: Sequence[int], codec: Codec) -> Generation:
        end = next((place for place, token in enumerate(tokens) if token in codec.stop_tokens), None)
        return cls(codec.decode(list(tokens[:end])), end is not None)


class Backend(Protocol):
    chunk_size: int  # how many requests keep it busy; predictions are saved after each chunk

    def generate(self, requests: Sequence[Request], pattern: str | None) -> list[Generation]:
        """`pattern` is a regular expression that each generated text must match."""
        ...

    def score(self, choices: Sequence[Choice]) -> list[list[float]]:
        """The log-likelihood of each option after its context."""
        ...
