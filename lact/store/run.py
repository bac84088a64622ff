"""A run: one movable folder of stages, each written atomically and keyed by its inputs."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lact.errors import LactError
from lact.store.atomic import exclusive, replacing, settle_swaps

FORMAT = 1
RUN_FILE = "run.json"
STAGE_FILE = "stage.json"

Inputs = Mapping[str, Any]


def key_of(inputs: Inputs) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Run:
    folder: Path

    @classmethod
    def find(cls, folder: str | Path) -> Run | None:
        """The run in `folder`, or None if that is something else."""
        marker = Path(folder) / RUN_FILE
        if not marker.is_file():
            return None
        version = _read_object(marker).get("format")
        if version != FORMAT:
            raise LactError(
                f"{folder} has run format {version}, and this version of lact reads format {FORMAT}. "
                "Upgrade lact to open it."
            )
        settle_swaps(Path(folder))
        return cls(Path(folder))

    @classmethod
    def create(cls, folder: Path) -> Run:
        """The run in `folder`, which is made if it is missing or empty."""
        if run := cls.find(folder):
            return run
        if folder.exists() and any(RUN_FILE not in entry.name for entry in folder.iterdir()):
            raise LactError(f"{folder} holds other files and is not a run. Name a new or empty folder.")
        with replacing(folder / RUN_FILE) as draft:
            draft.write_text(json.dumps({"format": FORMAT}))
        return cls(folder)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with exclusive(self.folder / ".lock", self.folder):
            yield

    def path(self, stage: str) -> Path:
        return self.folder / stage

    def inputs(self, stage: str) -> dict[str, Any] | None:
        """What the finished stage was made from, or None if there is none."""
        return stage_inputs(self.path(stage))

    def has(self, stage: str, inputs: Inputs) -> bool:
        recorded = self.inputs(stage)
        return recorded is not None and key_of(recorded) == key_of(inputs)

    @contextmanager
    def writing(self, stage: str, inputs: Inputs) -> Iterator[Path]:
        """Yield a folder to fill, which replaces the stage if the block succeeds."""
        with replacing(self.path(stage)) as draft:
            draft.mkdir()
            yield draft
            (draft / STAGE_FILE).write_text(json.dumps(inputs, indent=2))


def stage_inputs(folder: Path) -> dict[str, Any] | None:
    record = folder / STAGE_FILE
    return _read_object(record) if record.is_file() else None


def _read_object(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise LactError(f"{path} is damaged: {error}") from None
