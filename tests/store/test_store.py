import json

import pytest

from lact import LactError
from lact.store.atomic import replacing
from lact.store.lines import read_rows, write_rows
from lact.store.run import Run


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    def rows():
        yield {"n": 2}
        raise OSError("disk full")

    write_rows(tmp_path / "a.jsonl", [{"n": 1}])
    with pytest.raises(OSError, match="disk full"):
        write_rows(tmp_path / "a.jsonl", rows())
    assert [row for _, row in read_rows(tmp_path / "a.jsonl")] == [{"n": 1}]
    assert [path.name for path in tmp_path.iterdir()] == ["a.jsonl"]


def test_a_file_is_not_written_over_a_folder(tmp_path):
    with pytest.raises(LactError, match="not a regular file"):
        write_rows(tmp_path, [])


def test_a_gzip_name_gets_gzip_content(tmp_path):
    write_rows(tmp_path / "a.jsonl.gz", [{"n": "é"}])
    assert [row for _, row in read_rows(tmp_path / "a.jsonl.gz")] == [{"n": "é"}]


def test_a_second_writer_is_refused(tmp_path):
    with replacing(tmp_path / "a") as draft:
        draft.write_text("first")
        with pytest.raises(LactError, match="Another command"), replacing(tmp_path / "a"):
            pass
    assert (tmp_path / "a").read_text() == "first"


def test_a_stage_counts_only_when_whole_and_for_its_inputs(tmp_path):
    run = Run.create(tmp_path)
    with run.writing("corpus", {"types": ("1p",)}) as folder:
        (folder / "data").write_text("old")
    with pytest.raises(KeyboardInterrupt), run.writing("corpus", {"types": ("2p",)}):
        raise KeyboardInterrupt
    assert run.has("corpus", {"types": ("1p",)})
    assert not run.has("corpus", {"types": ("2p",)})
    assert (run.path("corpus") / "data").read_text() == "old"


def test_a_folder_of_other_files_does_not_become_a_run(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(LactError, match="not a run"):
        Run.create(tmp_path)


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(LactError, match="format 99"):
        Run.find(tmp_path)
