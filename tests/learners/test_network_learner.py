import dataclasses

import numpy as np
import pytest

from mesa_layered import NetworkLearner, NetworkPreset


def test_the_values_are_those_of_the_fittest_units_when_frozen():
    learner = NetworkLearner(3, rng=0)
    for situation in ([0, 10], [2, 30]):  # means of 1 and 20, spreads of 1 and 10
        learner.act(situation)
    learner.frozen = True
    action = learner.act([3, 0])
    genes = np.array(learner.to_data()["subpopulations"])[0, :, 0]
    sums = genes[:, :3] @ [2, -2, 1]
    values = sums / (1 + abs(sums)) @ genes[:, 3:]
    assert learner.explain().values == pytest.approx(values)
    assert action == values.argmax()
    assert sum(learner.explain().parts.values()) == pytest.approx(values.max())


def test_a_generation_tries_each_member_and_keeps_the_fitter_half():
    learner = NetworkLearner(3, rng=0, features=2, preset=NetworkPreset(trial=2, repeats=1))
    data = learner.to_data()
    members, turns = np.array(data["subpopulations"][0]), np.array(data["turns"][0])
    for trial in range(12):
        for _ in range(2):
            learner.act([0, 0])
            learner.reward(trial)
    after = np.array(learner.to_data()["subpopulations"][0])
    for unit in range(4):
        assert (after[unit, :6] == members[unit, turns[unit, ::-1][:6]]).all()
    assert learner.tally.bred == 4 * 6


def test_it_learns_from_a_reward_that_only_the_end_of_an_episode_brings():
    learner = NetworkLearner(3, rng=0, preset=NetworkPreset(trial=10**9, episodes=1))

    def play():
        right = 0
        for step, wanted in enumerate((0, 2, 2, 0)):
            right += learner.act([wanted, step]) == wanted
            learner.reward(right * (step == 3), last=step == 3)
        return right

    for _ in range(500):
        play()
    learner.frozen = True
    assert play() == 4


def test_its_shape_is_fixed_but_its_other_settings_are_not():
    learner = NetworkLearner(3, rng=0, features=2)
    learner.preset = dataclasses.replace(learner.preset, trial=3)
    with pytest.raises(ValueError, match="keeps its shape"):
        learner.preset = dataclasses.replace(learner.preset, hidden=9)
    assert learner.preset == NetworkPreset(trial=3)


def test_a_symmetric_network_answers_the_opposite_situation_with_the_opposite():
    learner = NetworkLearner(2, rng=0, preset=NetworkPreset(symmetric=True))
    for situation in np.random.default_rng(0).random((20, 2)):
        learner.act(situation)
    learner.frozen = True
    assert learner.steer([0.3, -2]) == tuple(-x for x in learner.steer([-0.3, 2]))
    assert learner.steer([0, 0]) == (0, 0) != learner.steer([1, 0])


def test_a_recurrent_network_remembers_until_the_episode_ends():
    learner = NetworkLearner(1, rng=0, preset=NetworkPreset(recurrent=True))
    learner.frozen = True
    first = learner.steer([1])
    assert learner.steer([1]) != first
    learner.reward(0, last=True)
    assert learner.steer([1]) == first


def test_with_patience_the_best_network_ever_tried_plays_when_frozen():
    preset = NetworkPreset(trial=1, repeats=1, patience=2, symmetric=True)
    learner, errors = NetworkLearner(1, rng=0, preset=preset), []
    for _ in range(600):  # through bursts and restarts
        errors.append(abs(learner.steer([1])[0] - 0.4))
        learner.reward(-errors[-1])
    learner.frozen = True
    assert abs(learner.steer([1])[0] - 0.4) == min(errors) < 0.01
