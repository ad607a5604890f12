import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest

from mesa_layered import (
    CaseLearner,
    Hooks,
    InnerGA,
    NetworkLearner,
    OuterGA,
    RuleLearner,
    TableLearner,
    act_all,
    check_learner,
    load_policy,
    reward_all,
    save_policy,
)
from mesa_layered.compiled import act, kernel, pool, reward
from tests.helpers import VARIANTS, Averaging, Carrier, model_with, shown_to, state_of

KINDS = [RuleLearner, CaseLearner, TableLearner, NetworkLearner]
each_variant = pytest.mark.parametrize("make", VARIANTS.values(), ids=VARIANTS)


def play(learner, steps, best=1):
    actions = []
    for noise in np.random.default_rng(0).normal(0, 1, steps):
        actions.append(learner.act())
        learner.reward(noise + (10 if actions[-1] == best else 5))
    return actions


def favourite(learner):
    twin = learner.copy()
    twin.frozen = True
    return np.bincount([twin.act() for _ in range(30)]).argmax()


# With a discount of 0.9, cases in one endless situation can settle on a worse action.
@pytest.mark.parametrize("name", [name for name in VARIANTS if "far-sighted" not in name])
@pytest.mark.parametrize("best", range(3))
def test_a_bandit_is_learned(name, best):
    learner = VARIANTS[name](3, rng=best)
    play(learner, 3000, best)
    assert favourite(learner) == best


@each_variant
@pytest.mark.parametrize("features", [0, []])
def test_no_features_can_be_declared_beforehand(make, features):
    learner = make(3, rng=0, features=features)
    with pytest.raises(ValueError, match="acts with no situation"):
        learner.act(shown_to(learner, [1]))
    assert set(play(learner, 500)) == {0, 1, 2}
    assert learner.features == ()


@each_variant
def test_calls_with_and_without_a_situation_do_not_mix(make):
    bandit, seeing = make(3, rng=0), make(3, rng=0)
    bandit.act()
    seeing.act(situation := shown_to(seeing, [1]))
    before = state_of(bandit), state_of(seeing)
    with pytest.raises(ValueError, match=r"in every call of act\(\), or in none"):
        bandit.act(situation)
    with pytest.raises(TypeError, match=r"in every call of act\(\), or in none"):
        seeing.act()
    for one, other in ((bandit, seeing), (seeing, bandit)):
        with pytest.raises(ValueError, match="same numbers of actions and features"):
            one.inherit(other)
        with pytest.raises(ValueError, match=r"situations of length|teammates have"):
            one.load_data(other.to_data())
    assert (state_of(bandit), state_of(seeing)) == before


@each_variant
def test_a_bandit_is_saved_copied_and_inherited(make):
    learner, resumed, heir = (make(3, rng=seed) for seed in range(3))
    play(learner, 3000)
    resumed.load_data(json.loads(json.dumps(learner.to_data())), whole=True)
    with pytest.raises(ValueError, match="acts with no situation"):
        resumed.act(shown_to(resumed, [1]))
    heir.inherit(learner)
    twin = pickle.loads(pickle.dumps(learner))
    assert play(resumed, 200) == play(twin, 200) == play(learner, 200)
    assert favourite(learner.offspring()) == favourite(learner)
    assert heir.tally.births == 1


@each_variant
def test_no_feature_is_made_up(make):
    learner = make(3, rng=0)
    for _ in range(150):
        learner.reward(learner.act())
        assert not re.search(r"x0|\(\)|feature|situation|distance", str(learner.explain()))
    assert getattr(learner.explain(), "situation", ()) == learner.features == ()
    assert learner.size > 0


def test_the_cases_of_a_bandit_are_its_actions():
    learner, copyist = CaseLearner(3, rng=0), CaseLearner(3, rng=1)
    learner.seed(pd.DataFrame({"action": [0, 2], "fitness": [1.0, 4.0]}))
    assert learner.cases.to_dict("list") == {"action": [0, 2], "fitness": [1, 4], "uses": [1, 1]}
    copyist.seed(learner.cases)
    copyist.frozen = True
    copyist.act()
    assert str(copyist.explain()) == (
        "Action 2: the fittest case had action 2 (fitness 4 over 1 uses)."
    )


def test_a_team_takes_no_situation_if_one_member_takes_none():
    first = TableLearner(3, rng=0)
    second, third = first.teammate(rng=1), first.teammate(rng=2)
    play(first, 1000)
    second.act()
    assert favourite(second) == 1
    with pytest.raises(ValueError, match="teammates have 0 features"):
        third.act([1])


@pytest.mark.parametrize("kind", KINDS)
def test_bandits_evolve_and_go_into_a_policy_file(kind, tmp_path):
    (model, agents), (other, twins) = (
        model_with(*(kind(3, rng=seed) for seed in range(4))) for _ in range(2)
    )
    inner = [InnerGA(Carrier)] if kind is CaseLearner else []
    hooks = Hooks(model, *inner, OuterGA(Carrier, every=100, mutation=0.01))
    for _ in range(3050):
        reward_all(agents, act_all(agents))
        hooks.step()
    save_policy(model, tmp_path / "policy.json")
    load_policy(other, tmp_path / "policy.json")
    assert act_all(twins) == [favourite(agent.learner) for agent in agents] == [2] * 4


@pytest.mark.parametrize("features", [0, None])
@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_acts_with_no_situation(kind, features, monkeypatch):
    agents, twins = (
        model_with(*(kind(3, rng=seed, features=features) for seed in range(120)))[1]
        for _ in range(2)
    )
    for step in range(20):
        mask = [1, 0, 1] if step % 2 else None
        actions = [twin.learner.act(allowed=mask) for twin in twins]
        with monkeypatch.context() as patch:
            if step or features == 0:  # a batch calls no learner's own method
                patch.delattr(kind, "act")
            assert act_all(agents, allowed=mask) == actions
        for group in (agents, twins):
            reward_all(group, actions)
    assert [state_of(x.learner) for x in agents] == [state_of(x.learner) for x in twins]
    with pytest.raises(ValueError, match=r"Carrier 1, in row 0: .*no situation"):
        act_all(agents, np.zeros((120, 1)))


@kernel
def pull(learners, steps):
    for _ in range(steps):
        action = act(learners, 0)
        if action < 0:
            return False
        reward(learners, 0, float(action), False)
    return True


@pytest.mark.parametrize("kind", KINDS)
def test_a_compiled_loop_acts_with_no_situation(kind):
    learner, twin = (kind(3, rng=0, features=0) for _ in range(2))
    assert pull(learners := pool([learner]), 300)
    for _ in range(300):
        twin.reward(twin.act())
    assert act(learners, 0, np.ones(1)) == -1
    assert state_of(learner) == state_of(twin)
    assert not pull(pool([kind(3, rng=0, features=1)]), 1)


def test_a_base_learner_that_needs_a_situation_still_passes_the_check():
    class Binned(Averaging):
        def reset(self):
            self.means = np.zeros((3, self.n_actions))

        def select_action(self, situation):
            if not self.frozen and self.rng.random() < 0.2:
                return self.rng.integers(self.n_actions)
            return self.means[int(3 * situation[0])].argmax()

        def update(self, situation, action, reward, last):
            self.means[int(3 * situation[0]), action] = reward

    check_learner(lambda seed: Binned(3, rng=seed), steps=500)
    learner = Binned(3, rng=0)
    learner.frozen = True
    with pytest.raises(IndexError):
        learner.act()
