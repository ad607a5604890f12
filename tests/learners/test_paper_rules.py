import math

import numpy as np
import pytest

from mesa_layered import CaseLearner, PaperPreset
from mesa_layered.learners import Reason
from tests.helpers import cases_of, learner_with


def test_the_nearest_case_by_l1_distance_fires():
    learner = learner_with((1.5, 1.5, 1, 0), (2.5, 0, 2, 0))  # the first is nearer by Euclid
    assert learner.act([0, 0]) == 2
    assert learner.explain().distance == 2.5


def test_the_fittest_of_equally_near_cases_fires():
    learner = learner_with((1, 0, 0, 1), (0, 1, 1, 3), (0, 1, 2, 9), (-1, 0, 3, 4))
    assert learner.act([0, 0]) == 2


@pytest.mark.parametrize(
    ("fitness", "distance", "reason"),
    [
        (10, 5, Reason.MATCHED),
        (10, 5.01, Reason.NEW),
        (0, 3, Reason.MATCHED),
        (-10, 1.01, Reason.NEW),
        (-16, 0, Reason.NEW),
    ],
)
def test_equation_1_decides_between_a_match_and_a_new_case(fitness, distance, reason):
    learner = learner_with((0, 0, 1, fitness))
    learner.act([distance, 0])
    decision = learner.explain()
    assert decision.reason is reason
    assert decision.threshold == pytest.approx(0.2 * fitness + 3)
    assert learner.size == 1 + (reason is Reason.NEW)


def test_new_cases_take_every_action_equally_often():
    learner = CaseLearner(4, rng=0, preset="paper")
    counts = np.bincount([learner.act([10 * step, 0]) for step in range(2000)])
    assert counts == pytest.approx([500] * 4, abs=70)


@pytest.mark.parametrize("preset", ["paper", "adaptive"])
def test_fitness_is_the_mean_reward(preset):
    learner = CaseLearner(1, rng=0, preset=preset)
    for amount in (2, -1, 11):
        learner.act([0.1, 0.2])
        learner.reward(amount)
    assert learner.cases.to_dict("records") == [
        {"x0": 0.1, "x1": 0.2, "action": 0, "fitness": 4.0, "uses": 3}
    ]


def test_a_case_that_falls_behind_its_rival_stops_firing():
    learner = learner_with((0, 0, 1, 9), (0, 0, 2, 6))
    assert learner.act([0, 0]) == 1
    learner.reward(1)  # its mean is now 5
    assert learner.act([0, 0]) == 2


def test_reaching_the_cap_drops_the_less_fit_half():
    learner = learner_with(
        *[(x, 0, 0, fitness) for x, fitness in enumerate([5, 1, 6, 2, 4, 3])], cap=6
    )
    learner.act([0, 0])
    assert cases_of(learner) == [(0, 0, 0, 5), (2, 0, 0, 6), (4, 0, 0, 4)]
    assert learner.tally.culled == 3


@pytest.mark.parametrize(("fitness", "share"), [(-1, 0), (0, 0), (5, 0.25), (10, 0.5), (20, 1)])
def test_equation_2_is_the_chance_of_inheritance(fitness, share):
    parent = learner_with(*[(x, 0, 0, fitness) for x in range(200)])
    inherited = np.mean([parent.offspring().size for _ in range(20)]) / 200
    assert inherited == pytest.approx(share, abs=0.03)


def test_a_child_keeps_the_fittest_half_cap_of_both_parents():
    mother = learner_with(*[(x, 0, 0, 20 + 2 * x) for x in range(6)], cap=8)
    father = learner_with(*[(x, 1, 1, 21 + 2 * x) for x in range(6)], cap=8)
    assert sorted(mother.offspring(father).cases["fitness"]) == [28, 29, 30, 31]


def test_the_constants_can_be_changed():
    learner = learner_with((0, 0, 1, 2), preset=PaperPreset(threshold=1, threshold_slope=4))
    learner.act([0, 0])
    assert learner.explain().threshold == 9
    with pytest.raises(ValueError, match="threshold must be finite"):
        PaperPreset(threshold=math.nan)
