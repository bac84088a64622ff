"""Each benchmark's public files, converted once to a graph folder in the cache."""

import csv
import json
import re
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import pooch

from lact.graph import betae
from lact.graph.build import Triple
from lact.graph.folder import read_triples
from lact.graph.graph import SPLITS
from lact.graph.sources import fetch
from lact.store.atomic import replacing
from lact.store.lines import read_lines

_YAGO = "http://yago-knowledge.org/resource/"
_YAGO_LINE = re.compile(rf'<{_YAGO}(\S+)>\s+<{_YAGO}(\S+)>\s+(?:<{_YAGO}(\S+)>|"([^"]*)")')
_YAGO_DATE = re.compile(r"(-?[\d#]+)-([\d#]{2})-([\d#]{2})")
_MONTH_LENGTHS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


def downloaded_folder(name: str) -> Path:
    cache = Path(pooch.os_cache("lact"))
    folder = cache / name
    if not folder.is_dir():
        with replacing(folder) as draft:
            draft.mkdir()
            _CONVERTERS[name](_Conversion(cache, draft))
    return folder


class _Conversion:
    def __init__(self, cache: Path, folder: Path) -> None:
        self.cache = cache
        self.folder = folder

    def fetch(self, source: str) -> Path:
        return fetch(source, self.cache)

    def lines(self, source: str) -> Iterator[str]:
        return (line.rstrip("\n") for _, line in read_lines(self.fetch(source)))

    def write(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        path = self.folder / f"{table}.tsv"
        path.parent.mkdir(exist_ok=True)
        with path.open("w", encoding="utf-8") as file:
            file.writelines("\t".join(map(str, row)) + "\n" for row in rows)

    def unpack_betae(self, member_folder: str, *, triples: bool) -> None:
        """Keep the id maps and queries. Answers are computed from the graph, so theirs stay packed."""
        target = self.folder / "betae"
        target.mkdir()
        tables = [f"{split}.txt" for split in SPLITS] if triples else []
        with zipfile.ZipFile(self.fetch("betae")) as archive:
            for member in map(Path, archive.namelist()):
                if member.parent.name == member_folder and member.name in (*betae.FILES, *tables):
                    (target / member.name).write_bytes(archive.read(member.as_posix()))
        for split in SPLITS if triples else ():
            self.write(split, betae.read_betae_triples(target, split))
            (target / f"{split}.txt").unlink()

    def label_freebase(self) -> None:
        self.write("entity_labels", ([line] for line in self.lines("freebase_labels")))
        paths = betae.read_id_maps(self.folder / "betae")[1].values()
        self.write("relation_labels", ((path, re.sub("[/_]", " ", path).strip()) for path in paths))


def _fb15k(to: _Conversion) -> None:
    to.unpack_betae("FB15k-betae", triples=True)
    to.label_freebase()


def _nell995(to: _Conversion) -> None:
    to.unpack_betae("NELL-betae", triples=True)


def _fb15k_237(to: _Conversion) -> None:
    with tarfile.open(to.fetch("fb237_triples")) as archive, tempfile.TemporaryDirectory() as unpacked:
        archive.extractall(unpacked, filter="data")
        for split in SPLITS:
            to.write(split, read_triples(Path(unpacked, f"{split}.txt")))
    for split in SPLITS:
        rows = islice(csv.reader(to.lines(f"fb237_values_{split}")), 1, None)
        to.write(f"numeric/{split}", ((f"/m/{entity}", name, value) for entity, name, value in rows))
    to.unpack_betae("FB15k-237-betae", triples=False)
    to.label_freebase()


def _yago15k(to: _Conversion) -> None:
    def facts(source: str) -> list[Triple]:
        matches = filter(None, map(_YAGO_LINE.match, to.lines(source)))
        return [(match[1], match[2], match[3] or match[4]) for match in matches]

    valid, test = facts("yago_valid"), facts("yago_test")
    held_out = {*valid, *test}
    to.write("train", (triple for triple in facts("yago_triples") if triple not in held_out))
    to.write("valid", valid)
    to.write("test", test)
    values = {(entity, attribute): _yago_number(text) for entity, attribute, text in facts("yago_values")}
    for split in SPLITS:
        # These files give the membership only: their dates are rounded another way.
        members = [line.split()[:2] for line in to.lines(f"yago_values_{split}")]
        rows = [(entity, attribute, values[entity, attribute]) for entity, attribute in members]
        to.write(f"numeric/{split}", (row for row in rows if row[2] is not None))


def _yago_number(text: str) -> float | None:
    """A date becomes year + day of year / 365, and one with an unknown year becomes None."""
    date = _YAGO_DATE.fullmatch(text)
    if not date:
        return float(text)
    year, month, day = (None if "#" in part else int(part) for part in date.groups())
    if year is None:
        return None
    return year + (sum(_MONTH_LENGTHS[: month - 1]) + (day or 0) if month else 0) / 365


def _codex_s(to: _Conversion) -> None:
    for split in SPLITS:
        to.write(split, read_triples(to.fetch(f"codex_{split}")))
    for table in ("entity_labels", "relation_labels"):
        entries = json.loads(to.fetch(f"codex_{table}").read_bytes())
        to.write(table, ((id_, " ".join(entry["label"].split())) for id_, entry in entries.items()))


_CONVERTERS: dict[str, Callable[[_Conversion], None]] = {
    "fb15k": _fb15k,
    "fb15k-237": _fb15k_237,
    "nell995": _nell995,
    "yago15k": _yago15k,
    "codex-s": _codex_s,
}
