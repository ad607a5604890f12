import collections
import copy
import json
import pickle
import re
from pathlib import Path

import mesa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mesa_layered import BaseLearner, Hooks, OuterGA, ablate, check_learner, compare, train, tune
from mesa_layered._core import plain_data

QUIET = {"jobs": 1, "progress": False}
PAGE = Path(__file__).parents[2] / "docs" / "choosing.md"


@pytest.fixture(scope="module")
def source():
    return re.search(r"```python\n([^`]*class Linear[^`]*)```", PAGE.read_text("utf-8"))[1]


@pytest.fixture(scope="module")
def linear(source):
    exec(source, namespace := {"__name__": __name__})
    return namespace["Linear"]


class Counting(BaseLearner):
    """Its state is a dict, and a list that its constructor makes."""

    def __init__(self, n_actions, *, rng, owner=None):
        super().__init__(n_actions, rng=rng)
        self.owner, self.rewards = owner, []

    def reset(self):
        self.sums = collections.defaultdict(float)

    def select_action(self, situation):
        return max(range(self.n_actions), key=lambda a: self.sums.get((*situation, a), 0))

    def update(self, situation, action, reward, last):
        self.sums[*situation, action] += reward
        self.rewards.append(reward)


class Meadow(mesa.Model):
    def __init__(self, kind, rng=None):
        super().__init__(rng=rng)
        for agent in mesa.Agent.create_agents(self, 4):
            agent.learner = kind(2, rng=self.rng)
        self.hooks, self.meals = Hooks(self, OuterGA(mesa.Agent, every=20, mutation=0.1)), []

    def step(self):
        for agent, patches in zip(self.agents, self.rng.random((4, 2)), strict=True):
            agent.learner.frozen = False
            self.meals.append(patches[agent.learner.act(patches)])
            agent.learner.reward(self.meals[-1])
        self.hooks.step()

    def meal(self):
        return np.mean(self.meals)


def test_the_manuals_learner_is_short_and_keeps_every_promise(source, linear):
    assert len([line for line in source.splitlines() if line]) <= 20
    check_learner(lambda seed: linear(3, rng=seed))


def test_an_update_by_hand(linear):
    learner = linear(2, rng=0, features=["x"])
    action = learner.act([2])
    learner.reward(3)
    assert learner.weights[action].tolist() == pytest.approx([0.6, 0.3])
    assert learner.explain() == f"Action {action} in (x=2). It earned 3."


def test_it_runs_in_every_experiment(linear, tmp_path):
    options = {"settings": {"kind": linear}, "steps": 150}
    found = ablate(Meadow, seeds=8, metrics="meal", **options, **QUIET)
    assert "'outer only' beats 'no learning'" in found.verdict()
    assert found.runs.groupby("policy")["meal"].mean()["no learning"] == pytest.approx(
        0.5, abs=0.02
    )

    file = train(Meadow, out=tmp_path / "a.json", runs=2, progress=False, **options)
    tested = compare(Meadow, [file], seeds=2, metrics="meal", **options, **QUIET)
    assert tested.runs["meal"].min() > 0.62

    budget = {"generations": 3, "population": 4, "seeds": 1, "check_seeds": 1}
    trials = tune(Meadow, {"learner.epsilon": (0, 1)}, "meal", **budget, **options, **QUIET).trials
    assert trials["learner.epsilon"].corr(trials["meal"]) < -0.5


def test_the_state_is_all_attributes_but_models_agents_and_functions():
    learner = Counting(2, rng=0, owner=(owner := mesa.Model()))
    learner.act([1])
    learner.reward(-1)
    loaded = Counting(2, rng=1)
    loaded.load_data(json.loads(json.dumps(learner.to_data())))
    clones = learner.copy(), copy.copy(learner), learner.offspring()
    assert [clone.owner for clone in clones] == [owner] * 3
    for twin in (*clones, loaded, pickle.loads(pickle.dumps(loaded))):
        assert twin.act([1]) == 1
        twin.reward(5)
        assert (twin.sums, twin.rewards) == ({(1, 0): -1, (1, 1): 5}, [-1, 5])
    assert (learner.sums, learner.offspring(learned=False).size) == ({(1, 0): -1}, 0)
    learner.forget()
    assert (learner.sums, learner.rewards) == ({}, [])


def test_play_while_frozen_leaves_an_earlier_action_pending():
    learner = Counting(2, rng=0)
    learner.act([1])
    learner.frozen = True
    learner.act([2])
    learner.reward(9)
    learner.frozen = False
    learner.reward(4)
    assert (learner.sums, learner.tally.reward_sum) == ({(1, 0): 4}, 4)


def test_mistakes_in_a_learner_are_named():
    class Bare:
        def __init__(self, n_actions, rng):
            self.act, self.reward = (lambda situation: 0), (lambda amount: None)

    with pytest.raises(AssertionError, match=r"have frozen, tally, .*, load_data, .*BaseLearner"):
        check_learner(lambda seed: Bare(3, seed))
    with pytest.raises(
        TypeError, match="Bare is not a complete learner, as it lacks frozen, tally"
    ):
        Meadow(Bare).hooks.catch_up(20, None)
    with pytest.raises(TypeError, match="needs a method select_action"):
        type("Lazy", (BaseLearner,), {"reset": print})(2, rng=0)
    with pytest.raises(ValueError, match=r"Wild.select_action\(\) returns must be at most 1"):
        type("Wild", (Counting,), {"select_action": lambda *_: 2})(2, rng=0).act([0])
    (learner := Counting(2, rng=0)).act([0])
    learner.memory = range(3)
    with pytest.raises(TypeError, match=r"Counting cannot be saved\. It holds a range"):
        learner.to_data()


KEYS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=3)


@given(
    st.recursive(
        KEYS | st.sets(KEYS, max_size=3),
        lambda x: st.lists(x) | st.tuples(x, x) | st.dictionaries(st.tuples(KEYS) | KEYS, x),
        max_leaves=6,
    )
)
def test_plain_data_comes_back_as_it_was(value):
    assert (
        plain_data.decode(json.loads(json.dumps(plain_data.encode(value), allow_nan=False)))
        == value
    )
