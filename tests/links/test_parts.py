"""The embedding's gradients, rules, folds and calibration."""

import numpy as np
import pytest
import torch

from lact.links.calibration import calibrate
from lact.links.embedding import EmbeddingTrainer
from lact.links.folds import draw_folds, holds_out_pairs
from lact.links.rules import NO_HOP, mine_rules
from lact.links.settings import LinkSettings
from tests.support import make_graph


def test_the_written_gradients_are_those_of_the_loss():
    graph = make_graph([(f"e{n}", f"r{n % 2}", f"e{(n + 1) % 6}") for n in range(6)])
    edges, settings = graph.edges("train"), LinkSettings(relation_weight=0.7, regularisation=0.1)
    trainer = EmbeddingTrainer(edges, 3, settings, "cpu", bf16=False)
    for table, sums in zip(trainer.embedding, trainer.sums, strict=True):
        table *= 1000
        sums.fill_(1e4)  # A step is then close to 0.001 times the gradient.
    before = [table.clone().requires_grad_() for table in trainer.embedding]
    trainer._update(trainer._gather(np.arange(12), np.random.default_rng(0)))

    entities, relations = (torch.complex(*table.chunk(2, 1)) for table in before)
    source, kind, target = (
        torch.tensor(c).long() for c in (edges.group_source, edges.group_relation, edges.targets)
    )
    head, relation, tail = entities[source], relations[kind], entities[target]
    loss = torch.nn.CrossEntropyLoss(reduction="sum")
    total = loss(((head * relation) @ entities.conj().T).real, target)
    total += 0.7 * loss(((head * tail.conj()) @ relations.T).real, kind)
    total += 0.1 * sum((each.abs() ** 3).sum() for each in (head, relation, tail))
    total.backward()
    for old, new in zip(before, trainer.embedding, strict=True):
        expected = old - 0.1 * old.grad / (1e4 + old.grad**2).sqrt()
        torch.testing.assert_close(new, expected.detach(), atol=1e-5, rtol=0)


def test_a_rules_confidence_is_the_share_of_its_paths_that_hold():
    triples = [edge for n in range(20) for edge in ((f"p{n}", "born", f"t{n}"), (f"t{n}", "in", f"c{n}"))]
    triples += [(f"p{n}", "citizen", f"c{n}") for n in range(15)] + [
        (f"p{n}", "lives", f"t{n}") for n in range(5)
    ]
    edges = make_graph(triples).edges("train")

    def rules_for(relation, one_hop):
        rules = mine_rules(edges, one_hop=one_hop)
        own = slice(*rules.start[relation:][:2])
        return dict(
            zip(zip(rules.first[own], rules.second[own], strict=True), rules.confidence[own], strict=True)
        )

    born, in_, citizen, lives = 0, 2, 4, 6
    # Five unseen paths count against every rule.
    assert rules_for(citizen, True) == pytest.approx({(born, in_): 15 / 25, (lives, in_): 5 / 10})
    assert rules_for(lives, True)[born, NO_HOP] == pytest.approx(5 / 25)
    assert (born, NO_HOP) not in rules_for(lives, False)


@pytest.mark.parametrize("whole_pairs", [False, True])
def test_folds_are_disjoint_and_leave_each_entity_an_edge(graph, whole_pairs):
    train = graph.triples["train"]
    folds = [
        [set(map(tuple, part.tolist())) for part in fold] for fold in draw_folds(train, 3, whole_pairs, 0)
    ]
    for kept, held, reserved in folds:
        assert held and len(kept) + len(held) + len(reserved) == len(kept | held | reserved) == len(train)
        assert {entity for triple in kept for entity in triple[::2]} == set(train[:, ::2].ravel())
        shared = {frozenset(t[::2]) for t in kept} & {frozenset(t[::2]) for t in held | reserved}
        assert not (whole_pairs and shared)
    assert not folds[0][1] & folds[1][1] and folds[0][2] and not folds[1][2]


def test_a_split_that_holds_out_whole_pairs_is_recognised():
    train = np.array([(n, relation, n + 1) for n in range(20) for relation in (0, 1)])
    assert holds_out_pairs(train, np.array([(n, 0, n + 2) for n in range(9)]))
    assert not holds_out_pairs(train, np.array([(n + 1, 0, n) for n in range(9)]))


def test_calibration_recovers_the_truth_from_labels_that_miss_half_of_it():
    torch.manual_seed(0)
    log_odds = torch.randn(100_000) * 3
    labelled = torch.rand(100_000) < (0.7 * log_odds - 1).sigmoid() / 2
    assert calibrate(log_odds, labelled, torch.ones(())) == pytest.approx((0.7, -1), abs=0.06)
    assert calibrate(log_odds[:0], labelled[:0], torch.ones(())) == (1, 0)
