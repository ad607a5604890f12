import numpy as np
import pytest

from benchmarks.defaults import UNITS, advertising, pricing, score, steering
from mesa_layered import CaseLearner


@pytest.mark.parametrize("task", [steering, pricing, advertising])
def test_the_defaults_learn_as_well_in_any_unit(task):
    scores = {
        name: np.mean([score(task, seed, **units) for seed in range(5)])
        for name, units in UNITS.items()
    }
    assert scores["as given"] > 0.75
    assert scores == pytest.approx(dict.fromkeys(UNITS, scores["as given"]), abs=0.04)


def best_share(learner, situations, pay):
    rewards = []
    for situation in situations:
        rewards.append(pay(situation, learner.act(situation)))
        learner.reward(rewards[-1])
    return np.mean(rewards[-200:])


def test_a_changed_world_is_learned_anew():
    learner = CaseLearner(4, rng=0)
    assert best_share(learner, [[0, 0]] * 5000, lambda s, action: action == 1) > 0.95
    assert best_share(learner, [[0, 0]] * 1000, lambda s, action: action == 2) > 0.95


def test_a_full_base_makes_room_for_situations_that_have_become_common():
    learner = CaseLearner(2, rng=0, cap=40)
    rng = np.random.default_rng(0)
    for centre in (0, 50):
        situations = rng.normal(size=(20_000, 2)) + centre
        share = best_share(learner, situations, lambda s, a, centre=centre: a == (s[0] > centre))
        assert share > 0.8
    assert learner.tally.culled > 0


def test_a_situation_in_which_everything_pays_badly_is_still_learned():
    learner = CaseLearner(4, rng=0)
    for step in range(1000):
        harsh = step % 2
        learner.reward((learner.act([harsh, 0]) == 1 + harsh) - 100 * harsh)
    learner.frozen = True
    assert learner.act([1, 0]) == 2
