import copy
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest

from mesa_layered import (
    AdaptivePreset,
    CaseLearner,
    NetworkLearner,
    NetworkPreset,
    RuleLearner,
    TableLearner,
    check_learner,
)
from mesa_layered.compiled import pool

KINDS = {
    "rules": lambda seed: RuleLearner(3, rng=seed),
    "ordered rules": lambda seed: RuleLearner(3, rng=seed, ordered=True),
    "far-sighted rules": lambda seed: RuleLearner(3, rng=seed, discount=0.3),
    "cases": lambda seed: CaseLearner(3, rng=seed),
    "fuzzy cases": lambda seed: CaseLearner(3, rng=seed, preset="fuzzy"),
    "far-sighted cases": lambda seed: CaseLearner(3, rng=seed, preset=AdaptivePreset(discount=0.3)),
    "recurrent network": lambda seed: NetworkLearner(
        3, rng=seed, preset=NetworkPreset(recurrent=True)
    ),
    "tables": lambda seed: TableLearner(3, rng=seed),
    "network": lambda seed: NetworkLearner(3, rng=seed),
}


@pytest.fixture(params=KINDS)
def make(request):
    return KINDS[request.param]


def live(learner, steps, reward_scale=1.0, feature_scale=1.0):
    actions = []
    for x, y in np.random.default_rng(0).random((steps, 2)).tolist():
        actions.append(learner.act([x * feature_scale, y]))
        learner.reward(reward_scale * (actions[-1] == int(3 * x)))
    return actions


def test_each_learner_keeps_every_promise(make):
    # A recurrent network only just passes the easy task, even where nothing changes.
    check_learner(make, changing_world=make is not KINDS["recurrent network"])


def test_units_make_no_difference(make):
    assert live(make(0), 2000) == live(make(0), 2000, reward_scale=1024, feature_scale=1 / 64)


def test_a_learner_goes_on_alike_after_pickling_and_pooling(make):
    learner = make(0)
    other = learner.teammate(rng=1) if hasattr(learner, "teammate") else make(1)
    for each in (learner, other):
        live(each, 300)
    twin = pickle.loads(pickle.dumps(learner))
    pool([other, learner])
    assert live(learner, 300) == live(twin, 300)


def test_a_newborn_has_its_parents_knowledge_and_a_stream_of_its_own(make):
    parent = make(0)
    assert parent.offspring().size == 0
    live(parent, 2000)
    one, other = parent.offspring(), parent.offspring()
    assert one.size > 0 == parent.offspring(learned=False).size
    assert one.to_data()["stream"] != other.to_data()["stream"]


@pytest.mark.parametrize(
    ("method", "fault", "promise"),
    [
        ("act", lambda self, situation: CaseLearner.act(self, situation) + 1, "return actions"),
        ("copy", lambda self: self, "keep no trace"),
        ("forget", lambda self: None, "size 0 after forget"),
        ("mutate", lambda self, rate, rng: None, "changed by mutate"),
    ],
)
def test_the_check_names_a_broken_promise(method, fault, promise):
    broken = type("Broken", (CaseLearner,), {method: fault})
    with pytest.raises(AssertionError, match=promise):
        check_learner(lambda seed: broken(3, rng=seed), steps=500)


def ignoring_masks(self, situation, *, allowed=None):
    return TableLearner.act(self, situation)


def making_up_a_situation(self, situation=None):
    return TableLearner.act(self, [0, 0] if situation is None else situation)


def ignoring_truncation(self, amount, *, last=False, truncated=False):
    TableLearner.reward(self, amount, last=last)


def preferring_truncation(self, amount, *, last=False, truncated=False):
    TableLearner.reward(self, amount, last=last and not truncated, truncated=truncated)


@pytest.mark.parametrize(
    ("method", "fault", "promise"),
    [
        ("act", ignoring_masks, "never take a forbidden action"),
        ("act", making_up_a_situation, r"refuse act\(\) with no situation"),
        ("reward", ignoring_truncation, "end an episode that is truncated"),
        ("reward", preferring_truncation, "let last=True win"),
    ],
)
def test_the_check_holds_a_learner_to_the_arguments_that_it_names(method, fault, promise):
    broken = type("Broken", (TableLearner,), {method: fault})
    with pytest.raises(AssertionError, match=promise):
        check_learner(lambda seed: broken(3, rng=seed), steps=2000)


def test_the_check_names_a_change_that_a_learner_does_not_survive():
    class Rounding(CaseLearner):
        def act(self, situation):
            is_tiny = isinstance(situation, list) and 0 < situation[0] < 0.01
            return super().act([0, situation[1]] if is_tiny else situation)

    check_learner(lambda seed: Rounding(3, rng=seed))
    with pytest.raises(AssertionError, match="recover from a feature that starts at 0"):
        check_learner(lambda seed: Rounding(3, rng=seed), changing_world=True)


def test_a_learner_of_another_kind_or_shape_is_refused():
    data = {name: make(0).to_data() for name, make in KINDS.items()}
    with pytest.raises(ValueError, match="made for a table learner, not a case learner"):
        KINDS["cases"](0).load_data(data["tables"])
    with pytest.raises(ValueError, match="capacity"):
        TableLearner(3, rng=0, capacity=1024).load_data(data["tables"])
    with pytest.raises(TypeError, match="must be a NetworkLearner"):
        KINDS["network"](0).inherit(KINDS["tables"](0))


def test_play_while_frozen_leaves_an_earlier_decision_waiting_for_its_reward(make):
    learner, twin = make(0), make(0)
    for each in (learner, twin):
        live(each, 50)
        each.act([0.2, 0.4])
    learner.frozen = True
    live(learner, 5)
    learner.act([0.9, 0.9])
    learner.frozen = False
    for each in (learner, twin):
        each.reward(7)
    assert learner.tally == twin.tally
    assert live(learner, 300) == live(twin, 300)


def test_a_learner_in_read_only_memory_takes_a_copy(make, tmp_path):
    learner = make(0)
    live(learner, 50)
    joblib.dump(learner, tmp_path / "learner")
    assert live(joblib.load(tmp_path / "learner", mmap_mode="r"), 50) == live(learner, 50)


def test_a_shallow_copy_is_no_alias(make):
    learner = make(0)
    copy.copy(learner).frozen = True
    assert not learner.frozen


def test_a_pooled_learner_can_go_back_to_before_its_first_situation(make):
    learner = make(0)
    blank = learner.copy()
    live(learner, 50)
    pool([learner])
    learner.restore(blank)
    assert (learner.size, learner.tally.decisions) == (0, 0)
    assert set(live(learner, 50)) <= {0, 1, 2}


def test_a_table_is_no_situation(make):
    with pytest.raises(TypeError, match="must be a number"):
        make(0).act(pd.DataFrame([[5.0, 6.0]]))
