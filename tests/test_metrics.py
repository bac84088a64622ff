from itertools import permutations
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lact.metrics import Prediction, Scoreboard, easy_f1, hard_ranks, margin

entities = st.integers(0, 11)


def test_a_case_worked_by_hand():
    board = Scoreboard()
    # Ranks 2 and 4, and one hard answer that is not listed.
    board.add("1p", Prediction([0, 9, 1, 8, 7, 2]), easy={0}, hard={1, 2, 3})
    board.add("1p", Prediction([5]), easy=set(), hard={5})
    board.add("2u", Prediction(problem="over_long"), easy={0}, hard={1})
    board.add("2u-DM", Prediction([1]), easy=set(), hard={1})
    board.add("2in", Prediction([4]), easy={4}, hard=set())
    scores = board.summary()
    assert scores["types"]["1p"] == pytest.approx(
        {"mrr": 0.625, "hits@1": 0.5, "hits@3": 2 / 3, "hits@10": 5 / 6, "accuracy": 5 / 6}
        | {"f1": 0.4, "decomposition": None, "queries": 2, "margin": 1.96 * 0.375}
    )
    assert (scores["avg_p"], scores["avg_ood"], scores["avg_n"]) == (0.3125, 0, None)
    assert (scores["counts"]["over_long"], scores["counts"]["no_hard_answer"]) == (1, 1)


def test_an_averages_interval_covers_the_truth_95_times_in_100():
    draw = np.random.default_rng(0)
    samples = [[draw.random(size) < chance for size, chance in ((60, 0.3), (200, 0.5))] for _ in range(1000)]
    covered = [abs((few.mean() + many.mean()) / 2 - 0.4) < margin([few, many]) for few, many in samples]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


def test_a_gain_is_paired_by_query():
    boards = Scoreboard(), Scoreboard()
    for board, lists in zip(boards, ([[1], [0, 1], [0, 1]], [[0, 1], [], []]), strict=True):
        for listed in lists:
            board.add("1p", Prediction(listed), easy=set(), hard={1})
    gain = boards[0].gain_over(boards[1])
    assert (gain["avg_p"], gain["margins"]["avg_p"], gain["avg_n"]) == (0.5, 0, None)


@given(st.lists(entities, unique=True), st.sets(entities), st.sets(entities))
def test_a_rank_counts_the_wrong_entities_above(listed, easy, hard):
    expected = [1 + len(set(listed[:n]) - easy - hard) for n, entity in enumerate(listed) if entity in hard]
    assert hard_ranks(Prediction(listed), easy, hard) == expected


@given(st.lists(st.integers(0, 2), min_size=1, max_size=5), st.sets(st.integers(1, 4)), st.data())
def test_a_tie_takes_the_mean_of_the_ranks_it_could_be_broken_into(scores, easy, data):
    scores.sort(reverse=True)
    hard = {data.draw(st.integers(0, len(scores) - 1))}
    orders = [order for order in permutations(range(len(scores))) if [scores[n] for n in order] == scores]
    expected = fmean(hard_ranks(Prediction(order), easy, hard)[0] for order in orders)
    assert hard_ranks(Prediction(range(len(scores)), scores), easy, hard) == [pytest.approx(expected)]


def test_f1_is_of_the_models_own_list():
    prediction = Prediction(answers=[0, 1, 2, 3], generated=[0, 2, 3], invented=1)
    # Listed without the hard answer: one right, one wrong and one invented, against two easy answers.
    assert easy_f1(prediction, easy={0, 1}, hard={2}) == 2 * 1 / (3 + 2)
