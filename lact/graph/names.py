"""Ids and labels of entities, relations or attributes."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import numpy as np

from lact.errors import LactError
from lact.graph.edges import Ints

RDFS_LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
XSD = "http://www.w3.org/2001/XMLSchema#"
# In RDF, an id that is no IRI follows this, percent-encoded.
PLAIN_IDS = "urn:lact:"

_IRI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://|urn:")
_LISTED_IDS = 20


def quote(text: object) -> str:
    return json.dumps(text, ensure_ascii=False)


def folded(name: str) -> str:
    """Equal for `Order ID`, `order_id` and `orderId`."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name


def is_iri(id_: str) -> bool:
    return bool(_IRI.match(id_))


def local_name(id_: str) -> str:
    """What follows the last `/`, `#` or `:`."""
    stem = id_.rstrip("/#")
    return stem[max(stem.rfind("/"), stem.rfind("#"), stem.rfind(":")) + 1 :] or id_


def short_name(id_: str) -> str:
    """An IRI's local name, or the id of a numbered row such as `order:17` without its kind."""
    if ":" not in id_:
        return id_
    local = local_name(id_)
    return unquote(local) if is_iri(id_) or (local.isdecimal() and id_[0].isalpha()) else id_


class Names:
    """Numbers things from 0. A thing without a label is shown by its id, or an IRI by its local name."""

    def __init__(self, kind: str, ids: Iterable[str], labels: Mapping[str, str]) -> None:
        self.kind = kind
        self.ids = list(ids)
        self.labels = [labels.get(id_) or (short_name(id_) if is_iri(id_) else id_) for id_ in self.ids]

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def index(self) -> dict[str, int]:
        return {id_: number for number, id_ in enumerate(self.ids)}

    @property
    def label_of(self) -> dict[str, str]:
        return dict(zip(self.ids, self.labels, strict=True))

    def named(self, number: int) -> dict[str, Any]:
        return {"id": self.ids[number], "label": self.labels[number]}

    def numbers(self, ids: Iterable[str]) -> Ints:
        """-1 for an id that is not here."""
        index = self.index
        return np.array([index.get(id_, -1) for id_ in ids], np.int32)

    def labelled(self, label: str) -> list[int]:
        return self._without_text(label, self._by_label.get(label, []))

    def text_twin(self, name: str) -> int | None:
        """The text value that has its quotes in its id, since `name` also names an entity."""
        return self.index.get(quote(name))

    def matches(self, name: str) -> list[int]:
        """By id, or else by label, or else by local name."""
        if name in self.index:
            return [self.index[name]]
        found = self.labelled(name) or self._by_short_name.get(name) or self._by_label.get(name)
        if not found and not unicodedata.is_normalized("NFC", name):
            return self.matches(unicodedata.normalize("NFC", name))
        return found or []

    def resolve(self, name: str) -> int:
        match self.matches(name):
            case [only]:
                return only
            case []:
                raise LactError(f"Unknown {self.kind} {quote(name)}.{self._suggestion(name)}")
            case several:
                ids = ", ".join(quote(self.ids[number]) for number in several[:_LISTED_IDS])
                more = f" and {len(several) - _LISTED_IDS} more" if len(several) > _LISTED_IDS else ""
                raise LactError(
                    f"The {self.kind} label {quote(name)} is shared. Use one of its ids: {ids}{more}."
                )

    def handle(self, number: int) -> str:
        """The most readable name that stands for this thing alone."""
        label = self.labels[number]
        return label if self.matches(label) == [number] else self.short(number)

    def short(self, number: int) -> str:
        """The id, or an IRI's local name if that stands for this thing alone."""
        name = short_name(self.ids[number])
        return name if self.matches(name) == [number] else self.ids[number]

    def _without_text(self, name: str, numbers: list[int]) -> list[int]:
        twin = self.text_twin(name)
        return numbers if twin is None else [number for number in numbers if number != twin]

    @cached_property
    def _by_label(self) -> dict[str, list[int]]:
        return _grouped(enumerate(self.labels))

    @cached_property
    def _by_short_name(self) -> dict[str, list[int]]:
        return _grouped((number, short_name(id_)) for number, id_ in enumerate(self.ids) if ":" in id_)

    @cached_property
    def _spellings(self) -> list[str]:
        plain_ids = (id_ for id_ in self.ids if not is_iri(id_))
        return list(dict.fromkeys([*self.labels, *plain_ids, *self._by_short_name]))

    def _suggestion(self, name: str) -> str:
        from rapidfuzz import fuzz, process, utils

        close = process.extract(
            short_name(name)[:200],
            self._spellings,
            scorer=fuzz.ratio,
            processor=utils.default_process,
            score_cutoff=70,
            limit=3,
        )
        return f" Did you mean {' or '.join(quote(match[0]) for match in close)}?" if close else ""


def _grouped(names: Iterable[tuple[int, str]]) -> dict[str, list[int]]:
    numbers = defaultdict(list)
    for number, name in names:
        numbers[name].append(number)
    return dict(numbers)
