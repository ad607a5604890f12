import copy
import io
import itertools
import math
import pickle
import random

import numpy as np
import pandas as pd
import pytest

from mesa_layered import AdaptivePreset, CaseLearner
from mesa_layered.learners import Reason
from tests.helpers import cases_of, learner_with, state_of


def train(learner, steps=300, seed=0):
    actions = []
    for situation in np.random.default_rng(seed).normal(size=(steps, 2)):
        actions.append(learner.act(situation))
        learner.reward(actions[-1] == (situation[0] > 0))
    return actions


@pytest.mark.parametrize(
    "make",
    [list, tuple, np.array, np.float32, np.bool_, pd.Series, iter, lambda s: map(np.bool_, s)],
)
def test_any_ordered_collection_of_numbers_is_a_situation(make):
    learner = CaseLearner(2, rng=0)
    for _ in range(2):
        assert type(learner.act(make([1, 0]))) is int
        assert learner.explain().situation == (1, 0)


@pytest.mark.parametrize(
    ("situation", "error", "words"),
    [
        ([1], ValueError, "length 1, but .* length 2"),
        ([1, 2, 3], ValueError, "length 3, but .* length 2"),
        ([], ValueError, "length 0"),
        ([1, math.nan], ValueError, "Feature y .* finite, got nan"),
        (np.array([-math.inf, 1]), ValueError, "Feature x .* finite"),
        ([1, 10**400], ValueError, "at most"),
        ([1e101, 0], ValueError, "at most"),
        (["1", 2], TypeError, "must be a number, got '1'"),
        ([None, 2], TypeError, "must be a number"),
        (np.zeros((2, 2)), TypeError, "must be a number"),
        (3, TypeError, "sequence of numbers"),
        ("12", TypeError, "sequence of numbers"),
        ({0: 1, 1: 2}, TypeError, "sequence of numbers"),
        ({1, 2}, TypeError, "sequence of numbers"),
    ],
)
def test_a_bad_situation_is_refused_and_changes_nothing(situation, error, words):
    learner = learner_with((0, 0, 1, 1), preset="adaptive")
    learner.act([1, 1])
    before = state_of(learner)
    with pytest.raises(error, match=words):
        learner.act(situation)
    assert state_of(learner) == before


@pytest.mark.parametrize("situation", [[1, 2, math.nan], [], [0] * 1001])
def test_a_refused_first_situation_does_not_fix_the_length(situation):
    learner = CaseLearner(2, rng=0)
    with pytest.raises(ValueError, match="must be"):
        learner.act(situation)
    assert train(learner) == train(CaseLearner(2, rng=0))


@pytest.mark.parametrize(
    ("amount", "error"),
    [
        (math.nan, ValueError),
        (math.inf, ValueError),
        (10**400, ValueError),
        ("1", TypeError),
        (None, TypeError),
    ],
)
def test_a_bad_reward_is_refused_and_changes_nothing(amount, error):
    learner = learner_with((0, 0, 1, 1))
    learner.act([0, 0])
    before = state_of(learner)
    with pytest.raises(error, match="The reward must be"):
        learner.reward(amount)
    assert state_of(learner) == before


@pytest.mark.parametrize("features", [None, 2])
def test_each_reward_needs_an_action_of_its_own(features):
    learner = CaseLearner(2, rng=0, features=features)
    for _ in range(2):
        before = state_of(learner)
        with pytest.raises(ValueError, match=r"before act\(\)"):
            learner.reward(1)
        assert state_of(learner) == before
        learner.act([0, 0])
        learner.reward(1)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"n_actions": 0}, "n_actions must be at least 1, got 0"),
        ({"n_actions": 2.5}, "n_actions must be a whole number"),
        ({"cap": -5}, "cap must be at least 2, got -5"),
        ({"cap": 10**9}, "cap must be at most 100,000"),
        ({"preset": "papers"}, "Did you mean 'paper'"),
        ({"rng": random.Random(0)}, "model.rng"),
        ({"rng": None}, "model.rng"),
        ({"features": ["a", "a"]}, "must differ"),
        ({"features": ["action"]}, "must differ"),
        ({"features": "ab"}, "whole number"),
    ],
)
def test_bad_settings_are_refused(options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        CaseLearner(**{"n_actions": 2, "rng": 0} | options)


def test_one_seed_gives_one_life():
    assert train(CaseLearner(4, rng=1)) == train(CaseLearner(4, rng=np.random.default_rng(1)))
    assert train(CaseLearner(4, rng=1)) != train(CaseLearner(4, rng=2))


@pytest.mark.parametrize(
    "clone", [CaseLearner.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_clone_goes_on_as_the_original_would(clone):
    learner = CaseLearner(4, rng=0)
    train(learner)
    assert train(clone(learner), seed=1) == train(learner, seed=1)


@pytest.mark.parametrize("steps_before", [0, 100])
def test_a_frozen_spell_leaves_no_trace(steps_before):
    learner, twin = CaseLearner(4, rng=0), CaseLearner(4, rng=0)
    train(learner, steps_before), train(twin, steps_before)
    learner.frozen = True
    assert len(set(train(learner, seed=5))) > 1
    learner.frozen = False
    assert train(learner) == train(twin)


def test_a_frozen_learner_follows_its_nearest_case_however_far():
    learner = learner_with((0, 0, 3, 1))
    learner.frozen = True
    assert (learner.act([99, 99]), learner.size) == (3, 1)


def test_a_decision_is_explained_in_words():
    learner = learner_with((0, 0, 3, 10))
    with pytest.raises(ValueError, match="no decision"):
        learner.explain()
    learner.act([1, 0.5])
    learner.reward(2)
    assert str(learner.explain()) == (
        "Action 3 in (x=1, y=0.5): the nearest case, (x=0, y=0) -> 3 (fitness 10 over 1 uses), "
        "was at distance 1.5, within its threshold of 5. It earned 2."
    )
    learner.act([9, 0])
    assert "a new case" in str(learner.explain())
    assert learner.explain().reward is None


def test_exploring_is_told_from_matching():
    learner = CaseLearner(3, rng=0)
    reasons = []
    for _ in range(50):
        learner.reward(learner.act([0, 0]))
        decision = learner.explain()
        reasons.append(decision.reason)
        if decision.nearest:
            assert (decision.action == decision.nearest.action) == (
                decision.reason is Reason.MATCHED
            )
    assert set(reasons) == {Reason.NEW, Reason.EXPLORED, Reason.MATCHED}


@pytest.mark.parametrize("preset", ["paper", "adaptive"])
def test_cases_make_the_round_trip_through_a_table(preset):
    learner = CaseLearner(4, rng=0, features=["a", "b"], preset=preset)
    train(learner)
    learner.act([9, 9])  # an untried case
    fresh = CaseLearner(4, rng=1, preset=preset)
    fresh.seed(learner.cases)
    pd.testing.assert_frame_equal(fresh.cases, learner.cases)


def test_named_features_are_seeded_by_name():
    learner = CaseLearner(4, rng=0, features=["x", "y"])
    learner.seed(pd.DataFrame({"action": [3], "y": [2], "note": ["a"], "x": [1]}))
    assert learner.arrays().case(0)[:2] == ((1, 2), 3)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda t: t.drop(columns="action"), "no column 'action'"),
        (lambda t: t.drop(columns="y"), "no column 'y'"),
        (lambda t: t.assign(action=[0, 4]), "holds 4 in row 1.* from 0 to 3"),
        (lambda t: t.assign(action=[0.5, 1]), "holds 0.5 in row 0"),
        (lambda t: t.assign(x=[0, math.nan]), "'x' .* holds nan in row 1"),
        (lambda t: t.assign(x=["left", 0]), "holds 'left'"),
        (lambda t: t.assign(fitness=[math.inf, 0]), "'fitness' .* holds inf"),
        (lambda t: t.assign(uses=[-1, 0]), "'uses' .* holds -1"),
        (lambda t: pd.concat([t] * 5), "10 cases do not fit beside 1 under a cap of 10"),
        (lambda t: t.to_dict(), "must be a pandas DataFrame"),
    ],
)
def test_a_bad_table_is_refused_whole(change, words):
    learner = learner_with((5, 5, 0, 1), cap=10)
    before = state_of(learner)
    with pytest.raises((ValueError, TypeError), match=words):
        learner.seed(change(pd.DataFrame({"x": [0, 1], "y": [0, 1], "action": [0, 1]})))
    assert state_of(learner) == before


def test_a_table_that_went_through_a_spreadsheet_seeds_alike():
    original = learner_with((1, 2, 3, 4))
    saved = original.cases.rename(columns={"action": "Action ", "fitness": "FITNESS"}).to_csv()
    fresh = CaseLearner(4, rng=0)
    fresh.seed(pd.read_csv(io.StringIO(saved)))
    pd.testing.assert_frame_equal(fresh.cases, original.cases)


def test_a_series_is_read_by_the_names_of_the_features():
    learner = CaseLearner(2, rng=0, features=["x", "y"])
    learner.act(pd.Series({"y": 1, "x": 2}))
    assert learner.explain().situation == (2, 1)


def test_an_expert_is_followed_from_the_start():
    learner = CaseLearner(2, rng=0)
    learner.seed_from(lambda s: s[0] > s[1], itertools.product(range(4), repeat=2))
    assert [learner.act(s) for s in ([3, 0], [0, 3], [2.9, 1.1])] == [1, 0, 1]


def test_a_bad_expert_is_refused():
    learner = CaseLearner(2, rng=0)
    with pytest.raises(ValueError, match=r"expert's action in \(1.0, 2.0\) must be at most 1"):
        learner.seed_from(lambda s: 2, [[1, 2]])
    with pytest.raises(ValueError, match="more situations than the cap"):
        learner.seed_from(lambda s: 0, itertools.repeat([1, 2]))
    assert learner.size == 0


def test_a_child_inherits_what_was_learned_or_only_what_was_inborn():
    parent = learner_with((0, 0, 1, 2), preset="adaptive")
    train(parent)
    assert cases_of(parent.offspring()) == cases_of(parent)
    assert cases_of(parent.offspring(learned=False)) == [(0, 0, 1, 2)]
    grandchild = parent.offspring().offspring(learned=False)
    assert cases_of(grandchild) == cases_of(parent)


def test_two_parents_pool_their_evidence():
    mother = learner_with((0, 0, 1, 2), (1, 0, 1, 7), preset="adaptive")
    father = learner_with((0, 0, 1, 4), (2, 0, 3, 8), preset="adaptive")
    assert cases_of(mother.offspring(father)) == [(0, 0, 1, 3), (1, 0, 1, 7), (2, 0, 3, 8)]


def test_siblings_live_their_own_lives():
    parent = CaseLearner(4, rng=0)
    assert train(parent.offspring()) != train(parent.offspring())
    assert parent.size == 0


@pytest.mark.parametrize(
    "other",
    [
        CaseLearner(3, rng=0),
        CaseLearner(4, rng=0, features=3),
        CaseLearner(4, rng=0, features=["y", "x"]),
        "sheep",
    ],
)
def test_unlike_parents_are_refused(other):
    learner = learner_with((0, 0, 1, 2))
    before = state_of(learner)
    for call in (learner.inherit, learner.offspring):
        with pytest.raises((ValueError, TypeError), match=r"(?i)parent"):
            call(other)
    assert state_of(learner) == before


def test_a_reward_that_arrives_after_rebirth_goes_to_no_case():
    learner = learner_with((0, 0, 1, 2), preset="adaptive")
    learner.act([0, 0])
    learner.inherit(learner_with((0, 0, 2, 5), preset="adaptive"))
    learner.reward(99)
    assert cases_of(learner) == [(0, 0, 2, 5)]


def test_old_rewards_fade_beyond_the_memory():
    learner = CaseLearner(1, rng=0, preset=AdaptivePreset(memory=2))
    for amount in (0, 0, 8):
        learner.act([0, 0])
        learner.reward(amount)
    assert learner.cases["fitness"].item() == 4


def test_with_a_discount_a_case_also_earns_a_share_of_what_it_leads_to():
    learner = CaseLearner(1, rng=0, preset=AdaptivePreset(discount=0.5, memory=1))
    for _ in range(3):
        learner.act([0])
        learner.reward(1)
        learner.act([9])
        learner.reward(8, last=True)
    assert learner.cases["fitness"].tolist() == [1 + 0.5 * 8, 8]
    assert learner.tally.reward_sum == 3 * (1 + 8)


def test_a_case_that_waits_for_what_it_leads_to_survives_saving():
    learner, resumed = (CaseLearner(1, rng=0, preset=AdaptivePreset(discount=1)) for _ in "ab")
    learner.act([0])
    learner.reward(3)
    resumed.load_data(learner.to_data(), whole=True)
    resumed.act([0])
    assert resumed.cases["fitness"].tolist() == [3]


def test_headings_match_features_whatever_their_case_and_spaces():
    learner = CaseLearner(2, rng=0, features=["wind speed", "Warmth"])
    learner.seed(pd.DataFrame({"\ufeffwarmth ": [20], " Wind  Speed": [1], "ACTION": [1]}))
    assert learner.cases.iloc[0, :3].to_dict() == {"wind speed": 1, "Warmth": 20, "action": 1}
