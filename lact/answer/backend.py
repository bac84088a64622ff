"""The one interface to a language model: greedy completions of prompts."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from lact.corpus.tokens import Codec


class Request(NamedTuple):
    prompt: str
    max_new_tokens: int


class Generation(NamedTuple):
    text: str
    finished: bool  # it reached the end token before its limit

    @classmethod
    def of_tokens(cls, tokens: Sequence[int], codec: Codec) -> "Generation":
        end = next((place for place, token in enumerate(tokens) if token in codec.stop_tokens), None)
        return cls(codec.decode(list(tokens[:end])), end is not None)


class Backend(Protocol):
    chunk_size: int  # how many requests keep it busy; predictions are saved after each chunk

    def generate(self, requests: Sequence[Request]) -> list[Generation]: ...
