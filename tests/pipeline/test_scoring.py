import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lact
from tests.support import make_graph, read_jsonl, write_jsonl

GRAPH = make_graph(
    {
        "train": [("a", "r", "b"), ("c", "s", "d"), ("e", "s", "f")],
        "valid": [("a", "r", "c")],
        "test": [("a", "r", "d")],
    }
)


@pytest.fixture
def score(tmp_path):
    def of(*rows, query=None, **options):
        queries = write_jsonl(tmp_path / "q.jsonl", [{"query": 'r("a")', **(query or {})}])
        predictions = write_jsonl(tmp_path / "p.jsonl", [{"query": ' "r"("a")', **row} for row in rows])
        return lact.evaluate(GRAPH, queries=queries, predictions=predictions, **options)

    return of


@pytest.mark.parametrize(
    ("row", "mrr"),
    [
        ({"answers": ["b", "c", "d"]}, 1),
        ({"answers": ["e", "b", "f", "d"]}, 1 / 3),
        ({"answers": ["b", "c"]}, 0),
        ({"answers": ["d", "e", "f"], "scores": [1, 1, 1]}, 1 / 2),
        ({"answers": ["d", "e", "d"], "scores": [2, 1, 1]}, 1),
    ],
)
def test_mrr(score, row, mrr):
    assert score(row)["avg_p"] == mrr


@given(st.lists(st.sampled_from("abcdefxyz")))
def test_repeated_and_unknown_names_change_no_rank(score, names):
    clean = [name for name in dict.fromkeys(names) if name < "x"]
    scores = score({"answers": names})
    assert scores["avg_p"] == score({"answers": clean})["avg_p"]
    assert scores["counts"]["invented"] == len(set(names)) - len(clean)


def test_a_query_without_a_row_scores_0_and_is_counted(score):
    scores = score()
    assert (scores["avg_p"], scores["counts"]["missing"]) == (0, 1)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([{"answers": [], "observed": "all"}], {}, "have seen the test"),
        ([{"answers": [], "observed": "all"}], {"observed": "train"}, "have seen the test"),
        ([{"answers": []}], {"observed": "all"}, "have seen the test"),
        ([{"answers": [], "observed": "train+valid"}], {"query": {"split": "valid"}}, "have seen the valid"),
        ([{"answers": [], "observed": "train+valid"}], {"observed": "train"}, "and not train"),
        ([{"answers": []}], {"query": {"split": "train"}}, "Training queries"),
        ([{"answers": [], "observed": "test"}], {}, 'p.jsonl:1: "observed"'),
        ([{"answers": [], "query": 's("c")'}], {}, "not among the queries"),
        ([{"answers": []}, {"answers": ["d"]}], {}, "p.jsonl:2: .* has a row already"),
        ([{"answers": [3]}], {}, "list of entity ids"),
        ([{"answers": ["d", "e"], "scores": [1, 2]}], {}, "highest first"),
    ],
)
def test_refusals(score, rows, options, message):
    with pytest.raises(lact.LactError, match=message):
        score(*rows, **options)


def test_the_result_says_what_was_observed(score):
    assert score({"answers": [], "observed": "train+valid"})["observed"] == "train+valid"


def test_a_run_keeps_its_queries_and_predictions_and_they_score_the_same_alone(
    tuned_run, graph_folder, tmp_path
):
    run = shutil.copytree(tuned_run, tmp_path / "run", ignore=shutil.ignore_patterns("predictions"))
    scores = lact.evaluate(run, per_type=2)
    (queries,), (predictions,) = run.glob("queries/*/queries.jsonl"), run.glob("predictions/*.jsonl")
    assert len(read_jsonl(queries)) == 28
    assert lact.evaluate(graph_folder, queries=queries, predictions=predictions) == scores
    written = predictions.stat().st_mtime_ns
    assert lact.evaluate(run, per_type=2) == scores
    assert predictions.stat().st_mtime_ns == written
    lact.evaluate(run, per_type=2, observed="train+valid")
    assert len(list(run.glob("predictions/*.jsonl"))) == 2
