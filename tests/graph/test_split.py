import random

from hypothesis import given
from hypothesis import strategies as st

from lact.graph.split import hold_out
from tests.support import make_graph, named_triples, random_triples

triple_lists = st.lists(
    st.tuples(
        *(st.integers(0, count).map(f"{kind}{{}}".format) for kind, count in (("e", 25), ("r", 5), ("e", 25)))
    ),
    min_size=1,
    max_size=120,
    unique=True,
)


def sides(triples, share=0.25, **options):
    graph = hold_out(make_graph(triples), share, **options)
    return graph, {triple: split for split in graph.triples for triple in named_triples(graph, split)}


@given(triple_lists)
def test_train_has_every_name_and_a_pair_has_one_side_in_any_order(triples):
    _, side = sides(triples)
    assert side == sides(triples[::-1])[1] and side.keys() == set(triples)
    assert {name for triple in triples if side[triple] == "train" for name in triple} == set().union(*triples)
    assert len({(frozenset(t[::2]), side[t]) for t in triples}) == len({frozenset(t[::2]) for t in triples})


@given(triple_lists, st.integers(1, 120), st.booleans())
def test_growth_moves_nothing(triples, count, trained):
    small, before = sides(triples[:count])
    _, after = sides(triples, before=small, trained=trained)
    moved = {triple for triple in before if before[triple] != after[triple]}
    # Only a new relation that would have no training triple may take a pair to train.
    assert not moved or (not trained and {after[triple] for triple in moved} == {"train"})


def test_two_imports_agree_on_all_but_the_few_facts_that_an_entity_needs():
    triples = random_triples(entities=300, count=3000)["train"]
    random.Random(0).shuffle(triples)
    half, whole = sides(triples[:1200], 0.05)[1], sides(triples, 0.05)[1]
    assert sum(half[triple] != whole[triple] for triple in half) <= 2
    assert 0.035 < list(whole.values()).count("test") / len(whole) < 0.065
