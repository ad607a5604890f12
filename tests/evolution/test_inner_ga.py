import math

import mesa
import pytest

from mesa_layered import Case, CaseLearner, Hooks, InnerGA
from mesa_layered.evolution.breeding import operators_at
from tests.helpers import Carrier, cases_of, learner_with, model_with


def breed(learner, step=1, **options):
    """Breed once and return the untried cases."""
    model, _ = model_with(learner)
    InnerGA(Carrier, **options).run(model, step, model.rng)
    return list(learner.cases.query("uses == 0").iloc[:, :3].itertuples(index=False, name=None))


def test_offspring_join_two_situations_and_take_either_action():
    seen = set()
    for seed in range(100):
        seen.update(breed(learner_with((0, 1, 0, 9), (2, 3, 1, 9), rng=seed), mutation=0))
    assert seen == {(0, 1, 0), (2, 3, 1), (0, 3, 0), (0, 3, 1), (2, 1, 0), (2, 1, 1)}


def test_a_tournament_of_two_picks_the_fitter_of_two_cases_three_times_in_four():
    children = [breed(learner_with((0, 0, 0, 9), (1, 1, 1, 8), rng=seed))[0] for seed in range(300)]
    assert sum(x == 0 for x, _, _ in children) / 300 == pytest.approx(0.75, abs=0.07)


def test_mutation_changes_only_the_action():
    children = {
        breed(learner_with((0, 0, 0, 9), (0, 0, 0, 9), rng=seed), mutation=1)[0]
        for seed in range(40)
    }
    assert children == {(0, 0, action) for action in range(4)}


def test_the_mutation_rate_halves_in_a_half_life():
    assert operators_at(60_000, *InnerGA(Carrier).constants).mutation_rate == 0.025


@pytest.mark.parametrize(("fitness", "size"), [(4.9, 2), (5, 3)])
def test_an_offspring_replaces_the_most_similar_case_only_if_that_is_less_fit(fitness, size):
    learner = learner_with((0, 0, 0, fitness), (9, 9, 0, 0))
    breed(learner, crossover=lambda mother, father, rng: Case([1, 0], 2), mutation=0)
    assert learner.size == size
    assert {(1, 0, 2, 5), (9, 9, 0, 0)} <= set(cases_of(learner))


def test_under_the_default_rules_an_offspring_proposes_its_action_to_the_nearest_situation():
    learner = learner_with((0, 0, 0, 1), (9, 9, 0, 1), preset="adaptive")
    for _ in range(2):
        untried = breed(learner, crossover=lambda *_: Case([1, 0], 2), mutation=0)
        assert untried == [(0, 0, 2)]
    assert [learner.act([0, 0]) for _ in range(5)] == [2] * 5


def test_every_operator_can_be_the_users():
    learner = learner_with((0, 0, 0, 1), (4, 8, 1, 2), (7, 7, 2, 0))
    breed(
        learner,
        selection=lambda cases, rng: cases.fitness.argmax(),
        crossover=lambda mother, father, rng: Case([mother.fitness, father.situation[1]], 1),
        mutation=lambda case, rng: case._replace(action=case.action + 2),
        replacement=lambda cases, offspring, rng: cases.fitness.argmin(),
    )
    assert cases_of(learner) == [(0, 0, 0, 1), (2, 8, 3, 5), (4, 8, 1, 2)]


@pytest.mark.parametrize(
    ("operator", "result", "words"),
    [
        ("selection", 2, "index from selection must be at most 1"),
        ("selection", -1, "at least 0"),
        ("crossover", ([0, 0], 1), "must return a Case"),
        ("crossover", Case([0], 1), "length 1"),
        ("mutation", Case([0, math.nan], 1), "finite"),
        ("mutation", Case([0, 0], 4), "action from mutation must be at most 3"),
        ("replacement", 7, "index from replacement"),
    ],
)
def test_a_bad_result_of_an_operator_is_refused(operator, result, words):
    learner = learner_with((0, 0, 0, 1), (1, 1, 1, 2))
    with pytest.raises((ValueError, TypeError), match=words):
        breed(learner, **{operator: lambda *_: result})
    assert cases_of(learner) == [(0, 0, 0, 1), (1, 1, 1, 2)]


def test_frozen_blank_and_one_case_learners_are_left_alone():
    frozen = learner_with((0, 0, 0, 1), (1, 1, 1, 2))
    frozen.frozen = True
    for learner in (frozen, CaseLearner(2, rng=0), learner_with((0, 0, 0, 1))):
        assert breed(learner) == []


def test_an_agent_without_a_learner_is_named():
    model = mesa.Model(rng=0)
    mesa.Agent(model)
    with pytest.raises(TypeError, match="Agent has no learner in its attribute 'brain'"):
        Hooks(model, InnerGA(mesa.Agent, every=1, learner="brain")).step()


@pytest.mark.parametrize(
    "options", [{"every": 0}, {"mutation": 2}, {"selection": 0}, {"crossover": 1}]
)
def test_bad_settings_are_refused(options):
    with pytest.raises((ValueError, TypeError), match=f"{next(iter(options))} must be"):
        InnerGA(Carrier, **options)


def test_a_snapshot_of_agents_is_refused():
    model, _ = model_with(None)
    with pytest.raises(TypeError, match="miss newborns"):
        InnerGA(model.agents.select())
