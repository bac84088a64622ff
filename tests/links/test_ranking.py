"""The ranker and its proofs, over a predictor whose probabilities the test chooses."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lact.links import ranking
from lact.links.proof import proof_of
from lact.links.ranking import PredictedRows, Ranker, Weights
from lact.links.selection import largest
from lact.query.execute import execute
from lact.query.text import parse_query
from lact.query.tree import And, Entity, Not, Project
from tests.support import make_graph, numbered, plain_answers, queries, random_triples, undirected

SMALL = make_graph(random_triples(entities=20, relations=2, count=30))
BEST_PATH = Weights(known_support=0, predicted_support=0)


class Table:
    """`chances` is (source, directed relation, target)."""

    tile = 8

    def __init__(self, chances):
        self.chances = chances.astype(np.float32)
        self.entities, self.relations = chances.shape[:2]

    def predict(self, rows):
        own = self.chances[rows[:, 0], rows[:, 1]]
        every = np.tile(np.arange(self.entities, dtype=np.int32), len(rows))
        return PredictedRows(np.arange(len(rows) + 1) * self.entities, every, own.ravel().copy(), own)


def adjacency(graph):
    known = np.zeros((len(graph.entities), 2 * len(graph.relations), len(graph.entities)))
    for head, relation, tail in numbered(graph, "train"):
        known[head, 2 * relation, tail] = known[tail, 2 * relation + 1, head] = 1
    return known


KNOWN = adjacency(SMALL)
CHANCES = np.random.default_rng(0).uniform(0.05, 0.6, KNOWN.shape) * (1 - KNOWN)


def dense_scores(query):
    if isinstance(query, Entity):
        return np.eye(20)[query.number]
    if isinstance(query, Project):
        return (dense_scores(query.source)[:, None] * (KNOWN + CHANCES)[:, query.relation]).max(0)
    if isinstance(query, Not):
        return 1 - dense_scores(query.branch)
    parts = np.array(list(map(dense_scores, query.branches))).reshape(-1, 20)
    return parts.prod(0) if isinstance(query, And) else 1 - (1 - parts).prod(0)


@given(st.lists(queries(20, 2), min_size=1, max_size=4))
def test_a_batch_gets_the_scores_of_dense_matrices(batch):
    ranker = Ranker(SMALL.edges("train"), Table(CHANCES), BEST_PATH)
    for query, trace in zip(batch, ranker.trace(batch), strict=True):
        assert trace.score[-1] == pytest.approx(dense_scores(query), abs=1e-4)


@given(queries())
def test_without_a_predictor_the_scores_are_the_exact_answers(graph, query):
    (trace,) = Ranker(graph.edges("train"), None, Weights()).trace([query])
    answers = plain_answers(query, numbered(graph, "train"), 70)
    assert trace.score[-1].tolist() == [entity in answers for entity in range(70)]


@given(queries(20, 2, negation=False), st.floats(0, 1))
def test_only_known_answers_score_1_and_a_proofs_edges_prove_its_answer(query, support):
    edges, train = SMALL.edges("train"), numbered(SMALL, "train")
    ranker = Ranker(edges, Table(CHANCES), Weights(support, support, slope=1.3, offset=0.5))
    (trace,), known = ranker.trace([query]), execute(query, edges)
    entities, scores = ranker.ranking(trace, known, 5)
    assert set(entities[scores == 1]) == set(known) and len(entities) <= len(known) + 5
    assert (np.diff(scores) <= 0).all()
    for entity in entities.tolist():
        links = proof_of(trace, edges, entity)
        facts = np.array([link[1:4] for link in links]).reshape(-1, 3)
        assert entity in plain_answers(query, undirected(facts), 20)
        assert (undirected(facts) <= train) == (entity in known)
        for link in links:
            assert (link.status == "known") == KNOWN[link[1:4]]
            assert link.probability == pytest.approx((KNOWN + CHANCES)[link[1:4]], rel=1e-5)


def test_a_predicted_edge_under_a_negation_casts_doubt_on_a_known_answer():
    graph = make_graph([("a", "r", "x"), ("a", "r", "y"), ("a", "r", "z"), ("b", "r", "z")])
    number, chances = graph.entities.index, np.zeros((5, 2, 5))
    chances[number["b"], 0, number["x"]], chances[number["a"], 0, number["b"]] = 0.75, 0.5
    query, edges = parse_query('r("a") and not r("b")', graph), graph.edges("train")
    ranker = Ranker(edges, Table(chances), Weights())
    (trace,) = ranker.trace([query])
    entities, scores = ranker.ranking(trace, execute(query, edges), 9)
    assert ([graph.entities.ids[n] for n in entities], scores.tolist()) == (["y", "b", "x"], [1, 0.5, 0.25])
    steps = [(link.status, link.probability) for link in proof_of(trace, edges, number["x"])]
    assert steps == [("known", 1), ("absent", 0.25)]


def test_known_edges_are_followed_from_sources_outside_the_beam():
    middles = [f"m{n}" for n in range(3 * ranking.BEAM)]
    graph = make_graph([edge for m in middles for edge in (("a", "r", m), (m, "s", f"end of {m}"))])
    count = len(graph.entities)
    ranker = Ranker(graph.edges("train"), Table(np.zeros((count, 4, count))), Weights())
    (trace,) = ranker.trace([parse_query('s(r("a"))', graph)])
    assert (trace.score[-1] == 1).sum() == len(middles)


@given(st.lists(st.integers(0, 9), min_size=1, max_size=300), st.integers(0, 40))
def test_largest_is_a_stable_sort_cut_short(values, count):
    values = np.array(values, np.float32)
    assert largest(values, count).tolist() == np.argsort(-values, kind="stable")[:count].tolist()
