import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lact import LactError
from lact.train.curriculum import even_passes, examples_needed, training_order
from lact.train.settings import TrainSettings


def corpus_for(settings):
    return np.repeat(*zip(*examples_needed(settings).items(), strict=True))


def counts(levels):
    return np.bincount(levels.ravel(), minlength=4)[1:].tolist()


def test_the_papers_stages_hold_in_every_batch():
    settings = TrainSettings(examples=3000, batch_size=50)
    levels = corpus_for(settings)
    stages = levels[training_order(levels, settings)].reshape(3, -1, 50)
    for stage, expected in zip(stages, ([40, 5, 5], [5, 40, 5], [5, 5, 40]), strict=True):
        assert [counts(batch) for batch in stage] == [expected] * 20


@given(st.lists(st.tuples(*[st.integers(0, 9)] * 3).filter(any), min_size=1, max_size=4), st.integers(1, 16))
def test_any_shares_use_each_drawn_example_once(shares, batch_size):
    text = ",".join("/".join(map(str, stage)) for stage in shares)
    settings = TrainSettings(examples=500, batch_size=batch_size, shares=text)
    levels = corpus_for(settings)
    order = training_order(levels, settings)
    assert sorted(order.ravel()) == list(range(len(levels)))
    assert order.shape[1] % batch_size == 0
    for stage, wanted in zip(order, shares, strict=True):
        assert counts(levels[stage]) == pytest.approx(np.array(wanted) / sum(wanted) * len(stage), abs=1.01)


def test_a_scarce_difficulty_shortens_the_stages_and_keeps_the_shares():
    levels = np.repeat([1, 2, 3], [100, 900, 900])
    order = training_order(levels, TrainSettings(batch_size=10))
    assert [counts(levels[stage]) for stage in order] == [[80, 10, 10], [10, 80, 10], [10, 10, 80]]
    with pytest.raises(LactError, match="0 hard"):
        training_order(levels[:1000], TrainSettings(batch_size=10))


def test_shuffled_mode_has_the_same_examples_and_no_stages():
    levels = np.repeat([1, 2, 3], [1000, 1200, 1300])
    staged, shuffled = (
        training_order(levels, TrainSettings(order=order)) for order in ("curriculum", "shuffled")
    )
    assert sorted(staged.ravel()) == sorted(shuffled.ravel())
    assert all(280 < count < 390 for stage in shuffled for count in counts(levels[stage]))


def test_a_steps_examples_are_dealt_into_passes_of_like_length():
    lengths = np.random.default_rng(0).integers(100, 4000, 512)
    steps = np.arange(512).reshape(4, 128)
    passes = even_passes(steps, lengths, 64)
    assert (np.sort(passes.reshape(4, -1)) == steps).all()
    assert lengths[passes].sum(2).max() < 1.15 * lengths[passes].sum(2).mean()
