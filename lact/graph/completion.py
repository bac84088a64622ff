"""Names that complete what a person has typed."""

import re
import unicodedata
from bisect import bisect_right
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from lact.graph.names import Names, is_iri, short_name


def _plain(text: str) -> str:
    """Lower-case words without accents, each after a space."""
    if not text.isascii():
        text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return " " + re.sub(r"[\W_]+", " ", text.casefold()).strip()


class Completer:
    def __init__(self, names: Names, weights: NDArray[np.integer]) -> None:
        """Among equally good matches, the weightier come first."""
        self._order = np.argsort(-weights.astype(np.int64), kind="stable").tolist()
        pairs = ((names.labels[number], names.ids[number]) for number in self._order)
        ids = ((label, short_name(id_) if is_iri(id_) else id_) for label, id_ in pairs)
        lines = ["\n" + _plain(label) + "\t" + (_plain(id_) + "\t") * (id_ != label) for label, id_ in ids]
        # One string is searched many times faster than a list of them.
        self._text, self._ends = "".join(lines), list(accumulate(map(len, lines)))

    def complete(self, typed: str, count: int) -> list[int]:
        """Whole labels, then those that start so, then those with a word or an id that does."""
        wanted, found = _plain(typed), dict[int, None]()
        for pattern in (f"\n{wanted}\t", f"\n{wanted}", wanted):
            place = self._text.find(pattern)
            while place >= 0 and len(found) < count:
                line = bisect_right(self._ends, place)
                found[self._order[line]] = None
                place = self._text.find(pattern, self._ends[line])
        return list(found)
