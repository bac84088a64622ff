"""A run's numeric model on FB15k-237: where it fills, and what it finds for numeric conditions."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import cyclopts
import numpy as np
from numpy.typing import NDArray

import lact
from lact.graph.build import build_graph
from lact.graph.edges import Ints
from lact.graph.graph import Graph
from lact.graph.split import hold_out
from lact.ingest.numbers import parse_number
from lact.links.ranking import Ranker, Weights
from lact.metrics import Prediction, margin, reciprocal_rank
from lact.pipeline.missing_values import MissingValues
from lact.query.conditions import Numbers
from lact.query.execute import execute
from lact.query.tree import ANYTHING, And, Compare, Entity, Project, Query
from lact.store.lines import read_lines

app = cyclopts.App(help=__doc__)

_PERSON, _PLACE = "/people/person/", "/location/location/"


def _heads_of(graph: Graph, prefix: str) -> Ints:
    triples = graph.all_triples()
    own = np.array([id_.startswith(prefix) for id_ in graph.relations.ids])
    return np.unique(triples[own[triples[:, 1]], 0])


@app.command
def scope(run: Path) -> None:
    """People and places are told by their relations' names, which the model never reads."""
    estimator = lact.Estimator(run)
    graph, test = estimator.graph, estimator.graph.values["test"]
    missing = estimator.forecaster("all", "train+valid").missing(list(range(len(graph.attributes))))
    filled = {
        name: missing["entity"][missing["attribute"] == n] for n, name in enumerate(graph.attributes.ids)
    }
    hits = {
        name: np.isin(test["entity"][test["attribute"] == n], filled[name]) for n, name in enumerate(filled)
    }
    print(f"{np.concatenate(list(hits.values())).mean():.1%} of the test values would be filled")
    for name, own in hits.items():
        print(f"  {name}: {own.mean():.1%} of {len(own)}, among {len(filled[name])} filled")
    people = _heads_of(graph, _PERSON)
    contained = execute(
        Project(2 * graph.relations.resolve(_PLACE + "contains"), ANYTHING), graph.edges("all")
    )
    places = np.union1d(_heads_of(graph, _PLACE), contained)
    born = graph.all_values()
    born = born[born["attribute"] == graph.attributes.resolve("people.person.date_of_birth")]
    for who, entities, attribute in (
        ("people", people, "location.geocode.latitude"),
        ("places", places, "people.person.height_meters"),
        (
            "people born after 1950",
            born["entity"][born["value"] > 1950],
            "people.deceased_person.date_of_death",
        ),
    ):
        print(f"{np.isin(entities, filled[attribute]).mean():.2%} of {len(entities)} {who} get {attribute}")


class _Medians:
    """Fills the same values as the model, each with its attribute's median."""

    def __init__(self, model: MissingValues, graph: Graph) -> None:
        self._model, self._train = model, graph.values["train"]
        self.estimate = model.estimate

    def chances(self, condition: Compare) -> tuple[Ints, NDArray[np.float64]]:
        entities, _ = self._model.chances(condition)
        median = np.median(self._train["value"][self._train["attribute"] == condition.attribute])
        # The others keep a small chance, or they would score 0 for being unlisted.
        return entities, np.full(len(entities), 0.99 if condition.low <= median <= condition.high else 0.01)


def _queries(graph: Graph, count: int) -> list[tuple[str, Query]]:
    """Each is met by a test value: a hop that reaches its entity, and a cut at a random training value."""
    random, edges, train = np.random.default_rng(0), graph.edges("all"), graph.values["train"]
    test = graph.values["test"]
    queries: list[tuple[str, Query]] = []
    for entity, attribute, value in random.permutation(test[test["entity"] < len(graph.entities)])[
        :count
    ].tolist():
        groups = np.arange(edges.entity_start[entity], edges.entity_start[entity + 1])
        group = random.choice(groups)
        neighbour = edges.targets[random.integers(edges.group_start[group], edges.group_start[group + 1])]
        cut = float(random.choice(train["value"][train["attribute"] == attribute]))
        condition = Compare(attribute, cut) if value >= cut else Compare(attribute, high=cut)
        hop = Project(int(edges.group_relation[group]) ^ 1, Entity(int(neighbour)))
        queries += [("a hop and a condition", And((hop, condition))), ("a condition alone", condition)]
    return queries


@app.command
def conditions(run: Path, count: int = 1000) -> None:
    """The MRR of answers that depend on a test value. As in the benchmark, all triples are observed."""
    graph = lact.load_graph(run)
    none = graph.triples["test"][:0]
    graph = replace(graph, triples={"train": graph.all_triples(), "valid": none, "test": none})
    model = MissingValues(lact.Estimator(run, graph), "train+valid")
    seen, truth, queries = Numbers(graph, "train+valid"), Numbers(graph, "all"), _queries(graph, count)
    for name, estimates in (("the model", model), ("the median", _Medians(model, graph))):
        numbers = Numbers(graph, "train+valid", lambda estimates=estimates: estimates)  # type: ignore[misc]
        ranker, scores = (
            Ranker(graph.edges("all"), None, Weights(), numbers.chances),
            dict[str, list[float]](),
        )
        for (shape, query), trace in zip(queries, ranker.trace([query for _, query in queries]), strict=True):
            easy = seen.answers(query)
            entities, chances = ranker.ranking(trace, easy, len(graph.entities))
            hard = set(np.setdiff1d(truth.answers(query), easy).tolist())
            # Whether an entity without any value is an answer cannot be judged.
            condition = query.branches[1] if isinstance(query, And) else query
            assert isinstance(condition, Compare)
            judged = truth.meets(Compare(condition.attribute))[entities]
            for view, kept in (("", judged | True), (", among entities that have a value", judged)):
                prediction = Prediction(entities[kept].tolist(), chances[kept].tolist())
                scores.setdefault(shape + view, []).append(
                    100 * reciprocal_rank(prediction, set(easy.tolist()), hard)
                )
        for shape, own in scores.items():
            print(f"{name}, {shape}: {np.mean(own):.1f} ±{margin([own]):.1f}")


@app.command
def others(run: Path, raw: Path) -> None:
    """Train the default on all of MMKG's attributes that have 100 values. `raw` is mmkg_raw.tsv.gz."""
    graph = lact.load_graph("fb15k-237")
    rows = [line.rstrip("\n").split("\t") for _, line in read_lines(raw)]
    counts = Counter(attribute for _, attribute, _ in rows)
    values = {
        (e, a): (e, a, n)
        for e, a, text in rows
        if counts[a] >= 100 and (n := parse_number(text)[0]) is not None
    }
    entities, relations = graph.entities.ids, graph.relations.ids
    triples = [(entities[h], relations[r], entities[t]) for h, r, t in graph.all_triples().tolist()]
    wider = hold_out(build_graph({"train": triples}, {"train": values.values()}, {}, {}), 0.1)
    estimator = lact.Estimator(lact.train_numeric(wider, run))
    for name, row in estimator.evaluate()["attributes"].items():
        if name not in graph.attributes.index:
            fell_back = not estimator.model.attributes[wider.attributes.index[name]].shares.any()
            ratio = row["mae"] / (row["median"]["mae"] or 1)
            print(
                f"{name}: {row['count']} values, {ratio:.2f} of the median's MAE{', fell back' * fell_back}"
            )


if __name__ == "__main__":
    app()
