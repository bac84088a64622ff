from datasets import load_from_disk

from lact.pipeline.demo import NUMERIC_QUESTION, QUESTION, READING_TYPES
from tests.support import read_jsonl


def test_the_demo_runs_every_stage_and_scores_unseen_queries(command, tiny_model, tmp_path):
    status, output, log = command("lact", "demo", "-o", tmp_path, "--model", tiny_model)
    assert status == 0, log
    assert "avg_p" in output and "(untuned: 0.0)" in output
    assert "Portugal" in output.partition(QUESTION)[2]
    assert "(90%: " in output.partition(NUMERIC_QUESTION)[2]
    assert "Loss by stage" in (tmp_path / "report.html").read_text()

    trained_on = set(load_from_disk(tmp_path / "corpus")["query"])
    scored = read_jsonl(tmp_path / "queries/test/queries.jsonl")
    assert set(READING_TYPES) < {row["type"] for row in scored}
    assert not trained_on & {row["query"] for row in scored}
