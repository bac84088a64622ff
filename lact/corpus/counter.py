"""Token counts summed over remembered words, which is a hundred times faster than tokenizing.

A word runs from a space or a line start to the next one. The sum is exact for a tokenizer that never joins
two words in a token, and too high for one that does.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from lact.graph.compiled import kernel, mix, slot_of

_SPACE, _NEWLINE = b" \n"


class TokenCounter:
    def __init__(self, encode: Callable[[str], list[int]]) -> None:
        self._encode = encode
        # A word is tokenized after another, since tokenizers treat the start of a text specially.
        self._lead_tokens = {" ": len(encode("a")), "\n": len(encode("a\n"))}
        self._reset(2**18)

    def count(self, text: str) -> int:
        """The first character, a space or a line break, says what the text follows."""
        data, total, place = text.encode(), 0, 0
        while True:
            tokens, place, end, key = _sum_known(data, place, self._keys, self._tokens)
            total += tokens
            if key == 0:
                return total
            self._remember(key, data[place:end].decode())

    def _remember(self, key: int, word: str) -> None:
        if 2 * self._words > len(self._keys):
            self._reset(4 * len(self._keys))
        slot = slot_of(self._keys, key)
        tokens = len(self._encode("a" + word)) - self._lead_tokens[word[0]]
        self._keys[slot], self._tokens[slot] = key, max(tokens, word != "\n")
        self._words += 1

    def _reset(self, slots: int) -> None:
        self._keys, self._tokens, self._words = np.zeros(slots, np.int64), np.zeros(slots, np.int32), 0


@kernel
def _sum_known(
    text: bytes, start: int, keys: NDArray[np.int64], tokens: NDArray[np.int32]
) -> tuple[int, int, int, int]:
    """The tokens up to the first unknown word, then that word's span and key. Key 0 means there is none.

    A span starts at the space or line break before its word. A line break also ends the word before it.
    """
    total = 0
    while start < len(text):
        end, digest = start + 1, np.int64(text[start])
        while end < len(text) and text[end] != _SPACE:
            digest = digest * 1099511628211 + text[end]
            end += 1
            if text[end - 1] == _NEWLINE:
                break
        key = mix(digest, end - start) + 1
        slot = slot_of(keys, key)
        if keys[slot] == 0:
            return total, start, end, key
        total += tokens[slot]
        start = end - 1 if end - start > 1 and text[end - 1] == _NEWLINE else end
    return total, start, start, 0
