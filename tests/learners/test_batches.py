import copy
import pickle

import numpy as np
import pandas as pd
import pytest

from mesa_layered import (
    AdaptivePreset,
    CaseLearner,
    Hooks,
    InnerGA,
    NetworkLearner,
    RuleLearner,
    TableLearner,
    act_all,
    reward_all,
)
from mesa_layered.compiled import pool
from tests.helpers import Carrier, model_with, state_of

COUNT = 120
SITUATIONS = np.random.default_rng(0).random((30, COUNT, 2))


def crowd(kind=CaseLearner, features=("x", "y")):
    return model_with(*(kind(2, rng=seed, features=features) for seed in range(COUNT)))


def knowledge(agents):
    return [agent.learner.to_data() for agent in agents]


@pytest.mark.parametrize("features", [("x", "y"), None])
@pytest.mark.parametrize("kind", [RuleLearner, CaseLearner, TableLearner, NetworkLearner])
def test_one_call_does_what_a_call_for_each_does(kind, features):
    (model, _), (_, twins) = crowd(kind, features), crowd(kind, features)
    for step, table in enumerate(SITUATIONS):
        given = [table, table.tolist(), map(tuple, table)][step % 3]
        actions = act_all(model.agents, given)
        assert actions == [x.learner.act(row) for x, row in zip(twins, table, strict=True)]
        amounts = table[range(COUNT), actions]
        reward_all(model.agents, amounts, last=step % 2)
        for twin, amount in zip(twins, amounts, strict=True):
            twin.learner.reward(amount, last=step % 2)
    assert knowledge(model.agents) == knowledge(twins)


def test_a_large_inner_ga_breeds_as_several_small_ones_do():
    (model, agents), (other, twins) = crowd(), crowd()
    halves = InnerGA(lambda: twins[:60], every=1), InnerGA(lambda: twins[60:], every=1)
    for group, hooks in (
        (agents, Hooks(model, InnerGA(Carrier, every=1))),
        (twins, Hooks(other, *halves)),
    ):
        for table in SITUATIONS:
            reward_all(group, act_all(group, table))
            hooks.step()
    assert knowledge(agents) == knowledge(twins)
    assert agents[0].learner.tally.bred > 20


@pytest.mark.parametrize(
    "moved",
    [
        CaseLearner.copy,
        CaseLearner.offspring,
        copy.deepcopy,
        lambda x: pickle.loads(pickle.dumps(x)),
    ],
)
def test_learners_are_found_after_their_memory_has_moved(moved):
    _, agents = crowd()
    originals = [agent.learner for agent in agents]
    for agent in agents:
        agent.learner = moved(agent.learner)
    pool(agent.learner for agent in agents[::2])
    act_all(agents, SITUATIONS[0])
    reward_all(agents, 3)
    assert {agent.learner.tally.reward_sum for agent in agents} == {3}
    assert {learner.tally.decisions for learner in originals} == {0}


def test_a_table_is_read_by_its_headings_and_an_override_is_followed():
    class Stubborn(CaseLearner):
        def act(self, situation):
            return 7

    _, agents = crowd()
    act_all(agents, pd.DataFrame(SITUATIONS[0], columns=["y", "x"]))
    assert agents[5].learner.explain().situation == tuple(SITUATIONS[0, 5, ::-1])
    assert act_all(crowd(Stubborn)[1], SITUATIONS[0]) == [7] * COUNT


@pytest.mark.parametrize(
    ("last_rows", "words"),
    [
        ([], "119 situations for 120 agents"),
        ([[1]], "has length 1"),
        ([[1, np.nan]], "y of the situation must be finite"),
        ([[1, "2"]], "must be a number"),
        ([3], "a sequence of numbers"),
    ],
)
def test_a_bad_situation_is_named_and_changes_nothing(last_rows, words):
    _, agents = crowd()
    before = state_of(agents[0].learner)
    with pytest.raises((ValueError, TypeError), match=words):
        act_all(agents, SITUATIONS[0, :-1].tolist() + last_rows)
    assert state_of(agents[0].learner) == before


def test_a_bad_reward_is_named():
    _, agents = crowd()
    with pytest.raises(ValueError, match="before act"):
        reward_all(agents, 1)
    act_all(agents, SITUATIONS[0])
    for amount, words in (("1", "must be a number"), (np.inf, "must be finite")):
        with pytest.raises((ValueError, TypeError), match=words):
            reward_all(agents, amount)
    assert agents[0].learner.tally.rewards == 0


@pytest.mark.parametrize("count", [5, COUNT])
def test_a_generator_may_reuse_its_buffer_and_move_learners(count):
    agents, buffer = crowd()[1][:count], [0.0, 0.0]

    def situations():
        pool(agent.learner for agent in agents)
        for buffer[0] in range(count):
            yield buffer

    act_all(agents, situations())
    assert [agent.learner.explain().situation[0] for agent in agents] == [*range(count)]


@pytest.mark.parametrize("count", [5, COUNT])
def test_each_agent_has_its_own_last_and_a_newborn_is_named(count):
    preset = AdaptivePreset(discount=0.5)
    model, agents = model_with(
        *(CaseLearner(1, rng=0, features=2, preset=preset) for _ in range(count))
    )
    act_all(agents, SITUATIONS[0, :count])
    reward_all(agents, 4, last=np.arange(count) == 1)
    assert [agent.learner.cases["uses"].item() for agent in agents[:3]] == [0, 1, 0]
    act_all(agents, SITUATIONS[0, :count])
    newborn = Carrier(model, agents[0].learner.offspring())
    with pytest.raises(ValueError, match=f"Carrier {newborn.unique_id}, in row {count}.*newborn"):
        reward_all(model.agents, 1)


@pytest.mark.parametrize("count", [5, COUNT])
@pytest.mark.parametrize("form", ["by id", "by agent", "pandas"])
def test_values_by_id_or_by_agent_reach_their_own_agents(count, form):
    agents = crowd()[1][:count]

    def keyed(value_of):
        values = {x if form == "by agent" else x.unique_id: value_of(x) for x in agents[::-1]}
        if form != "pandas":
            return values
        is_table = isinstance(value_of(agents[0]), list)
        return pd.DataFrame.from_dict(values, "index") if is_table else pd.Series(values)

    act_all(agents, keyed(lambda agent: [agent.energy, 0]))
    reward_all(agents, keyed(lambda agent: -agent.energy), last=keyed(lambda agent: False))
    decisions = [agent.learner.explain() for agent in agents]
    assert [(x.situation[0], x.reward) for x in decisions] == [(n, -n) for n in range(count)]


def test_a_dict_with_other_keys_and_a_set_are_refused():
    agents = crowd()[1][:2]
    act_all(agents, SITUATIONS[0, :2])
    with pytest.raises(ValueError, match="nothing for Carrier 1"):
        reward_all(agents, {"agent_0": 1, "agent_1": 2})
    with pytest.raises(ValueError, match="nothing for Carrier 2"):
        reward_all(agents, pd.Series({7: 1, 1: 2}))
    with pytest.raises(TypeError, match="a set has none"):
        reward_all(agents, {1, 2})


@pytest.mark.parametrize("count", [4, COUNT])
@pytest.mark.parametrize("as_series", [False, True])
def test_each_learner_reads_a_table_by_its_own_names(count, as_series):
    orders = [["wind", "air warmth"], ["air warmth", "wind"]] * (count // 2)
    _, agents = model_with(*(CaseLearner(2, rng=0, features=names) for names in orders))
    table = pd.DataFrame({"name": "Ann", " Air_Warmth": [20.0] * count, "WIND": 1.0})
    act_all(agents, (row for _, row in table.iterrows()) if as_series else table)
    assert [x.learner.explain().situation for x in agents] == [(1, 20), (20, 1)] * (count // 2)
    with pytest.raises(ValueError, match="must name each of the features"):
        agents[0].learner.act(pd.Series({"warmth": 20, "wind": 1}))


def test_learners_with_other_numbers_of_features_act_in_one_call():
    _, agents = model_with(*(CaseLearner(2, rng=0, features=1 + n % 2) for n in range(COUNT)))
    act_all(agents, [[7] * (1 + n % 2) for n in range(COUNT)])
    assert [agent.learner.explain().situation for agent in agents[:2]] == [(7,), (7, 7)]
