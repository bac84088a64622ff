"""The public files that the benchmarks are made from, pinned and checked."""

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path

import pooch

from lact.errors import LactError
from lact.store.atomic import replacing

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    url: str
    checksum: str  # `sha256:`, `md5:` or `git:` (a blob id), then hexadecimal digits


def _github(folder: str, **files: tuple[str, str]) -> dict[str, Source]:
    base = f"https://raw.githubusercontent.com/{folder}"
    return {name: Source(f"{base}/{path}", checksum) for name, (path, checksum) in files.items()}


# fmt: off
SOURCES: dict[str, Source] = {
    "betae": Source("http://snap.stanford.edu/betae/KG_data.zip", "md5:d54f92e2e6a64d7f525b8fe366ab3f50"),
    **_github(
        "yao8839836/kg-bert/0b8f625108efcb9b43603b6840f2548ff3d3c973/data/FB15K",
        freebase_labels=("entity2text.txt",
                         "sha256:16beedcfad3d32696e8b0b98cfa0f5eeb144f5142225f227a64fd9ce37447da5"),
    ),
    **_github(
        "SmartDataAnalytics/LiteralE/0b0c48fd9b74bf000400199610275ea5c159a44c/datasets",
        fb237_triples=("FB15k-237.tar.gz",
                       "sha256:311df7930f842a02979eaa7a802484a6afe62303c07f915f1e6edbc30cbe05e8"),
    ),
    **_github(
        "bayrameda/MrAP/a86a6d7528e6b1c528416e325570c8c0db5eefde/Data/FB15K",
        fb237_values_train=("train_100",
                            "sha256:dc9133117e596c28a2f77fee08a5f2875ce6622675f639243581bf0311ac4c38"),
        fb237_values_valid=("dev", "sha256:a0c931679cc19469e026815e0b26ab74cbe7c2bf086ab110242960d381b3d4ea"),
        fb237_values_test=("test", "sha256:6c1bbbc3f562191ab8e216f1b91b58cca54ad21fcf713a88dce32ee819df8cfb"),
    ),
    **_github(
        "mniepert/mmkb/dc1c89cac110ddbb9944d6ed5ab2b3c2339d320c/YAGO15K",
        yago_triples=("YAGO15K_EntityTriples.txt", "git:1ed08e7d11081bb46b12a26cc04d978928bf46eb"),
        yago_values=("YAGO15K_NumericalTriples.txt", "git:c38fe5192d04ec472091218f7510fac2a406baa7"),
    ),
    **_github(
        "HestiaSky/IMF-Pytorch/df883e4a60f9e32b22888a0d15719fcf0cb03250/dataset/YAGO15K",
        yago_valid=("val.txt", "sha256:1983de4cbc08c1183e0aa488b74e626c2dc2d753309d55de91e74320e154f2e0"),
        yago_test=("test.txt", "sha256:cb93fb358e1498c24655665c80479fb1ac97e1a65a7fbc44cb03d49f9d41751c"),
    ),
    **_github(
        "xbc0112/NumericalPrediction/ceb3b5e0434376e564893804f68f8560daf7c0e1/data/YAGO15K",
        yago_values_train=("train.txt",
                           "sha256:d99b24e6374a59871b019a00e23026eaae19d5fbc5b46991e0f1f86db977a9d2"),
        yago_values_valid=("valid.txt",
                           "sha256:1fbfa69393f115e9b7ee01b1fd8b41e1ca088cf1f300b40fb39ca2fe1a3eb284"),
        yago_values_test=("test.txt",
                          "sha256:f469709a6c327cc819b244cb337240f66d8337664a1ce6f86a346f2abf3bfde3"),
    ),
    **_github(
        "tsafavi/codex/3132e426c2a6b643b70bad679905a3a6270be440/data",
        codex_train=("triples/codex-s/train.txt",
                     "sha256:64f93b7f314f3936a6f65739721429db3f6a7c8f5a1e1104ec3bb544f7434f59"),
        codex_valid=("triples/codex-s/valid.txt",
                     "sha256:3831c0e57daef03c3a18cdd1a72e370b496f696c5218883d35c7d2ab8a6a772c"),
        codex_test=("triples/codex-s/test.txt",
                    "sha256:27127fcb34688c4778e88a39ef3c9b540807da846021e9d9685660ac1838aca1"),
        codex_relation_labels=("relations/en/relations.json",
                               "sha256:2b467fab26430a0500e5fe82cdb9b3c4fbcfda01827ff3bfa833dc5470ad92f7"),
        codex_entity_labels=("entities/en/entities.json", "git:4d16d7251779deae3b264da1a43a73ed944f4932"),
    ),
}
# fmt: on


def checksum_of(path: Path, algorithm: str) -> str:
    blob_header = f"blob {path.stat().st_size}\0".encode()
    digest = hashlib.sha1(blob_header) if algorithm == "git" else hashlib.new(algorithm)
    with path.open("rb") as file:
        return f"{algorithm}:{hashlib.file_digest(file, lambda: digest).hexdigest()}"


def fetch(name: str, cache: Path) -> Path:
    """The file of a source, downloaded once. Only a file with the right checksum is kept."""
    source = SOURCES[name]
    algorithm, digits = source.checksum.split(":")
    path = cache / "downloads" / f"{name}-{digits[:12]}"
    if path.is_file():
        return path
    log.info("Downloading %s", source.url)
    with replacing(path) as draft:
        try:
            pooch.HTTPDownloader(timeout=60, chunk_size=2**20)(source.url, str(draft), None)
        except OSError as error:
            raise LactError(
                f"Could not download {source.url} ({error}). "
                "To work offline, set LACT_DATA to a folder that holds the graph."
            ) from None
        if (found := checksum_of(draft, algorithm)) != source.checksum:
            raise LactError(f"{source.url} has the checksum {found}, not the expected {source.checksum}.")
    return path
