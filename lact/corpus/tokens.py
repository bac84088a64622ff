"""Prompts and completions as one model's tokens."""

from typing import Any

from lact.corpus.counter import TokenCounter
from lact.errors import LactError


def load_pretrained(loader: Any, name: str, **options: Any) -> Any:
    """`from_pretrained`, with its failures as a user's error. Code that comes with a model never runs."""
    try:
        return loader.from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        raise LactError(f"The model {name} cannot be loaded: {str(error).splitlines()[0]}") from None


class Codec:
    """A chat model gets the prompt as a user's turn, and ends with its end-of-turn token."""

    def __init__(self, name: str) -> None:
        from transformers import AutoTokenizer

        self.tokenizer = load_pretrained(AutoTokenizer, name)
        self.is_chat = bool(self.tokenizer.chat_template)
        self.end_token = self._end_token()
        if self.end_token is None:
            raise LactError(f"The tokenizer of {name} has no end token.")
        self.stop_tokens = sorted({self.end_token, self.tokenizer.eos_token_id} - {None})
        self.reserved = [text for text in self.tokenizer.get_added_vocab() if len(text.strip()) > 2]
        # The wrapping of a prompt, the end token, and a spare for each text's first word.
        self.overhead = len(self.encode_prompt("")) + 3
        self._counter = TokenCounter(self._encode)

    def encode_prompt(self, prompt: str) -> list[int]:
        if not self.is_chat:
            # Some tokenizers close every text with the end token, which a prompt must not have.
            tokens, opening = self._encode(prompt), self.tokenizer.encode("a", verbose=False)
            return [*opening[: opening.index(self._encode("a")[0])], *tokens]
        turn = [{"role": "user", "content": prompt}]
        return self._encode(
            self.tokenizer.apply_chat_template(turn, add_generation_prompt=True, tokenize=False)
        )

    def encode_completion(self, completion: str) -> list[int]:
        return [*self._encode(completion), self.end_token]

    def length(self, prompt: str, completion: str) -> int:
        return len(self.encode_prompt(prompt)) + len(self.encode_completion(completion))

    def encode_opening(self, prompt: str, lead: str) -> list[int]:
        """A prompt and the start of its completion, as training would have them."""
        return self.encode_prompt(prompt) + (self._encode(lead) if lead else [])

    def encode_after(self, lead: str, completion: str) -> list[int]:
        """A completion's tokens after those of its `lead`."""
        return self._encode(completion)[len(self._encode(lead)) :]

    def encode_alternatives(self, prompt: str, leads: list[str]) -> tuple[list[int], list[list[int]]]:
        """The tokens that several openings of one prompt share, and the rest of each."""
        rows = list(map(self._encode, leads))
        shared = 0
        while all(len(row) > shared + 1 and row[shared] == rows[0][shared] for row in rows):
            shared += 1
        return self.encode_prompt(prompt) + rows[0][:shared], [row[shared:] for row in rows]

    def decode(self, tokens: list[int]) -> str:
        return str(
            self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        )

    def count(self, text: str) -> int:
        return self._counter.count("\n" + text)

    def count_words(self, text: str) -> int:
        """The tokens of words that follow a space."""
        return self._counter.count(" " + text)

    def _encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _end_token(self) -> Any:
        if self.is_chat:
            turns = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "reply-marker"}]
            closing = self.tokenizer.apply_chat_template(turns, tokenize=False).rpartition("reply-marker")[2]
            for token in self._encode(closing):
                if token in self.tokenizer.added_tokens_decoder and self.tokenizer.decode([token]).strip():
                    return token
        return self.tokenizer.eos_token_id


def context_length(name: str) -> int | None:
    """The most tokens that a model takes, if its configuration says."""
    from transformers import AutoConfig

    return getattr(load_pretrained(AutoConfig, name).get_text_config(), "max_position_embeddings", None)
