import pytest
import torch
from transformers import AutoModelForCausalLM

import lact
from lact.answer.backend import Choice
from lact.answer.model import Model
from lact.answer.settings import AnswerSettings
from lact.answer.transformers_backend import TransformersBackend
from lact.corpus.tokens import Codec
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
        assert row["answers"][: len(row["known"])] == [graph.entities.ids[n] for n in sorted(known)]
        assert set(row["answers"][len(row["known"]) :]) <= set(row["generated"])
        assert len(set(row["answers"])) == len(row["answers"])
    assert sum(len(row["answers"]) > len(row["known"]) for row in rows) > len(rows) / 2
    assert [len(row["answers"]) for row in answer(tuned_run, top=0)] == [len(row["known"]) for row in rows]


def test_a_known_fact_overrules_the_model(answer, tuned_run, tmp_path):
    queries = write_jsonl(tmp_path / "q.jsonl", [{"query": f'r0("e{n}") and "e3"'} for n in range(8)])
    rows = answer(tuned_run, queries)
    assert {id_ for row in rows for id_ in row["generated"]} - {"e3"}
    assert {id_ for row in rows for id_ in row["answers"]} <= {"e3"}


def test_batching_changes_no_answer(answer, adapter_run):
    assert answer(adapter_run, batch_size=1, precision="fp32") == answer(adapter_run, precision="fp32")


def test_speculation_changes_no_answer(answer, tuned_run):
    assert answer(tuned_run, speculate=False, precision="fp32") == answer(tuned_run, precision="fp32")


def test_a_prefilled_opening_gives_the_answers_of_a_written_one(answer, adapter_run):
    written, given = (answer(adapter_run, precision="fp32", prefill=prefill) for prefill in (False, True))
    whole = [
        number for number, row in enumerate(written) if not row["problem"] and row["completion"][0] == "A"
    ]
    assert whole and [given[number] for number in whole] == [written[number] for number in whole]


def test_decoding_can_be_held_to_real_names(answer, graph_folder, tiny_model):
    options = {"model": tiny_model, "max_tokens": 200}
    assert any(row["invented"] for row in answer(graph_folder, prefill=True, **options))
    rows = answer(graph_folder, real_names=True, **options)
    assert any(row["generated"] for row in rows) and not any(row["invented"] for row in rows)


@pytest.mark.parametrize("padded", [False, True])
def test_scoring_against_one_cached_prompt_equals_scoring_each_whole_text(tuned_run, padded):
    model = Model.find(str(tuned_run))
    backend = TransformersBackend(
        model, Codec(model.name), AnswerSettings(precision="fp32", real_names=padded)
    )
    plain = AutoModelForCausalLM.from_pretrained(model.name)
    context, options = [0, 50, 60, 70], [[80], [81, 82, 83], [81, 90]]
    for option, score in zip(options, backend.score([Choice(context, options)])[0], strict=True):
        labels = torch.tensor([[-100] * len(context) + option])
        loss = plain(torch.tensor([context + option]), labels=labels).loss
        assert score == pytest.approx(-loss.item() * len(option), abs=1e-4)


@pytest.mark.cpu
def test_an_interrupted_run_continues(answer, tuned_run, tmp_path, monkeypatch):
    options = {"batch_size": 16, "precision": "fp32"}
    expected = answer(tuned_run, **options)
    (tmp_path / "p.jsonl").unlink()
    generate, asked = TransformersBackend.generate, []

    def interrupted_once(self, requests, pattern):
        asked.append(len(requests))
        if len(asked) == 2:
            raise KeyboardInterrupt
        return generate(self, requests, pattern)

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
