"""A corpus as a `datasets` data set on disk."""

import json
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

from datasets import Dataset, DatasetInfo, Features, Value
from datasets.arrow_writer import ArrowWriter

from lact.corpus.examples import Row

_DATA_FILE = "data-00000-of-00001.arrow"
_TEXT_COLUMNS = ("prompt", "completion", "query", "type")


def write_dataset(folder: Path, batches: Iterable[list[Row]]) -> None:
    """Stream rows into the layout that `load_from_disk` reads. `save_to_disk` would write them twice."""
    features = Features({**dict.fromkeys(_TEXT_COLUMNS, Value("string")), "difficulty": Value("int8")})
    with ArrowWriter(features=features, path=str(folder / _DATA_FILE)) as writer:
        for rows in filter(None, batches):
            writer.write_batch({column: [row[column] for row in rows] for column in features})
        writer.finalize()
    DatasetInfo(features=features).write_to_directory(str(folder))
    state: dict[str, object] = {
        "_data_files": [{"filename": _DATA_FILE}],
        "_fingerprint": uuid4().hex[:16],
        "_format_columns": None,
        "_format_kwargs": {},
        "_format_type": None,
        "_output_all_columns": False,
        "_split": None,
    }
    (folder / "state.json").write_text(json.dumps(state))


def read_dataset(folder: Path) -> Dataset:
    return Dataset.load_from_disk(str(folder))


def is_dataset(folder: Path) -> bool:
    """Whether the folder holds a corpus and nothing else."""
    return {entry.name for entry in folder.iterdir()} == {_DATA_FILE, "state.json", "dataset_info.json"}
