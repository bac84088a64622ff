"""Ids and labels of entities, relations or attributes."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from lact.errors import LactError


def quote(text: object) -> str:
    return json.dumps(text, ensure_ascii=False)


class Names:
    """Numbers things from 0. A thing without a label is shown by its id."""

    def __init__(self, kind: str, ids: Iterable[str], labels: Mapping[str, str]) -> None:
        self.kind = kind
        self.ids = list(ids)
        self.labels = [labels.get(id_) or id_ for id_ in self.ids]

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def index(self) -> dict[str, int]:
        return {id_: number for number, id_ in enumerate(self.ids)}

    @cached_property
    def _labelled(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, label in enumerate(self.labels):
            numbers[label].append(number)
        return dict(numbers)

    def resolve(self, name: str) -> int:
        """The number of an id or, failing that, of the only thing with that label."""
        if name in self.index:
            return self.index[name]
        match self._labelled.get(name, []):
            case [only]:
                return only
            case []:
                raise LactError(f"Unknown {self.kind} {quote(name)}.{self._suggestion(name)}")
            case several:
                ids = ", ".join(quote(self.ids[number]) for number in several)
                raise LactError(f"The {self.kind} label {quote(name)} is shared. Use one of its ids: {ids}.")

    def _suggestion(self, name: str) -> str:
        from rapidfuzz import fuzz, process, utils

        known = list(dict.fromkeys(self.labels + self.ids))
        close = process.extract(
            name[:200], known, scorer=fuzz.ratio, processor=utils.default_process, score_cutoff=70, limit=3
        )
        return f" Did you mean {' or '.join(quote(match[0]) for match in close)}?" if close else ""
