import numpy as np
import pandas as pd
import pytest

from mesa_layered import (
    AdaptivePreset,
    CaseLearner,
    FuzzyPreset,
    NetworkLearner,
    NetworkPreset,
    TableLearner,
    TablePreset,
    reward_all,
)
from mesa_layered.compiled import kernel, pool, reward
from tests.helpers import Averaging, model_with, state_of

VALUES = {(0, 0): 2.0, (0, 1): 6.0, (0, 2): 10.0, (1, 0): 20.0}  # by situation and action
FAR_SIGHTED = [
    lambda seed: CaseLearner(2, rng=seed, features=1, preset=AdaptivePreset(discount=0.9)),
    lambda seed: TableLearner(2, rng=seed, features=1),
    lambda seed: NetworkLearner(2, rng=seed, features=1, preset=NetworkPreset(recurrent=True)),
]


def cases(kind):
    learner = CaseLearner(3, rng=0, features=1, preset=kind(discount=0.5, memory=1))
    rows = [(*key, value) for key, value in VALUES.items()]
    learner.seed(pd.DataFrame(rows, columns=["x0", "action", "fitness"]))
    return learner


def table(exploration):
    preset = TablePreset(step=1, exploration=exploration, half_life=10**15)
    learner = TableLearner(3, rng=0, labels=True, preset=preset)
    for (place, action), value in VALUES.items():
        learner.act([place], allowed=np.arange(3) == action)
        learner.reward(value, last=True)
    return learner


def value_of(learner, action):
    if isinstance(learner, CaseLearner):
        return learner.cases.query(f"x0 == 0 and action == {action}").fitness.item()
    learner.frozen = True
    learner.act([0])
    return learner.explain().values[action]


@pytest.mark.parametrize(
    "make", [lambda: cases(AdaptivePreset), lambda: cases(FuzzyPreset), lambda: table(0)]
)
@pytest.mark.parametrize(
    ("flags", "mask", "target"),
    [
        ({}, [1, 1, 1], 1 + 20 / 2),
        ({"last": True}, [1, 1, 1], 1),
        ({"last": True, "truncated": True}, [1, 1, 1], 1),
        ({"truncated": True}, [1, 1, 1], 1 + 10 / 2),
        ({"truncated": np.True_}, [1, 1, 0], 1 + 6 / 2),
    ],
)
def test_the_target_at_each_kind_of_end(make, flags, mask, target):
    learner = make()
    action = learner.act([0], allowed=mask)
    learner.frozen = True  # a test in between must not count as the situation in which it acted
    learner.act([1])
    learner.frozen = False
    learner.reward(1, **flags)
    learner.act([1])
    assert value_of(learner, action) == pytest.approx(target)


def test_a_random_action_bootstraps_from_the_best_one():
    learner = table(exploration=1)
    while learner.copy().act([0]) != 0:
        learner.act([2])
        learner.reward(0, last=True)
    learner.act([0])
    learner.reward(1, truncated=True)
    assert value_of(learner, 0) == pytest.approx(1 + 10 / 2)


def test_a_time_limit_leaves_the_value_of_an_endless_task():
    learner = TableLearner(1, rng=0, preset=TablePreset(discount=0.9))
    for step in range(3000):
        learner.act([step % 3])
        learner.reward(1, truncated=step % 3 == 2)
    assert value_of(learner, 0) == pytest.approx(1 / (1 - 0.9), rel=0.01)


def walk(learner):
    """Return the steps to the far corner of a grid, at a cost for each, or None after 40."""
    x = y = 0
    for step in range(1, 41):
        east, north = [(1, 0), (0, 1), (-1, 0), (0, -1)][learner.act([x, y])]
        x, y = min(max(x + east, 0), 7), min(max(y + north, 0), 7)
        learner.reward(-1, last=x == y == 7, truncated=step == 40)
        if x == y == 7:
            return step
    return None


@pytest.mark.parametrize("seed", range(10))
def test_a_table_seeks_a_goal_that_lies_beyond_its_first_time_limits(seed):
    learner, resumed = (TableLearner(4, rng=seed, preset=TablePreset(discount=0.95)) for _ in "ab")
    walk(learner)
    resumed.load_data(learner.to_data(), whole=True)
    assert [walk(learner) for _ in range(600)] == [walk(resumed) for _ in range(600)]
    assert learner.to_data() == resumed.to_data()
    learner.frozen = True
    assert walk(learner) == 14


@pytest.mark.parametrize(
    "learner",
    [
        CaseLearner(2, rng=0),
        CaseLearner(2, rng=0, preset="paper"),
        NetworkLearner(2, rng=0, preset=NetworkPreset(recurrent=True, episodes=1)),
    ],
)
def test_without_bootstrapping_it_is_an_end_like_any_other(learner):
    twin = learner.copy()
    for step in range(300):
        learner.reward(learner.act([step % 5]), truncated=step % 3 == 0)
        twin.reward(twin.act([step % 5]), last=step % 3 == 0)
    assert state_of(learner) == state_of(twin)


def test_a_base_learner_can_tell_the_ends_apart():
    class Listening(Averaging):
        def update(self, situation, action, reward, last):
            self.heard = last, self.truncated

    learner, heard = Listening(2, rng=0), []
    for last, truncated in ((False, True), (False, False), (True, False), (True, True)):
        learner.reward(learner.act(), last=last, truncated=truncated)
        heard.append(learner.heard)
    assert heard == [(True, True), (False, False), (True, False), (True, False)]


@kernel
def pay(learners, amounts, lasts, truncations):
    for row in range(len(amounts)):
        reward(learners, row, amounts[row], lasts[row], truncations[row])


@pytest.mark.parametrize("count", [3, 120])
@pytest.mark.parametrize("make", FAR_SIGHTED)
def test_batches_and_compiled_loops_truncate_as_python_does(make, count):
    groups = [model_with(*map(make, range(count)))[1] for _ in range(3)]
    alone, batched, pooled = groups
    learners, rng = pool(agent.learner for agent in pooled), np.random.default_rng(0)
    for step in range(12):
        amounts, (lasts, truncations) = rng.random(count), rng.random((2, count)) < 0.3
        truncations |= step == 5
        for agent in (*alone, *batched, *pooled):
            agent.learner.act([step % 4])
        for row, agent in enumerate(alone):
            agent.learner.reward(amounts[row], last=lasts[row], truncated=truncations[row])
        reward_all(batched, amounts, last=lasts, truncated=True if step == 5 else truncations)
        pay(learners, amounts, lasts, truncations)
    one, other, third = ([state_of(agent.learner) for agent in group] for group in groups)
    assert one == other == third
