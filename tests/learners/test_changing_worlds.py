"""Drift, outliers and other agents: what `check_learner(changing_world=True)` does not cover."""

import numpy as np
import pytest

from mesa_layered import (
    AdaptivePreset,
    CaseLearner,
    NetworkLearner,
    NetworkPreset,
    RuleLearner,
    TableLearner,
)
from mesa_layered.learners import Reason

KINDS = {
    "cases": CaseLearner,
    "fuzzy cases": lambda n_actions, rng: CaseLearner(n_actions, rng=rng, preset="fuzzy"),
    "rules": RuleLearner,
    "tables": TableLearner,
}


def share_of_action_1(learner, pay, steps, situation=lambda step, rng: [0]):
    rng, actions = np.random.default_rng(1), []
    for step in range(steps):
        actions.append(learner.act(situation(step, rng)))
        learner.reward(pay(step, actions[-1], rng) + rng.normal(0, 0.1))
    return np.mean(actions[-steps // 4 :])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "pay",
    [
        pytest.param(
            lambda t, a, rng: 0 if a else -500 if rng.random() < 0.01 else 1, id="rare loss"
        ),
        pytest.param(lambda t, a, rng: -1e4 if t == 500 else a, id="one wild loss"),
        pytest.param(lambda t, a, rng: 1e4 if t in (500, 501) and not a else a, id="wild gain"),
        pytest.param(lambda t, a, rng: 2 * (t > 3000) if a else 1, id="a rival overtakes"),
        pytest.param(lambda t, a, rng: a - t / 100, id="a steady fall"),
    ],
)
def test_the_action_with_the_best_mean_is_taken(kind, pay):
    assert np.mean([share_of_action_1(KINDS[kind](2, rng=n), pay, 12_000) for n in range(3)]) > 0.85


def test_a_first_wild_reward_is_clipped_and_its_like_then_counts_in_full():
    learner = CaseLearner(1, rng=0, preset=AdaptivePreset(memory=10**6))

    def total_after(rewards):
        for amount in rewards:
            learner.act([0])
            learner.reward(amount)
        return (learner.cases["fitness"] * learner.cases["uses"]).item()

    assert total_after([1, -1] * 50) == pytest.approx(0)
    clipped = total_after([-1000, *[1, -1] * 20])
    assert -12 < clipped < -1
    assert total_after([-1000]) == pytest.approx(clipped - 1000)
    assert learner.tally.reward_sum == -2000


@pytest.mark.parametrize("make", [*KINDS.values(), NetworkLearner])
@pytest.mark.parametrize(
    "seen",
    [
        pytest.param(lambda t, x: -1e30 if t == 0 else x, id="wild at first"),
        pytest.param(lambda t, x: 9999 if t % 100 == 50 else x, id="often missing"),
        pytest.param(lambda t, x: x if t < 1000 else x / 1000, id="shrinks"),
    ],
)
def test_a_feature_is_still_used_whatever_happened_to_it(make, seen):
    learner, right = make(2, rng=0), []
    for step, (x, y) in enumerate(np.random.default_rng(0).random((6000, 2)).tolist()):
        right.append(learner.act([seen(step, x), y]) == (x > 0.5))
        learner.reward(right[-1])
    assert np.mean(right[-1000:]) > 0.8


def test_a_network_acts_as_before_when_its_inputs_calm_down():
    learner, rng = (
        NetworkLearner(2, rng=0, preset=NetworkPreset(trial=10**9)),
        np.random.default_rng(0),
    )

    def values_after(situations):
        for situation in situations:
            learner.act(situation)
        learner.act([0.3])
        return learner.explain().values, learner.to_data()["units"]["squares"][0][0]

    values, squares = values_after(rng.normal(size=(500, 1)))
    later, later_squares = values_after(rng.normal(0.2, 0.01, (3000, 1)))
    assert later_squares < squares / 1000
    assert later == pytest.approx(values)


@pytest.mark.parametrize("preset", ["adaptive", "fuzzy"])
def test_a_hundred_case_learners_do_not_move_as_a_herd_in_el_farol(preset):
    patrons, past = [CaseLearner(2, rng=seed, preset=preset) for seed in range(500, 600)], [30, 70]
    for _ in range(1000):
        going = [patron.act(past[-2:]) for patron in patrons]
        past.append(sum(going))
        for patron, goes in zip(patrons, going, strict=True):
            patron.reward(goes if past[-1] <= 60 else -goes)
    assert np.mean(past[-200:]) == pytest.approx(60, abs=5)
    assert np.std(past[-200:]) < 11


@pytest.mark.parametrize(("n_actions", "n_states", "cap"), [(3000, 1, 500), (60, 5, 100)])
def test_cases_settle_when_their_actions_do_not_fit_under_the_cap(n_actions, n_states, cap):
    def late_miss(seed):
        learner, misses = CaseLearner(n_actions, rng=seed, cap=cap), []
        for step in range(12_000):
            state = step % n_states
            misses.append(abs(learner.act([state]) / n_actions - 0.2 - state / 10))
            learner.reward(-misses[-1])
        return np.mean(misses[-2000:])

    assert np.mean([*map(late_miss, range(5))]) < 0.08  # random actions miss by about 0.3


@pytest.mark.parametrize(("exploration", "share"), [(0.4, 0.005), (0, 0)])
def test_one_action_in_two_hundred_is_random_unless_nothing_is_explored(exploration, share):
    learner, reasons = CaseLearner(2, rng=0, preset=AdaptivePreset(exploration=exploration)), []
    for _ in range(5000):
        learner.reward(learner.act([0]))
        reasons.append(learner.explain().reason)
    assert reasons.count(Reason.RANDOM) / 5000 == pytest.approx(share, rel=0.4)


@pytest.mark.parametrize("kind", KINDS)
def test_what_was_learned_outlasts_a_season_in_which_nothing_pays(kind):
    learner, right = KINDS[kind](3, rng=0), []
    for step, state in enumerate(np.random.default_rng(0).integers(6, size=10_000).tolist()):
        is_right, is_season = learner.act([state]) == state % 3, step % 400 < 100
        learner.reward(is_right and is_season)
        right += [is_right] * is_season
    assert np.mean(right[-1000:]) > 0.8


def test_a_child_knows_how_large_its_parents_losses_were():
    parent = CaseLearner(1, rng=0)
    for amount in [1, -1] * 20 + [-1000] + [1, -1] * 20:
        parent.act([0])
        parent.reward(amount)
    child = parent.offspring()
    for amount in [1, -1] * 20 + [-1000]:
        child.act([0])
        child.reward(amount)
    assert child.cases["fitness"].item() == pytest.approx(-10, abs=0.5)  # a hundredth of the loss
