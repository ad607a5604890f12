import functools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mesa_layered import (
    AdaptivePreset,
    CaseLearner,
    Hooks,
    InnerGA,
    NetworkLearner,
    RuleLearner,
    TableLearner,
    TablePreset,
    act_all,
    check_learner,
    reward_all,
)
from mesa_layered.compiled import act, kernel, pool
from mesa_layered.learners import Reason
from tests.helpers import (
    VARIANTS,
    Averaging,
    Carrier,
    learner_with,
    model_with,
    shown_to,
    state_of,
)

KINDS = [RuleLearner, CaseLearner, TableLearner, NetworkLearner]
each_variant = pytest.mark.parametrize("make", VARIANTS.values(), ids=VARIANTS)


def random_masks(rng, count, n_actions, share=0.5):
    masks = rng.random((count, n_actions)) < share
    masks[range(count), rng.integers(n_actions, size=count)] = True
    return masks


@each_variant
@settings(max_examples=10)
@given(seed=st.integers(0, 2**32), n_actions=st.integers(1, 7), share=st.floats(0, 0.9))
def test_a_forbidden_action_is_never_taken(make, seed, n_actions, share):
    rng, learner = np.random.default_rng(seed), make(n_actions, rng=seed)
    model, (agent,) = model_with(learner)
    breeding = Hooks(model, InnerGA(Carrier, every=3, mutation=0.5))
    for step, mask in enumerate(random_masks(rng, 400, n_actions, share)):
        learner.frozen = step % 50 < 8
        action = learner.act(shown_to(learner, rng.integers(4, size=2).tolist()), allowed=mask)
        assert mask[action]
        learner.reward(10.0 * action, last=step % 7 == 0, truncated=step % 11 == 0)
        if isinstance(learner, CaseLearner):
            breeding.step()
        if step == 270:
            learner = agent.learner = learner.offspring()


@each_variant
def test_a_mask_that_allows_everything_changes_nothing(make):
    learner, twin = make(4, rng=0), make(4, rng=0)
    for step, values in enumerate(np.random.default_rng(0).integers(6, size=(1500, 2)).tolist()):
        learner.frozen = twin.frozen = step % 100 < 10
        action = learner.act(shown_to(learner, values), allowed=[1, 1, 1, 1])
        assert action == twin.act(shown_to(twin, values))
        for each in (learner, twin):
            each.reward(action == values[0], truncated=step % 9 == 0)
    assert state_of(learner) == state_of(twin)


@pytest.mark.parametrize("name", ["cases", "fuzzy cases", "tables", "network"])
def test_the_best_allowed_action_is_learned(name):
    learner, rng = VARIANTS[name](4, rng=0), np.random.default_rng(0)
    for mask in random_masks(rng, 4000, 4):
        learner.reward(learner.act([rng.random()], allowed=mask))
    learner.frozen = True
    masks = [1, 1, 1, 1], [1, 1, 1, 0], [1, 0, 0, 0]
    assert [learner.act([0.5], allowed=mask) for mask in masks] == [3, 2, 0]


@pytest.mark.parametrize(
    "form",
    [
        list,
        tuple,
        iter,
        pd.Series,
        lambda mask: list(np.array(mask, bool)),
        lambda mask: pd.Series(mask, dtype="boolean"),
        lambda mask: np.repeat(mask, 2)[::2],
        *(functools.partial(np.array, dtype=x) for x in (bool, "i1", "u8", "f4", object)),
    ],
)
def test_a_mask_can_take_many_forms(form):
    learner = CaseLearner(3, rng=0)
    assert learner.act([0], allowed=form([0, 1, 0])) == 1
    assert learner.explain().forbidden == (0, 2)


@pytest.mark.parametrize("kind", [*KINDS, Averaging])
@pytest.mark.parametrize(
    ("mask", "error", "words"),
    [
        ([1, 1], ValueError, "has length 2.*each of the 3 actions"),
        ([0, 2], ValueError, "holds 2.*numbers of the allowed actions"),
        (np.array([0, -1, 1]), ValueError, "holds -1"),
        ([1, 0.5, 0], ValueError, "holds 0.5"),
        ([1, np.nan, 0], ValueError, "holds nan"),
        ([False] * 3, ValueError, "allows no action"),
        (["1", "0", "1"], TypeError, "holds '1'"),
        ([1, pd.NA, 1], TypeError, "holds <NA>"),
        (np.ones((1, 3)), TypeError, r"holds \[1.0"),
        *((x, TypeError, "is not a sequence") for x in ("101", b"\1\0\1", {0, 1}, True, 3)),
    ],
)
def test_a_bad_mask_is_refused_and_changes_nothing(kind, mask, error, words):
    learner = kind(3, rng=0)
    for _ in range(2):  # before it knows its features, and after
        before = state_of(learner)
        with pytest.raises(error, match=words):
            learner.act([0, 0], allowed=mask)
        assert state_of(learner) == before
        learner.act([0, 0])


@pytest.mark.parametrize(("preset", "is_frozen"), [("paper", False), ("adaptive", True)])
def test_the_nearest_case_with_an_allowed_action_applies(preset, is_frozen):
    cases = (0, 0, 0, 9), (1, 0, 0, 8), (1, 0, 1, 2), (-1, 0, 2, 3), (2, 0, 1, 7)
    learner = learner_with(*cases, preset=preset)
    learner.frozen = is_frozen
    assert learner.act([0, 0], allowed=[0, 1, 1, 1]) == 2
    assert learner.act([0, 0], allowed=[0, 1, 0, 1]) == 1
    assert "the nearest allowed case, (x=1, y=0) -> 1 (fitness 2" in str(learner.explain())
    assert learner.act([0, 0], allowed=[0, 0, 0, 1]) == 3
    assert "no case had an allowed action. Forbidden actions: 0, 1, 2." in str(learner.explain())


def test_a_situation_with_only_forbidden_cases_gets_an_allowed_one():
    learner = learner_with((0, 0, 0, 9), (0, 0, 1, 5), preset="adaptive")
    assert (learner.act([0, 0], allowed=[0, 0, 1, 0]), learner.size) == (2, 3)
    assert learner.explain().reason is Reason.EXPLORED
    assert "-> 0 (fitness 9 over 1 uses, but forbidden)" in str(learner.explain())


@pytest.mark.parametrize("name", ["fuzzy cases", "tables", "network"])
def test_an_explanation_gives_no_value_for_a_forbidden_action(name):
    learner = VARIANTS[name](3, rng=0)
    for mask in (None, [1, 0, 1]):
        learner.reward(learner.act([0], allowed=mask))
    assert ", forbidden, " in str(learner.explain())
    learner.act([0])
    assert "orbidden" not in str(learner.explain())


@pytest.mark.parametrize(("mask", "value"), [([1, 1], 1 + 8 / 2), ([0, 1], 1 + 2 / 2)])
def test_bootstrapping_is_from_the_allowed_actions(mask, value):
    cases = CaseLearner(2, rng=0, features=1, preset=AdaptivePreset(discount=0.5, memory=1))
    cases.seed(pd.DataFrame({"x0": [0, 1, 1], "action": [0, 0, 1], "fitness": [0, 8, 2]}))
    table = TableLearner(2, rng=0, labels=True, preset=TablePreset(step=1, half_life=10**15))
    for only, amount in (([1, 0], 8), ([0, 1], 2)):
        table.act([1], allowed=only)
        table.reward(amount, last=True)
    for learner in (cases, table):
        learner.act([0], allowed=[1, 0])
        learner.reward(1)
        learner.act([1], allowed=mask)
        learner.frozen = True
        learner.act([0], allowed=[1, 0])
    assert cases.explain().nearest.fitness == value
    assert table.explain().values[0] == pytest.approx(value)


def test_a_base_learner_reads_the_mask_and_learns_of_the_action_taken():
    class Stubborn(Averaging):
        def select_action(self, situation):
            self.seen = [self.allowed.tolist()]
            return 0

        def update(self, situation, action, reward, last):
            self.seen += [self.allowed.tolist(), action]

    learner, resumed = Stubborn(3, rng=0), Stubborn(3, rng=1)
    assert learner.act([5], allowed=[0, 0, 1]) == 2
    assert learner.explain() == (
        "Action 2 in (x0=5), drawn at random in place of action 0. Forbidden actions: 0, 1."
    )
    resumed.load_data(learner.to_data(), whole=True)
    resumed.reward(1)
    assert resumed.seen == [[False, False, True], [False, False, True], 2]
    assert (resumed.act([5]), resumed.seen) == (0, [[True, True, True]])


@kernel
def act_under(learners, allowed):
    return act(learners, 0, (0.5, 0.5), allowed)


@pytest.mark.parametrize("kind", KINDS)
def test_a_compiled_loop_takes_masks_as_python_does(kind):
    learner, twin = (kind(3, rng=0, features=2) for _ in range(2))
    learners = pool([learner])
    for mask in ([1, 1], [1, 1, 1, 1], [0, 0, 0], [0, 1, 2], [1, np.nan, 1]):
        assert act_under(learners, np.array(mask, float)) == -1
    for mask in random_masks(np.random.default_rng(0), 50, 3):
        assert act_under(learners, 1.0 * mask) == twin.act([0.5, 0.5], allowed=mask)
    assert state_of(learner) == state_of(twin)


def test_a_compiled_loop_takes_a_tuple_by_keyword():
    @kernel
    def choose(learners, number):
        return act(learners, 0, allowed=(False, number > 0, number <= 0))

    learners = pool([NetworkLearner(3, rng=0, features=0)])
    assert [choose(learners, number) for number in (1, 0)] == [1, 2]


def forms_of(masks, agents):
    ids = [agent.unique_id for agent in agents]
    return [
        masks,
        masks.astype("i1").tolist(),
        map(tuple, masks),
        dict(zip(agents, masks, strict=True)),
        pd.DataFrame(masks, index=ids)[::-1],
        pd.Series(list(masks), index=ids)[::-1],
    ]


@pytest.mark.parametrize("count", [3, 120])
@pytest.mark.parametrize("kind", KINDS)
def test_act_all_takes_a_mask_for_each_or_one_for_all(kind, count, monkeypatch):
    agents, twins = (
        model_with(*(kind(3, rng=seed, features=2) for seed in range(count)))[1] for _ in range(2)
    )
    rng = np.random.default_rng(0)
    for form in range(9):
        table, masks = rng.random((count, 2)), random_masks(rng, count, 3)
        if form < 6:
            allowed = forms_of(masks, agents)[form]
        else:
            masks[:] = masks[0]
            allowed = [list, np.array, pd.Series][form - 6](masks[0])
        expected = [x.learner.act(table[row], allowed=masks[row]) for row, x in enumerate(twins)]
        with monkeypatch.context() as patch:
            if count > 100:  # a batch calls no learner's own method
                patch.delattr(kind, "act")
            assert act_all(agents, table, allowed=allowed) == expected
    assert [state_of(x.learner) for x in agents] == [state_of(x.learner) for x in twins]


def test_act_all_takes_masks_of_several_lengths_and_none():
    _, agents = model_with(*(CaseLearner(2 + n % 2, rng=n, features=1) for n in range(120)))
    masks = [None, [0, 0, 1]] + [[0, 1], [0, 0, 1]] * 59
    assert act_all(agents, np.zeros((120, 1)), allowed=masks)[1:] == [2] + [1, 2] * 59


@pytest.mark.parametrize(
    ("allowed", "words"),
    [
        ([[1, 1]] * 119 + [[0, 0]], "Carrier 120, in row 119: The mask allows no action"),
        ([[1, 1]] * 119, "119 masks for 120 agents"),
        ([1, 1, 1], "in row 0: .* has length 3"),
        ([0, 2], "holds 2"),
        ("11", "is not a sequence"),
        (["1", "1"], "holds '1'"),
    ],
)
def test_a_bad_mask_in_a_batch_is_refused_before_anyone_acts(allowed, words):
    _, agents = model_with(*(CaseLearner(2, rng=n, features=1) for n in range(120)))
    with pytest.raises((ValueError, TypeError), match=words):
        act_all(agents, np.zeros((120, 1)), allowed=allowed)
    assert not any(agent.learner.tally.decisions for agent in agents)


def test_a_learner_without_the_optional_arguments_is_not_given_them():
    class Plain(TableLearner):
        def act(self, situation):
            return super().act(situation)

        def reward(self, amount, *, last=False):
            super().reward(amount, last=last)

    check_learner(lambda seed: Plain(3, rng=seed))
    _, agents = model_with(Plain(2, rng=0), TableLearner(2, rng=0))
    reward_all(agents, act_all(agents, [[0], [0]]))
    reward_all(agents, act_all(agents, [[0], [0]], allowed=[None, [0, 1]]), truncated=[False, True])
    assert [agent.learner.tally.rewards for agent in agents] == [2, 2]
    with pytest.raises(TypeError, match=r"Carrier 1, in row 0: .*'allowed'"):
        act_all(agents, [[0], [0]], allowed=[0, 1])
