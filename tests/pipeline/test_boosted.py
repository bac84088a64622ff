"""The default numeric method, its intervals, `fill`, and conditions on missing values."""

import csv
import json
import random
import shutil

import pandas
import pytest
from safetensors.numpy import load_file

import lact
from lact import LactError
from tests.support import TINY_LINKS, TINY_NUMERIC, family_tables, numeric_graph, write_jsonl

FAST = {"walks": 128, "rounds": 100}


def world():
    """People have their family's era. The old have died. Towns have their region's size. Luck is noise."""
    draw, triples, values = random.Random(0), [], []
    for town in range(200):
        triples.append((f"town{town}", "in", f"region{town % 20}"))
        values.append((f"town{town}", "size", round(10 ** (2 + town % 20 / 4 + draw.gauss(0, 0.1)))))
    for family in range(150):
        era, people = 1800.5 + family * 1.3, [f"p{family}-{n}" for n in range(5)]
        for person in people:
            triples += [(person, "family", f"f{family}"), (person, "lives", f"town{draw.randrange(200)}")]
            born = era + draw.gauss(0, 1 if family % 2 else 8)
            values += [(person, "born", born), (person, "luck", draw.random())]
            values += [(person, "died", born + draw.gauss(70, 5))] * (era < 1920)
    draw.shuffle(values)
    values = [(e, a, 1700.5 if (e, a) == ("p70-0", "died") else v) for e, a, v in values]
    values.sort(key=lambda row: row[0] == "p70-0")
    return {
        "train": triples,
        "numeric/test": values[:400],
        "numeric/valid": values[400:600],
        "numeric/train": values[600:],
    }


TABLES = world()
HIDDEN = {(entity, attribute): value for entity, attribute, value in TABLES["numeric/test"]}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return lact.train_numeric(numeric_graph(TABLES), tmp_path_factory.mktemp("boosted"), **FAST)


@pytest.fixture(scope="module")
def gappy_run(tmp_path_factory):
    return lact.train_numeric(
        numeric_graph(TABLES | {"numeric/test": []}), tmp_path_factory.mktemp("gappy"), **FAST
    )


def rows_of(path):
    return list(csv.DictReader(path.open()))


def test_it_beats_the_median_or_falls_back_and_its_intervals_cover(run):
    estimator = lact.Estimator(run)
    scores = estimator.evaluate(key_chains=1)
    errors = {name: row["mae"] / row["median"]["mae"] for name, row in scores["attributes"].items()}
    assert (
        max(errors["born"], errors["died"]) < 0.25
        and errors["size"] < 0.5
        and errors["luck"] == pytest.approx(1)
    )
    assert 0.85 < scores["coverage"] < 0.95
    assert estimator.predict("p0-0", "luck")["basis"] == "median"
    assert [bool(unit) for unit in estimator.model.scales.unit] == [
        name == "size" for name in estimator.graph.attributes.ids
    ]
    assert [hop["relation"] for hop in scores["attributes"]["size"]["key_chains"][0]["path"]] == ["in", "in"]


def test_an_interval_is_narrow_where_the_evidence_agrees(run):
    estimator, widths = lact.Estimator(run), ([], [])
    for entity, attribute in HIDDEN:
        if attribute == "born":
            result = estimator.predict(entity, attribute)
            low, high = result["interval"]
            assert (
                low <= result["value"] <= high and result["text"]["value"][:5] == f"{int(result['value'])}-"
            )
            widths[int(entity[1:-2]) % 2].append(high - low)
    loose, tight = (sum(own) / len(own) for own in widths)
    assert tight < 0.6 * loose


def test_test_values_change_nothing_and_a_given_value_is_no_source(run, gappy_run):
    ours, theirs = (load_file(each / "numeric/boosted.safetensors") for each in (run, gappy_run))
    assert all(ours[name].tobytes() == theirs[name].tobytes() for name in ours)
    entity, attribute, _ = TABLES["numeric/train"][0]
    chains = lact.predict_numeric(run, entity, attribute, explain=True)["chains"]
    given = {(e, a): v for name, rows in TABLES.items() if name != "train" for e, a, v in rows}
    assert sum(chain["weight"] for chain in chains) == pytest.approx(1)
    for chain in chains:
        source = chain["path"][-1]["entity"] if chain["path"] else entity, chain["attribute"]
        assert given[source] == chain["source_value"] and source != (entity, attribute)


def test_a_values_estimate_does_not_depend_on_that_value(run, tmp_path):
    changed, results = shutil.copytree(run, tmp_path / "run"), []
    for value in (1801, 1990):
        lact.update_graph(changed, values=pandas.DataFrame([("p3-1", "born", value)]))
        results.append(lact.predict_numeric(changed, "p3-1", "born", observed="all"))
    assert results[0]["interval"] == results[1]["interval"] and results[0]["given"] != results[1]["given"]


def test_fill_writes_only_what_is_missing_and_applies(command, gappy_run, tmp_path):
    assert command("lact", "numeric", "fill", gappy_run, "-o", tmp_path / "filled.csv")[0] == 0
    rows = {(row["entity"], row["attribute"]): row for row in rows_of(tmp_path / "filled.csv")}
    assert len(rows.keys() & HIDDEN.keys()) > 0.9 * len(HIDDEN)
    # Besides those, only people near the last era with deaths get one.
    assert all(
        attribute == "died" and int(entity[1:-2]) < 120 for entity, attribute in rows.keys() - HIDDEN.keys()
    )
    (entity, _), row = next(item for item in rows.items() if item[0][1] == "born")
    assert (
        row["low"]
        < row["value"]
        == lact.predict_numeric(gappy_run, entity, "born")["text"]["value"]
        < row["high"]
    )
    assert row["evidence"].startswith(entity)
    assert not lact.predict_numeric(gappy_run, "town0", "born")["applies"]


def test_a_death_before_a_birth_is_a_suspect(run, tmp_path):
    assert 0 < lact.fill_numeric(run, tmp_path / "s.csv", attributes="died", suspects=True) < 4
    (row,) = (row for row in rows_of(tmp_path / "s.csv") if row["entity"] == "p70-0")
    assert (
        row["given"].startswith("1700-07")
        and "its died is below its born" in row["why"]
        and "far from" in row["why"]
    )


def test_a_missing_value_gives_a_probability_and_a_given_one_decides(gappy_run):
    oracle = lact.Oracle(gappy_run)
    town, size = next((entity, value) for (entity, name), value in HIDDEN.items() if name == "size")

    def answer(condition, entity=town):
        return next(iter(oracle.ask(f'"{entity}" and {condition}', explain=True)["answers"]), None)

    likely, unlikely, between = (
        answer(f"size > {size / 5}"),
        answer(f"not size > {size / 5}"),
        answer(f"size > {size}"),
    )
    assert (likely["status"], unlikely["status"]) == ("predicted", "predicted") and likely["score"] > 0.9
    assert likely["score"] + unlikely["score"] == pytest.approx(1) and not unlikely["rests_on_absence"]
    assert between["score"] + answer(f"size <= {size}")["score"] == pytest.approx(1, abs=1e-3)
    assert answer(f"size > {size} and size < {size}") is None
    (step,) = likely["proof"]
    assert step["status"] == "predicted" and step["interval"][0] < step["value"] < step["interval"][1]
    assert answer("born > 0") is answer("born <= 0") is None and answer("not born > 0")["rests_on_absence"]

    entity, _, value = next(row for row in TABLES["numeric/train"] if row[1] == "size")
    assert answer(f"size > {value}", entity) is None
    known = answer(f"size >= {value}", entity)
    assert (known["status"], known["score"], known["proof"][0]["value"]) == ("known", 1, value)


def test_conditions_go_with_predicted_links_and_can_be_scored(command, run, tmp_path):
    both = lact.fit_links(run, shutil.copytree(run, tmp_path / "run"), **TINY_LINKS | {"tuning_queries": 0})
    query = '^lives(size > 100000) and born < "1900-06-01"'
    answers = json.loads(
        command("lact", "ask", both, query, "--observed", "train", "--explain", "--json", "--top", 900)[1]
    )["answers"]
    guessed = {"value" in step for row in answers for step in row["proof"] if step["status"] == "predicted"}
    assert guessed == {True, False}
    assert 'meets born < "1900-06-01" with 18' in command("lact", "ask", both, query, "--explain")[1]
    assert (
        lact.evaluate(both, queries=write_jsonl(tmp_path / "q.jsonl", [{"query": query}]))["types"]["other"][
            "mrr"
        ]
        > 0.05
    )


def test_scoring_conditions_refuses_a_model_that_followed_test_triples(tmp_path):
    graph = numeric_graph(family_tables() | {"test": [("p0-0", "friend", "p1-1")]})
    queries = write_jsonl(tmp_path / "q.jsonl", [{"query": "born > 1800"}])
    with pytest.raises(LactError, match="--edges train"):
        lact.evaluate(lact.train_numeric(graph, tmp_path / "a", **FAST), queries=queries)
    assert (
        lact.evaluate(lact.train_numeric(graph, tmp_path / "b", edges="train", **FAST), queries=queries)[
            "observed"
        ]
        == "train"
    )


def test_a_stack_is_no_worse_than_its_trees(tmp_path):
    graph, options = numeric_graph(family_tables()), TINY_NUMERIC | FAST
    stacked, alone = (
        lact.evaluate_numeric(
            lact.train_numeric(graph, tmp_path / method, **options | {"method": method}), split="valid"
        )
        for method in ("stacked", "boosted")
    )
    assert stacked["mae"] <= alone["mae"]


def test_awkward_attributes_get_finite_intervals(tmp_path):
    draw, people = random.Random(0), [f"p{family}-0" for family in range(60)]
    makers = {
        "zero": lambda: 0,
        "constant": lambda: -7.5,
        "huge": lambda: draw.choice([-1, 1]) * 10 ** draw.uniform(0, 140),
    }
    rows = [(person, name, make()) for name, make in makers.items() for person in people]
    tables = family_tables() | {"numeric/valid": [], "numeric/test": [*rows[::6], ("hermit", "rare", 1)]}
    tables["numeric/train"] = [*(row for n, row in enumerate(rows) if n % 6), (people[0], "rare", 2)]
    run = lact.train_numeric(numeric_graph(tables), tmp_path / "run", **FAST)
    scores = lact.evaluate_numeric(run)
    json.dumps(scores, allow_nan=False)
    assert [scores["attributes"][name]["mae"] for name in ("zero", "constant", "rare")] == [0, 0, 1]
    lact.fill_numeric(run, tmp_path / "f.csv", suspects=True)
    assert len(lact.ask(run, "constant = -7.5", observed="train")["answers"]) >= 50

    (run / "numeric/boosted.safetensors").write_text("half")
    with pytest.raises(LactError, match="is damaged"):
        lact.Estimator(run)
