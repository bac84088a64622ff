"""The batched model against the plain one, for every variant."""

from collections import Counter

import numpy as np
import pytest
import torch

from lact.graph.graph import VALUE
from numeric.facts import gather_facts
from numeric.retrieval import retrieve
from numeric.selection import Chains
from numeric.settings import PAPER, NumericSettings
from numeric.training import new_model
from numeric.transformer import Transformer
from tests.numeric import plain
from tests.support import family_tables, numeric_graph

SIZES = {"walks": 6, "chains": 14, "width": 8, "heads": 2, "feedforward": 12}
VARIANTS = [
    {},
    PAPER | SIZES,
    {"filter": "euclidean", "filter_width": 5},
    {"filter": "random", "count_repeats": False},
    {"encoder": "mean", "affine": "full"},
    {"encoder": "lstm"},
    {"value_code": "none", "layers": 3},
    {"value_code": "log", "scale": "range"},
    {"weighting": "independent"},
    {"hops": 1, "same_attribute": True},
    {"hops": 4, "chains_per_pattern": 1, "walks": 3},
    *({"projection": kind, "scale": "raw"} for kind in ("direct", "translation", "combined")),
]


def set_up(variant):
    tables = family_tables(families=8)
    tables["numeric/test"].append(("hermit", "born", "1900"))
    graph = numeric_graph(tables)
    model = new_model(graph, NumericSettings(**SIZES | variant))
    torch.manual_seed(1)
    # The heads and the transfer start at zero, which would hide their faults.
    for weight in model.parameters():
        weight.data += torch.randn_like(weight) * 0.15
    facts = gather_facts(graph, edges="all", values="train")
    queries = np.concatenate([graph.values["train"][:4], graph.values["test"][-4:]], dtype=VALUE)
    trees, asked = retrieve(facts, queries, model.settings, 0), queries["attribute"].copy()
    return model, facts, trees, asked


def inward(relations):
    return tuple(hop for hop in relations.tolist()[::-1] if hop >= 0)


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_the_fast_path_gives_the_predictions_and_gradients_of_a_chain_by_chain_computation(variant):
    model, facts, trees, asked = set_up(variant)
    chains, sources = model.select(trees, facts, asked), model.sources(facts)
    written = [[] for _ in asked]
    for query, source, visits, relations, _ in zip(*chains, strict=True):
        chain = int(facts.attribute[source]), inward(relations), float(sources.scaled[source])
        written[query] += [chain] * (visits if model.settings.count_repeats else 1)
    assert not written[-1] and len(set(np.bincount(chains.query))) > 1

    fast = model(chains, sources, asked)
    slow = torch.stack([plain.predict(model, own, int(a)) for own, a in zip(written, asked, strict=True)])
    torch.testing.assert_close(fast.predictions, slow, rtol=1e-5, atol=0)
    shares = np.bincount(chains.query, (fast.weights * fast.estimates).detach())
    assert shares[np.unique(chains.query)] == pytest.approx(slow.detach()[np.unique(chains.query)])
    units = torch.tensor(model.scaling.span[asked])
    ours, theirs = (
        torch.autograd.grad((each / units).sum(), list(model.parameters()))
        for each in (fast.predictions, slow)
    )
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("variant", [each for each in VARIANTS if each.get("filter") != "random"], ids=str)
def test_the_filter_keeps_the_chains_with_the_smallest_scores(variant):
    model, facts, trees, asked = set_up(variant)

    prior, cap = model.settings.walk_prior, model.settings.chains_per_pattern
    every, kept = Chains.of(trees, np.arange(len(trees.chain_stop))), model.select(trees, facts, asked)
    scores = model.affinity(kept, facts, asked).detach().numpy() - prior * np.log(kept.visits)
    expected, seen = [[] for _ in asked], Counter()
    for query, source, visits, relations, _ in zip(*every, strict=True):
        pattern = facts.attribute[source], inward(relations)
        seen[query, pattern] += 1
        if seen[query, pattern] <= cap:
            expected[query].append(plain.affinity(model, *pattern, asked[query]) - prior * np.log(visits))
    for query, own in enumerate(expected):
        best = sorted(own)[: model.settings.chains]
        assert sorted(scores[kept.query == query]) == pytest.approx(best, abs=1e-6)


def test_a_block_that_follows_one_of_odd_size_attends_as_it_would_alone():
    """On a GPU, its bias starts at an unaligned address."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    transformer = Transformer(NumericSettings(width=32)).to(device)
    tokens, log_copies = torch.randn(35, 32, device=device), torch.rand(35, device=device)
    together = transformer(tokens, [(1, 3), (2, 16)], log_copies)
    torch.testing.assert_close(together[3:], transformer(tokens[3:], [(2, 16)], log_copies[3:].clone()))
