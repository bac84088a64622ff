import pytest

import lact
from lact.graph.betae import read_id_maps
from lact.query.cases import easy_and_hard, read_cases
from lact.query.shapes import SHAPES
from tests.support import DATA, needs_data, write_jsonl

pytestmark = needs_data


@pytest.mark.parametrize(
    ("name", "entities", "relations", "triples", "values"),
    [
        ("fb15k", 14951, 1345, [483142, 50000, 59071], [0, 0, 0]),
        ("fb15k-237", 14505, 237, [272115, 17526, 20438], [18601, 2286, 2267]),
        ("nell995", 63361, 200, [114213, 14324, 14267], [0, 0, 0]),
        ("yago15k", 15404, 32, [86020, 12289, 24577], [18813, 2353, 2354]),
        ("codex-s", 2034, 42, [32888, 1827, 1828], [0, 0, 0]),
        (DATA / "umls", 135, 46, [5216, 652, 661], [0, 0, 0]),
    ],
)
def test_sizes(name, entities, relations, triples, values):
    info = lact.describe(name)
    assert (info["entities"], info["relations"]) == (entities, relations)
    assert (list(info["triples"].values()), list(info["values"].values())) == (triples, values)


@pytest.mark.parametrize("name", ["fb15k", "fb15k-237", "nell995"])
def test_the_numbering_is_betaes(name):
    graph = lact.load_graph(name)
    entities, relations = read_id_maps(graph.betae)
    assert entities == dict(enumerate(graph.entities.ids))
    assert relations == {2 * number: id_ for number, id_ in enumerate(graph.relations.ids)}


def test_the_official_nell995_queries_load_and_perfect_predictions_score_one(tmp_path):
    graph = lact.load_graph("nell995")
    cases = read_cases(graph.official_queries("test"), graph)
    assert len(cases) == 77021
    hard = [easy_and_hard(case, graph)[1] for case in cases]
    assert (min(map(len, hard)), max(map(len, hard))) == (1, 80)

    rows = (
        {"query": case.text, "answers": [graph.entities.ids[n] for n in answers]}
        for case, answers in zip(cases, hard, strict=True)
    )
    scores = lact.evaluate(graph, predictions=write_jsonl(tmp_path / "perfect.jsonl", rows))
    assert (scores["avg_p"], scores["avg_ood"], scores["avg_n"]) == (1, 1, 1)
    found = {name: (row["queries"], row["mrr"], row["hits@1"]) for name, row in scores["types"].items()}
    assert found == {name: (17021 if name == "1p" else 4000, 1, 1) for name in SHAPES}
