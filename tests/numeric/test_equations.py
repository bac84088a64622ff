"""The paper's equations against values worked by hand, or written out as it prints them."""

import math
import struct

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lact.graph.graph import VALUE
from numeric.encoder import Patterns
from numeric.filter import Filter, ball_points, euclidean_distance, hyperbolic_distance
from numeric.objective import ranking_loss
from numeric.reasoner import project
from numeric.scaling import Scaling
from numeric.scores import normalised_errors, spans
from numeric.settings import NumericSettings
from numeric.transfer import AffineTransfer, float64_bits
from tests.numeric.plain import distance, logarithm, mobius_sum


def doubles(rows):
    return torch.tensor(rows, dtype=torch.float64)


def between(points, terms, target):
    logs = torch.stack([logarithm(point) for point in doubles(points)])
    return hyperbolic_distance(logs, torch.tensor([terms]), torch.tensor([target])).item()


def test_distances_and_mobius_sums():
    points = [[0, 0], [0.5, 0], [0, 0.5], [-0.5, 0], [0.8, 0], [10 / 17, 6 / 17]]
    assert between(points, [0], 1) == pytest.approx(math.log(3))  # 2 artanh(1/2)
    assert between(points, [1], 2) == pytest.approx(math.acosh(1 + 2 * 0.5 / 0.75**2))
    assert between(points, [1, 1], 0) == pytest.approx(math.log(9))  # 1/2 + 1/2 is 4/5
    assert between(points, [1, 1], 4) == pytest.approx(0, abs=1e-6)
    assert between(points, [1, 3], 0) == pytest.approx(0, abs=1e-6)
    # Eq. 1 gives (5/4 x + 3/4 y) / (17/16), and the other order does not.
    assert between(points, [1, 2], 5) == pytest.approx(0, abs=1e-6)
    assert between(points, [2, 1], 5) > 1


def test_the_euclidean_distance():
    vectors = doubles([[1, 0], [2, 5], [0, 1]])
    assert euclidean_distance(vectors, torch.tensor([[0, 1]]), torch.tensor([2])).item() == pytest.approx(10)


@given(st.integers(0, 10_000), st.integers(1, 5))
def test_distances_from_inner_products_equal_those_from_vectors(seed, length):
    logs = torch.randn(length + 1, 6, dtype=torch.float64, generator=torch.Generator().manual_seed(seed)) / 3
    points = ball_points(logs)[0]
    torch.testing.assert_close(torch.stack([logarithm(point) for point in points]), logs)
    fast = hyperbolic_distance(logs, torch.arange(length)[None], torch.tensor([length]))
    assert fast.item() == pytest.approx(distance(mobius_sum(points[:-1]), points[-1]).item(), rel=1e-7)


@pytest.mark.parametrize("size", [0, 1e-20, 5.9, 40, 1e15])
def test_distances_and_gradients_stay_finite_from_the_origin_to_the_edge(size):
    logs = (doubles([[1, 0], [-1, 0], [0, 1]]) * size).requires_grad_()
    every = torch.cartesian_prod(*[torch.arange(3)] * 4)
    distances = hyperbolic_distance(logs, every[:, :3], every[:, 3])
    distances.sum().backward()
    assert distances.isfinite().all() and logs.grad.isfinite().all()
    # Along one line, distances add: three steps out, measured from one step the other way.
    assert distances[1].item() == pytest.approx(8 * min(size, 6), rel=1e-4, abs=1e-6)


def test_the_affinity_score():
    scorer = Filter(NumericSettings(filter_width=2, attribute_share=0.25), attributes=2, relations=1)
    points = doubles([[0.8, 0], [0, 0], [0.5, 0], [-0.5, 0]])
    scorer.embeddings.data = torch.stack([logarithm(point) for point in points])
    paths = torch.tensor([[-1, -1], [0, -1], [0, 0], [1, -1]])
    # A chain of no hops sits at the origin. From there, 1/2 is log 3 away and 4/5 is log 9.
    expected = 0.75 * doubles([2, 1, 0, 3]) * math.log(3)
    torch.testing.assert_close(
        scorer.path_scores(paths, torch.zeros(4, dtype=int)), expected, atol=1e-6, rtol=0
    )
    sources = scorer.attribute_scores(torch.tensor([0, 1]), torch.tensor(0))
    assert sources.tolist() == pytest.approx([0, 0.25 * math.log(9)], abs=1e-6)


def test_patterns_are_written_once_from_the_source_to_the_query():
    relations = np.array([[4, 1], [-1, -1], [4, 1], [4, -1]])
    patterns = Patterns.find(np.array([1, 1, 1, 0]), relations, np.array([0, 0, 0, 0]), (2, 9))
    assert patterns.tokens.tolist() == [1, 0, 9, 0, 6, 0, 9, 1, 3, 6, 0, 9]
    assert patterns.positions.tolist() == [2, 1, 0, 3, 2, 1, 0, 4, 3, 2, 1, 0]
    assert (patterns.blocks, patterns.of_chain.tolist()) == ([(1, 3), (1, 4), (1, 5)], [2, 0, 2, 1])


@given(st.floats(allow_nan=False))
def test_the_bits_are_those_of_the_float64(value):
    bits = "".join(f"{byte:08b}" for byte in struct.pack(">d", value))
    assert float64_bits(doubles([value]))[0].tolist() == list(map(int, bits))


def test_the_affine_transfer():
    transfer = AffineTransfer(NumericSettings(width=4, affine="full"))
    for weight in transfer.parameters():
        weight.data.zero_()
    # One unit puts out 10. E^alpha is then the identity with 10 * 0.6 / sqrt(4) in row 0, column 1.
    transfer.alpha_units[0].bias.data[0] = 10
    transfer.alpha.weight.data[1, 0] = 0.6
    transfer.beta[2].bias.data[3] = 0.5
    result = transfer(torch.tensor([[2.0, 1, 0, 4]]), doubles([1.81]))
    assert result[0].tolist() == pytest.approx([2, 7, 0, 4.5])


@pytest.mark.parametrize(
    ("kind", "expected"), [("translation", 13), ("scaling", 20), ("combined", 26), ("direct", 103)]
)
def test_the_projections(kind, expected):
    assert project(kind, alpha=2, beta=3, source=10, middle=100) == expected


def test_the_average_is_over_values_and_not_attributes():
    values = np.array([(0, 0, 0), (1, 0, 10), (2, 0, 4), (0, 1, 7), (1, 1, 7)], VALUE)
    assert spans(values, 3).tolist() == [10, 1, 1]
    errors = normalised_errors(np.array([3, 6, 4, 7, 7]), values, spans(values, 2))
    assert errors == pytest.approx({"mae": 0.7 / 5, "rmse": (0.25 / 5) ** 0.5})


def test_the_filters_loss_is_least_when_the_best_source_scores_lowest():
    owner, misses = torch.tensor([0, 0, 2]), doubles([0, 9, 1])
    assert ranking_loss(doubles([1, 1, 5]), misses, owner, 3).item() == pytest.approx(math.log(2))
    assert ranking_loss(doubles([0, 9, 5]), misses, owner, 3).item() == pytest.approx(0, abs=1e-6)


@given(
    st.lists(st.floats(-1e150, 1e150, allow_subnormal=False), min_size=1, max_size=40),
    st.sampled_from(["normal", "range"]),
)
def test_a_scale_keeps_order_and_is_undone(values, scale):
    values = np.sort(values)
    scaling, attributes = Scaling.fit([np.array([5.0]), values], scale), np.ones(len(values), np.int32)
    scaled = scaling.scaled(attributes, values)
    assert ((scaled >= 1) & (scaled < 2)).all() and (np.diff(scaled) >= 0).all()
    assert scaling.unscaled(attributes, scaled) == pytest.approx(values, abs=1e-12 * np.ptp(values))
    assert scaling.unscaled(attributes[[0, 0]], np.array([-9, 9])).tolist() == [values[0], values[-1]]
