import numpy as np
import pytest

from lact.answer.blend import Blend, Opinion, fit_blend
from lact.links.ranking import Ranking
from lact.links.trials import Trial

NONE = np.empty(0, np.int32)


def test_an_opinion_moves_predicted_answers_alone():
    links, known = Ranking(np.array([7, 1, 2, 3]), np.array([1, 0.5, 0.2, 0.1])), np.array([7])
    opinion = Opinion(np.array([3, 9]), np.array([1, 2]), np.array([-5.0, -1.0]))
    unchanged = Blend().apply(links, known, opinion)
    assert unchanged is links
    assert Blend(listed=3).apply(links, known, opinion).entities.tolist() == [7, 3, 1, 2, 9]
    entities, scores = Blend(likelihood=1).apply(links, known, opinion)
    assert entities.tolist() == [7, 2, 1, 3, 9] and scores[0] == 1
    # The odds of 2 against 1 were 1/4, and its likelihood is e^4 times as high.
    assert scores[1] / (1 - scores[1]) / (scores[2] / (1 - scores[2])) == pytest.approx(np.exp(4) / 4)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("insight", [0, 3])
def test_a_model_gets_weight_only_if_it_knows_something(seed, insight):
    draw, chances = np.random.default_rng(seed), np.array([0.4, 0.25, 0.2, 0.1, 0.05])
    answers, entities = draw.choice(5, 150, p=chances), np.arange(5)
    trials = [Trial(None, "1p", NONE, np.array([answer])) for answer in answers]
    opinions = [
        Opinion(draw.permutation(5), entities, draw.normal(size=5) + insight * (entities == a))
        for a in answers
    ]
    blend = fit_blend(trials, [Ranking(entities, chances)] * 150, opinions)
    assert blend.likelihood > 0 if insight else blend == (0, 0)
