import gc
import weakref

import mesa
import pytest

from mesa_layered import CaseLearner, Hooks, InnerGA, OuterGA
from tests.helpers import Carrier, learner_with, model_with


def run(hooks, steps):
    for _ in range(steps):
        hooks.step()


def test_hooks_run_in_order_at_their_periods():
    calls = []
    hooks = Hooks(mesa.Model(rng=0))
    hooks.add(lambda model: calls.append(f"a{hooks.steps}"), every=3)
    run(hooks, 4)
    hooks.add(lambda model: calls.append(f"b{hooks.steps}"))
    run(hooks, 2)
    assert calls == ["a3", "b5", "a6", "b6"]


@pytest.mark.parametrize("by_class", [True, False])
def test_newborns_and_subclasses_are_found(by_class):
    class Lamb(Carrier):
        pass

    model, _ = model_with()
    hooks = Hooks(model, InnerGA(Carrier if by_class else lambda: model.agents, every=2))
    run(hooks, 2)
    lamb = Lamb(model, learner_with((0, 0, 0, 9), (1, 1, 1, 9)))
    run(hooks, 4)
    assert lamb.learner.tally.bred == 2


def test_records_hold_the_figures_of_each_generation_alone():
    model, agents = model_with(*[learner_with((0, 0, 0, 20), (1, 1, 0, 20)) for _ in range(2)])
    hooks = Hooks(model, OuterGA(Carrier, every=2, fitness="energy", grace=0))
    for situation, amount in (([0, 0], 30), ([50, 0], None), ([0, 0], 40), ([0, 0], 60)):
        agents[1].learner.act(situation)
        if amount:
            agents[1].learner.reward(amount)
        hooks.step()
    first, second = hooks.records.to_dict("records")
    expected = {
        "generation": 1,
        "step": 2,
        "population": "Carrier",
        "agents": 2,
        "decisions": 2,
        "rewarded_share": 0.5,
        "mean_reward": 30,
        "new_case_share": 0.5,
        "births": 1,
        "fitness_min": 0,
        "fitness_mean": 0.5,
        "fitness_max": 1,
        "replaced": (1,),
    }
    assert {name: first[name] for name in expected} == expected
    assert first["cases_inherited"] in (4, 5)  # the untried case has one chance in four
    assert sorted(first["parents"][0]) == [1, 2]
    assert (second["mean_reward"], second["new_case_share"], second["births"]) == (50, 0, 1)


def test_records_show_why_the_papers_constants_fail_on_large_features():
    shares = {}
    for preset in ("paper", "adaptive"):
        model, (agent,) = model_with(CaseLearner(2, rng=0, preset=preset))
        hooks = Hooks(model, InnerGA(Carrier), record_every=500)
        for situation in model.rng.normal(0, 1000, (1000, 2)):
            agent.learner.reward(agent.learner.act(situation))
            hooks.step()
        shares[preset] = hooks.records["new_case_share"].iloc[-1]
    assert shares["paper"] > 0.95
    assert shares["adaptive"] < 0.3


def test_an_extinct_population_is_recorded_and_its_learners_are_freed():
    model, agents = model_with(learner_with((0, 0, 0, 1)))
    hooks = Hooks(model, InnerGA(Carrier), OuterGA(Carrier, every=1, fitness="energy"))
    hooks.step()
    learner = weakref.ref(agents[0].learner)
    agents.pop().remove()
    hooks.step()
    gc.collect()
    assert hooks.records["agents"].tolist() == [1, 0]
    assert learner() is None


def test_the_work_of_agents_that_died_is_counted():
    model, (elder,) = model_with(learner_with((0, 0, 0, 1)))
    hooks = Hooks(model, InnerGA(Carrier), record_every=3)

    def earn(agent, amount):
        agent.learner.act([0, 0])
        agent.learner.reward(amount)

    earn(elder, -10)
    lamb = Carrier(model, elder.learner.offspring())
    elder.remove()
    hooks.step()
    earn(lamb, -8)
    lamb.remove()
    earn(Carrier(model, learner_with((0, 0, 0, 1))), 3)
    run(hooks, 5)
    assert hooks.records[["decisions", "births", "agents"]].to_numpy().tolist() == [
        [3, 1, 1],
        [0, 0, 1],
    ]
    assert hooks.records["mean_reward"][0] == -5


@pytest.mark.parametrize(
    "crossover",
    [
        None,
        lambda child, parents, rng: child.inherit(*parents),
        lambda child, parents, rng: child.seed(parents[0].cases),
    ],
)
def test_a_birth_counts_once_whatever_the_crossover(crossover):
    cases = (0, 0, 0, 1), (1, 1, 0, 1)
    model, _ = model_with(*[learner_with(*cases, preset="adaptive") for _ in range(3)])
    hooks = Hooks(model, OuterGA(Carrier, every=1, fitness="energy", grace=0, crossover=crossover))
    run(hooks, 2)
    assert hooks.records[["births", "cases_inherited"]].to_numpy().tolist() == [[1, 2], [1, 2]]


def test_mistakes_in_setting_up_are_named():
    with pytest.raises(TypeError, match="must be the model"):
        Hooks(InnerGA(Carrier))
    with pytest.raises(TypeError, match="takes no arguments"):
        InnerGA(lambda model: model.agents)
    with pytest.raises(TypeError, match="A hook must be"):
        Hooks(mesa.Model(rng=0), InnerGA)
    with pytest.raises(TypeError, match="to the InnerGA itself"):
        Hooks(mesa.Model(rng=0)).add(InnerGA(Carrier), every=2)
