import pytest

import lact
from lact.answer.transformers_backend import TransformersBackend
from lact.query.text import parse_query
from tests.support import make_graph, numbered, plain_answers, random_triples, read_jsonl, write_jsonl


@pytest.fixture
def answer(test_queries, tmp_path):
    def write(source, queries=test_queries, **options):
        lact.answer_queries(source, queries, tmp_path / "p.jsonl", **options)
        return read_jsonl(tmp_path / "p.jsonl")

    return write


def test_known_answers_come_from_the_graph_and_the_rest_from_the_model(answer, tuned_run, graph):
    rows = answer(tuned_run)
    for row in rows:
        known = plain_answers(parse_query(row["query"], graph), numbered(graph, "train"), 70)
        assert row["answers"][: row["known"]] == [graph.entities.ids[n] for n in sorted(known)]
        assert set(row["answers"][row["known"] :]) <= set(row["generated"])
        assert len(set(row["answers"])) == len(row["answers"])
    assert sum(len(row["answers"]) > row["known"] for row in rows) > len(rows) / 2
    assert [len(row["answers"]) for row in answer(tuned_run, top=0)] == [row["known"] for row in rows]


def test_a_known_fact_overrules_the_model(answer, tuned_run, tmp_path):
    queries = write_jsonl(tmp_path / "q.jsonl", [{"query": f'r0("e{n}") and "e3"'} for n in range(8)])
    rows = answer(tuned_run, queries)
    assert {id_ for row in rows for id_ in row["generated"]} - {"e3"}
    assert {id_ for row in rows for id_ in row["answers"]} <= {"e3"}


def test_batching_changes_no_answer(answer, adapter_run):
    assert answer(adapter_run, batch_size=1, precision="fp32") == answer(adapter_run, precision="fp32")


def test_an_interrupted_run_continues(answer, tuned_run, tmp_path, monkeypatch):
    options = {"batch_size": 2, "precision": "fp32"}
    expected = answer(tuned_run, **options)
    (tmp_path / "p.jsonl").unlink()
    generate, asked = TransformersBackend.generate, []

    def interrupted_once(self, requests):
        asked.append(len(requests))
        if len(asked) == 2:
            raise KeyboardInterrupt
        return generate(self, requests)

    monkeypatch.setattr(TransformersBackend, "generate", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        answer(tuned_run, **options)
    (draft,) = tmp_path.glob("*.partial")
    assert read_jsonl(draft) == expected[:16]
    draft.write_text(draft.read_text() + '{"query": "cut sh')
    assert answer(tuned_run, **options) == expected
    assert asked == [16, 16, 16, 10]


def test_over_long_and_unparsed_queries_score_0_and_are_counted(tuned_run, tiny_model, test_queries):
    for options, count in (({"max_tokens": 32}, "over_long"), ({"model": tiny_model}, "unparsed")):
        scores = lact.evaluate(tuned_run, queries=test_queries, **options)
        assert (scores["counts"][count], scores["avg_p"], scores["f1"], scores["decomposition"]) == (
            42,
            0,
            0,
            0,
        )


@pytest.mark.parametrize(
    ("row", "options", "observed", "answers"),
    [
        ({}, {}, "all", "bcd"),
        ({"split": "test"}, {}, "train", "b"),
        ({}, {"observed": "train+valid"}, "train+valid", "bc"),
    ],
)
def test_what_is_observed(answer, tmp_path, row, options, observed, answers):
    graph = make_graph({"train": [("a", "r", "b")], "valid": [("a", "r", "c")], "test": [("a", "r", "d")]})
    (found,) = answer(graph, write_jsonl(tmp_path / "q.jsonl", [{"query": 'r("a")', **row}]), **options)
    assert (found["observed"], found["answers"]) == (observed, list(answers))


def test_a_model_that_trained_on_this_graphs_test_triples_is_not_scored(answer, tuned_run, tmp_path):
    splits = random_triples()
    resplit = make_graph({"train": splits["train"][:-9], "test": splits["train"][-9:]})
    with pytest.raises(lact.LactError, match="have seen the test triples"):
        lact.evaluate(resplit, model=str(tuned_run), per_type=1)
    assert {row["observed"] for row in answer(resplit, model=str(tuned_run))} == {"all"}
    with pytest.raises(lact.LactError, match="has seen this graph's test triples"):
        lact.fine_tune(resplit, tmp_path / "run", model=str(tuned_run))
    clean = make_graph({"train": splits["train"][:-9], "test": splits["test"]})
    assert lact.evaluate(clean, model=str(tuned_run), per_type=1)["observed"] == "train"
