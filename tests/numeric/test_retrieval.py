import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lact.graph.graph import VALUE
from numeric.facts import gather_facts
from numeric.retrieval import retrieve
from numeric.selection import Chains
from numeric.settings import RetrievalSettings
from tests.support import family_tables, numeric_graph

NAMES = st.sampled_from("abcde")
TRIPLES = st.lists(st.tuples(NAMES, st.sampled_from("rs"), NAMES), min_size=1, max_size=7, unique=True)
VALUED = st.lists(st.tuples(st.sampled_from("abcdef"), st.sampled_from("xy")), min_size=1, unique=True)


def chains_of(graph, queries, draw=0, threads=1, edges="all", **options):
    """Each query's chains as (relations, entities, source attribute, source value, visits)."""
    facts = gather_facts(graph, edges=edges, values="train")
    trees = retrieve(facts, queries, RetrievalSettings(**options), draw, threads)
    found = [[] for _ in queries]
    every = Chains.of(trees, np.arange(len(trees.chain_stop)))
    for query, source, visits, relations, entities in zip(*every, strict=True):
        path, walk = (tuple(row[row >= 0].tolist()) for row in (relations, entities))
        assert walk[-1] == facts.entity[source]
        found[query].append((path, walk, facts.attribute[source], facts.value[source], visits))
    assert np.diff(trees.chain_start).tolist() == list(map(len, found))
    return found


def simple_paths(graph, walk, path, hops):
    yield path, walk
    for head, relation, tail in graph.triples["train"].tolist() if len(path) < hops else ():
        for source, hop, target in ((head, 2 * relation, tail), (tail, 2 * relation + 1, head)):
            if source == walk[-1] and target not in walk:
                yield from simple_paths(graph, (*walk, target), (*path, hop), hops)


@given(TRIPLES, VALUED, st.integers(1, 3), st.booleans())
def test_enough_walks_find_each_chain_without_a_cycle_once(triples, valued, hops, same_attribute):
    graph = numeric_graph({"train": triples, "numeric/train": [(*key, n) for n, key in enumerate(valued)]})
    values = graph.values["train"]
    found = chains_of(graph, values, walks=5000, hops=hops, same_attribute=same_attribute)
    for (entity, asked, own), chains in zip(values.tolist(), found, strict=True):
        paths = set(simple_paths(graph, (entity,), (), hops))
        assert {chain[:2] for chain in chains} <= paths
        expected = {
            (path, value)
            for path, walk in paths
            for holder, attribute, value in values.tolist()
            if holder == walk[-1] and value != own and (attribute == asked or not same_attribute)
        }
        assert sorted((chain[0], chain[3]) for chain in chains) == sorted(expected)


def test_a_walk_takes_a_relation_uniformly_and_then_a_target():
    triples = [("q", "spouse", "s"), *(("q", "fan", f"f{n}") for n in range(4))]
    graph = numeric_graph({"train": triples, "numeric/train": [(t, "born", 1) for _, _, t in triples]})
    (chains,) = chains_of(graph, np.array([(0, 0, 0)], VALUE), walks=8000)
    assert sorted(chain[4] for chain in chains) == pytest.approx([1000] * 4 + [4000], rel=0.1)


def test_a_tree_depends_on_its_seed_and_not_on_its_batch_or_the_threads():
    graph = numeric_graph(family_tables())
    queries = graph.values["train"][:20]
    together = chains_of(graph, queries, walks=9)
    assert chains_of(graph, queries, walks=9, threads=3) == together
    assert chains_of(graph, queries[7:8], walks=9) == together[7:8]
    assert chains_of(graph, queries, walks=9, seed=1) != together != chains_of(graph, queries, 1, walks=9)


def test_held_out_values_change_no_chain():
    tables = family_tables()
    graph = numeric_graph(tables)
    queries = np.concatenate(list(graph.values.values()))
    changed = tables | {
        "numeric/valid": [("newcomer", "wealth", "1")]
        + [(e, a, "-5") for e, a, _ in tables["numeric/valid"]],
        "numeric/test": [],
    }
    assert chains_of(numeric_graph(changed), queries, walks=30) == chains_of(graph, queries, walks=30)


def test_unobserved_edges_are_not_walked():
    tables = {"train": [("a", "r", "b")], "test": [("a", "r", "c")], "numeric/train": [("c", "x", 1)]}
    graph, query = numeric_graph(tables), np.array([(0, 0, 0)], VALUE)
    assert [len(chains_of(graph, query, edges=edges)[0]) for edges in ("train+valid", "all")] == [0, 1]
