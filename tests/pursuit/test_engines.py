"""One seed gives one result on either loop, and nothing of the user's is ignored."""

import copy
import dataclasses
from unittest import mock

import pytest

from mesa_layered import Case, CaseLearner, Hooks, SimultaneousActivation
from mesa_layered.pursuit import (
    PAPER_INNER_GA,
    PAPER_OUTER_GA,
    POLICIES,
    PredatorAgent,
    PreyAgent,
    PursuitModel,
)


class Faithful(PredatorAgent):
    def sense(self):
        return super().sense()

    def decide(self):
        return super().decide()

    def advance(self):
        super().advance()


class FaithfulPrey(PreyAgent):
    def decide(self):
        return super().decide()


def make(**settings):
    return PursuitModel(**{"generations": 2, "test_runs": 2, "rng": 7} | settings)


def outcome(model):
    model.run_model()
    return (
        repr(model.metrics),
        model.history.to_csv(),
        model.hooks.records.to_csv(),
        [(agent.pos, agent.energy, agent.age) for agent in model.predators],
        [
            agent.learner.to_data() | {"features": None}
            for agent in model.predators
            if agent.learner
        ],
    )


@pytest.mark.parametrize(
    "settings",
    [
        *({"policy": policy} for policy in POLICIES),
        {"preset": "adaptive", "cap": 60},
        {"turn_based": True, "walls": True, "prey": "fleeing", "sensing_range": 3},
        {"capture_by_collision": True, "prey": "straight", "predators": 3},
    ],
    ids=str,
)
def test_every_way_of_stepping_gives_the_same_result(settings):
    expected = outcome(make(**settings))
    for cycles in (1, 7, 5000):
        assert outcome(make(**settings, cycles_per_step=cycles)) == expected
    in_python = make(**settings, predator_class=Faithful, prey_class=FaithfulPrey)
    assert in_python.engine == "python: Faithful is a subclass written in Python"
    assert make(**settings).engine.startswith("compiled")
    assert outcome(in_python) == expected
    assert outcome(make(**settings, rng=8)) != expected


@pytest.mark.parametrize(
    ("base", "method", "replacement"),
    [
        (PredatorAgent, "decide", lambda self: 0),
        (PredatorAgent, "sense", lambda self: self.prey_offset),
        (PredatorAgent, "reward", lambda self: 1.0),
        (PredatorAgent, "advance", lambda self: None),
        (PreyAgent, "decide", lambda self: 4),
    ],
)
def test_an_override_changes_the_result(base, method, replacement):
    setting = "predator_class" if base is PredatorAgent else "prey_class"
    assert outcome(make(**{setting: type("Mine", (base,), {method: replacement})})) != outcome(
        make()
    )


@pytest.mark.parametrize(
    ("target", "method"),
    [
        (lambda model: PredatorAgent, "decide"),
        (lambda model: PreyAgent, "advance"),
        (lambda model: CaseLearner, "reward"),
        (lambda model: SimultaneousActivation, "decide"),
        (lambda model: SimultaneousActivation, "advance"),
        (lambda model: Hooks, "step"),
        (lambda model: model.predators[3], "sense"),
        (lambda model: model.prey, "decide"),
        (lambda model: model.schedule, "advance"),
        (lambda model: model.hooks, "step"),
    ],
)
def test_a_method_patched_midway_is_called_in_every_cycle(target, method):
    model = make(cycles_per_step=50)
    model.step()
    owner = target(model)
    original, calls = getattr(owner, method), []
    with mock.patch.object(
        owner, method, lambda *args, **named: (calls.append(1), original(*args, **named))[1]
    ):
        assert "patched" in model.engine
        model.step()
    assert len(calls) in (50, 100, 400)
    assert outcome(model) == outcome(make())


def test_a_learner_swapped_in_midway_is_used():
    model = make(cycles_per_step=50)
    model.step()
    model.predators[0].learner = learner = CaseLearner(4, rng=0)
    model.step()
    assert learner.tally.decisions == 50


def test_a_models_own_learners_are_used_and_checked():
    class FiveMoves(PursuitModel):
        def make_learner(self, index):
            return CaseLearner(5, rng=index, features=4)

    with pytest.raises(ValueError, match="must be at most 3, got 4"):
        FiveMoves(rng=0).step()


def test_a_users_hook_sees_every_cycle_with_the_grid_up_to_date():
    seen = []

    def watch(model):
        seen.append(model.cycles)
        assert model.grid[model.prey.pos] == [model.prey]

    model = make(hooks=[watch])
    assert model.engine == "python: the hook watch runs in every cycle"
    assert outcome(model) == outcome(make())
    assert seen == list(range(1, 1201))


def test_a_rarer_hook_runs_between_compiled_stretches():
    model, seen = make(), []
    model.hooks.add(lambda model: seen.append(model.cycles), every=500)
    assert model.engine.startswith("compiled")
    assert outcome(model) == outcome(make())
    assert seen == [500, 1000]


@pytest.mark.parametrize("predator_class", [PredatorAgent, Faithful])
def test_a_hook_finds_the_generation_that_has_just_ended(predator_class):
    model, seen = make(predator_class=predator_class), []
    model.hooks.add(lambda m: seen.append((len(m.history), len(m.hooks.records))), every=600)
    model.run_model()
    assert seen == [(1, 1), (2, 2)]


def test_the_gas_can_be_changed():
    slower = dataclasses.replace(PAPER_INNER_GA, every=5, selection=3)
    assert make(inner_ga=slower).engine.startswith("compiled")
    assert outcome(make(inner_ga=slower)) == outcome(make(inner_ga=slower, predator_class=Faithful))
    assert outcome(make(inner_ga=slower)) != outcome(make())

    model = make(
        inner_ga=dataclasses.replace(PAPER_INNER_GA, crossover=lambda *_: Case([9, 9, 9, 9], 0)),
        outer_ga=dataclasses.replace(PAPER_OUTER_GA, replacement=lambda agents, *_: agents[-1:]),
    )
    model.run_model()
    assert model.engine.startswith("python")
    assert (model.predators[0].learner.cases["prey_dx"] == 9).any()
    assert model.hooks.records["replaced"].tolist() == [(8,), (8,)]


@pytest.mark.parametrize("name", ["step", "prey_offset"])
def test_an_override_that_would_never_run_is_refused(name):
    with pytest.raises(TypeError, match=f"never call Mine.{name}"):
        type("Mine", (PredatorAgent,), {name: lambda self: None})


def test_a_copy_of_a_model_goes_on_alike():
    model = make(cycles_per_step=700)
    model.step()
    assert outcome(copy.deepcopy(model)) == outcome(model)
