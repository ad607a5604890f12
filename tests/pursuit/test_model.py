import math

import mesa
import numpy as np
import pytest

from mesa_layered.pursuit import METRICS, POLICIES, PredatorAgent, PursuitModel
from tests.pursuit.scenes import places


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"predators": 0}, "predators must be at least 1, got 0"),
        ({"predators": 395}, "need 401 cells, but size 20 has 400"),
        ({"obstacles": 10**12}, "need 1000000000009 cells"),
        ({"obstacles": -1}, "obstacles must be at least 0"),
        ({"cap": -1}, "cap must be at least 2"),
        ({"cap": -1, "policy": "random"}, "cap must be at least 2"),
        ({"size": 10**6}, "size must be at most 1,000"),
        ({"size": 20.5}, "size must be a whole number"),
        ({"generations": 0}, "generations must be at least 1"),
        ({"cycles_per_step": 0}, "cycles_per_step must be at least 1"),
        ({"sensing_range": math.nan}, "sensing_range must be a whole number"),
        ({"walls": "no"}, "walls must be True or False"),
        ({"policy": "layered_ga"}, "Unknown policy 'layered_ga'. Did you mean 'layered-ga'"),
        ({"prey": "fast"}, "Choose from: random, resting, straight, fleeing"),
        ({"predator": 4}, "Unknown setting 'predator'. Did you mean 'predators'"),
        ({"predator_class": mesa.Agent}, "must be PredatorAgent or a subclass"),
        ({"hooks": [3]}, "A hook must be"),
        ({"rng": -1}, "seed must be at least 0"),
        ({"rng": 1, "seed": 2}, "Give the seed once"),
    ],
    ids=str,
)
def test_impossible_settings_are_refused(settings, words):
    with pytest.raises((ValueError, TypeError), match=words):
        PursuitModel(**settings)


def test_a_full_grid_runs():
    model = PursuitModel(size=3, predators=8, obstacles=0, generations=1, test_runs=3, rng=0)
    model.run_model()
    assert (model.metrics["captures_per_run"], model.metrics["test_cycles"]) == (200, 1)


def test_every_policy_meets_the_same_starts():
    def starts(policy):
        model, seen = PursuitModel(policy=policy, cycles_per_step=200, rng=3), []
        seen.append(places(model))
        for _ in range(4):
            model.step()
            seen.append([obstacle.pos for obstacle in model.obstacles])
        return seen

    expected = starts("random")
    assert len(set(map(tuple, expected))) == 5
    assert all(starts(policy) == expected for policy in POLICIES)


def test_an_unseeded_model_can_be_repeated_from_its_seed():
    model = PursuitModel()
    for again in (PursuitModel(seed=model.seed), PursuitModel(rng=np.int64(model.seed))):
        assert places(again) == places(model)
    assert places(PursuitModel()) != places(model)


def test_the_metrics_are_means_over_the_last_fifth_and_the_first_tenth():
    model = PursuitModel(generations=30, rng=0)
    model.run_model()
    history, metrics = model.history, model.metrics
    assert (model.cycles, len(history), model.steps) == (18_000, 30, 30)
    for name in ("capture_rate", "captures_per_run", "energy", "situation_value"):
        assert metrics[name] == pytest.approx(history[name][24:].mean())
    assert metrics["early_capture_rate"] == pytest.approx(history["capture_rate"][:3].mean())
    assert (
        model.datacollector.get_model_vars_dataframe().iloc[-1][list(METRICS)].to_dict() == metrics
    )


def test_a_test_run_without_a_capture_counts_200_cycles():
    model = PursuitModel(policy="greedy", predators=1, obstacles=0, rng=0)
    assert model.test(5) == {"test_capture_rate": 0, "test_cycles": 200}


def test_testing_leaves_training_as_it_was():
    tested, plain = (PursuitModel(generations=3, cycles_per_step=450, rng=0) for _ in range(2))
    while plain.running:
        tested.test(5)
        tested.step(), plain.step()
    assert tested.metrics == plain.metrics
    assert tested.predators[0].learner.cases.equals(plain.predators[0].learner.cases)


def test_test_runs_start_elsewhere_than_training_runs():
    starts = {}

    class Witness(PredatorAgent):
        def decide(self):
            starts.setdefault(self.model.testing, places(self.model))
            return super().decide()

    PursuitModel(predator_class=Witness, generations=1, test_runs=1, rng=0).run_model()
    assert starts[True] != starts[False]


def test_the_weakest_predator_starts_a_new_life():
    model = PursuitModel(rng=0)
    model.step()
    (unique_id,) = model.hooks.records["replaced"].item()
    ages = {agent.unique_id: agent.age for agent in model.predators}
    assert ages == dict.fromkeys(ages, 600) | {unique_id: 0}
    assert model.predators[unique_id - 1].energy == 0


def test_mesas_own_tools_read_the_agents():
    model = PursuitModel(cycles_per_step=5, rng=0)
    model.datacollector = mesa.DataCollector(agenttype_reporters={PredatorAgent: {"pos": "pos"}})
    model.step()
    collected = model.datacollector.get_agenttype_vars_dataframe(PredatorAgent)
    assert collected["pos"].tolist() == places(model)[:-1]
    assert len(model.agents_by_type[PredatorAgent].select(lambda agent: agent.age == 5)) == 8
    assert len(model.grid.get_neighbors((0, 0), moore=True, include_center=True, radius=10)) == 14


def test_changes_that_the_rules_would_ignore_are_refused():
    model = PursuitModel(rng=0)
    for change in (
        lambda: model.grid.move_agent(model.prey, (0, 0)),
        lambda: setattr(model.prey, "pos", (0, 0)),
        model.predators[0].remove,
        lambda: PredatorAgent(model, 99),
    ):
        with pytest.raises(TypeError, match=r"Only the rules|cannot"):
            change()
    assert len(model.grid.agents) == len(model.agents) == 14


@pytest.mark.parametrize("cycles_per_step", [100, 600])
def test_batch_run_returns_the_final_metrics(cycles_per_step):
    settings = {"generations": 2, "test_runs": 5, "seed": 4, "cycles_per_step": cycles_per_step}
    (row,) = mesa.batch_run(PursuitModel, settings, display_progress=False)
    model = PursuitModel(**settings)
    model.run_model()
    assert {name: row[name] for name in METRICS} == model.metrics
