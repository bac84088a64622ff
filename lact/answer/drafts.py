"""Guesses at a completion's next tokens. Its steps follow from the query, and its names from the prompt."""

from collections import defaultdict

# A pass over a few tokens takes as long as reading the weights does, so about this many come free.
_FREE_TOKENS = 8
_LONGEST_MATCH = 12
_FIRST_GUESS = 16


class Drafter:
    def __init__(self, prompt: list[int], expected: list[int]) -> None:
        self._expected = expected
        # Where two places match equally far, the earlier in this list is copied.
        self._source = expected + prompt
        self._places: dict[int, list[int]] = defaultdict(list)
        for place, token in enumerate(self._source[:-1]):
            self._places[token].append(place)

    def guess(self, written: list[int], most: int, texts: int) -> list[int]:
        """What follows the longest match of the last tokens: more for a longer match or fewer texts."""
        if self._expected[: len(written)] == written and len(written) < len(self._expected):
            return self._expected[len(written) :][: min(most, _FIRST_GUESS + 2 * len(written))]
        longest, start = 0, 0
        for place in self._places.get(written[-1], ()) if written else ():
            length, limit = 1, min(_LONGEST_MATCH, len(written), place + 1)
            while length < limit and self._source[place - length] == written[-1 - length]:
                length += 1
            if length > longest:
                longest, start = length, place + 1
        count = max(longest - 1, _FREE_TOKENS // texts - 1) if longest else 0
        return self._source[start : start + min(count, most)]
