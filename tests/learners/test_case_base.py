"""The linked and hinted storage against a plain search of the same cases."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mesa_layered import CaseLearner, InnerGA
from mesa_layered.learners import Reason
from tests.helpers import learner_with, model_with

coordinates = st.integers(-4, 4) | st.sampled_from([-0.0, 0.5, 1e-170, 1e100])
turns = st.tuples(st.tuples(coordinates, coordinates), st.integers(-30, 30), st.integers(0, 3))


@given(st.lists(turns, min_size=30, max_size=80), st.integers(2, 30))
def test_retrieval_agrees_with_a_plain_search_through_breeding_and_culls(life, cap):
    learner = CaseLearner(3, rng=0, features=2, cap=cap, preset="paper")
    model, (agent,) = model_with(learner)
    for situation, amount, offspring in life:
        learner.act(situation)
        for _ in range(offspring):
            InnerGA(type(agent)).run(model, 1, model.rng)
        learner.reward(amount)
        assert learner.size <= cap

        learner.frozen = True
        learner.act(situation[::-1])
        learner.frozen = False
        cases = learner.arrays()
        distances = np.abs(cases.situations - situation[::-1]).sum(axis=1)
        assert learner.explain().distance == distances.min()
        assert (
            learner.explain().nearest.fitness == cases.fitness[distances == distances.min()].max()
        )


@given(st.lists(turns, min_size=30, max_size=80), st.integers(2, 30), st.booleans())
def test_a_reward_reaches_the_case_that_fired_whatever_the_ga_did_meanwhile(life, cap, paper):
    learner = CaseLearner(3, rng=0, features=2, cap=cap, preset="paper" if paper else "adaptive")
    model, (agent,) = model_with(learner)
    for situation, amount, offspring in life:
        action = learner.act(situation)
        decision = learner.explain()
        fired = situation if decision.reason is Reason.NEW else decision.nearest.situation
        for _ in range(offspring):
            InnerGA(type(agent)).run(model, 1, model.rng)
        before = learner.arrays()
        learner.reward(amount)
        after = learner.arrays()
        (changed,) = np.flatnonzero(after.uses - before.uses)
        assert after.case(changed)[:2] == (fired, action)
        assert learner.size <= cap
        if not paper:
            assert not learner.cases.duplicated(["x0", "x1", "action"]).any()


@given(st.lists(st.integers(0, 5), min_size=2, max_size=40))
def test_a_cull_keeps_the_fittest_half_even_among_ties(fitness):
    learner = learner_with(*[(x, 0, 0, f) for x, f in enumerate(fitness)], cap=len(fitness))
    learner.act([0, 0])
    survivors = learner.cases.query("uses > 0")["fitness"]
    assert sorted(survivors) == sorted(fitness)[-(len(fitness) // 2) :]
