import gc
import random
import weakref

import mesa
import numpy as np
import pytest

from mesa_layered import compare
from mesa_layered.experiments._execution.workers import Workers
from mesa_layered.pursuit import PursuitModel


class Dice(mesa.Model):
    def __init__(self, policy="fair", bonus=0, rng=None):
        super().__init__(rng=rng)
        self.total = bonus + (10 if policy == "loaded" else 0)
        self.datacollector = mesa.DataCollector({"total": "total", "note": lambda model: "text"})

    def step(self):
        self.total += int(self.rng.integers(6))
        self.datacollector.collect(self)


def roll(policies=("fair", "loaded"), **options):
    return compare(Dice, policies, **{"seeds": 3, "steps": 4, "progress": False} | options)


def test_there_is_a_row_for_each_setting_policy_and_seed():
    comparison = roll(first_seed=5, settings={"bonus": [0, 100]})
    assert list(comparison.runs.columns) == ["policy", "seed", "bonus", "total"]
    assert comparison.runs[["bonus", "policy", "seed"]].to_numpy().tolist() == [
        [bonus, policy, seed]
        for bonus in (0, 100)
        for policy in ("fair", "loaded")
        for seed in (5, 6, 7)
    ]
    model = Dice("loaded", 100, rng=7)
    for _ in range(4):
        model.step()
    assert comparison.runs["total"].iloc[-1] == model.total


def test_a_result_named_like_a_setting_is_kept_and_any_value_can_be_swept():
    class Flock(mesa.Model):
        def __init__(self, sheep, weather, rng):
            super().__init__(rng=rng)
            self.datacollector = mesa.DataCollector({"sheep": lambda model: sheep + 5})
            self.datacollector.collect(self)

    settings = {"sheep": np.array([10, 20]), "weather": [None, 3, {"rain": 1}]}
    summary = compare(
        Flock, {"a": {}}, seeds=2, steps=1, settings=settings, progress=False
    ).summary()
    assert summary[["sheep", "weather", "metric", "mean"]].to_numpy().tolist() == [
        [sheep, weather, "sheep_result", sheep + 5]
        for sheep in (10, 20)
        for weather in ("None", "3", "{'rain': 1}")
    ]


def test_metrics_can_be_columns_attributes_or_functions():
    metrics = {"a": "total", "b": "running", "c": lambda model: -model.total}
    runs = roll(metrics=metrics).runs
    assert (runs["a"].equals(-runs["c"]), set(runs["b"])) == (True, {1})


def test_a_long_history_is_kept_as_the_means_of_stretches():
    history = roll(["fair"], seeds=1, steps=201).history
    model = Dice(rng=0)
    for _ in range(201):
        model.step()
    totals = model.datacollector.model_vars["total"]
    assert history["step"].iloc[[0, 1, -1]].tolist() == [2.5, 6.5, 201]
    assert history["total"].iloc[[0, -1]].tolist() == [np.mean(totals[:4]), totals[-1]]


def test_a_model_that_uses_the_global_generators_repeats_and_leaves_them_alone():
    class Sloppy(mesa.Model):
        def __init__(self, seed=None):
            super().__init__(rng=seed)
            self.luck = random.random() + np.random.random()  # noqa: NPY002

    before = random.getstate()
    first, second = (compare(Sloppy, metrics="luck", steps=1, progress=False) for _ in range(2))
    assert (first.runs.equals(second.runs), first.runs["luck"].nunique()) == (True, 20)
    assert random.getstate() == before


def test_a_run_cannot_change_the_settings_of_the_next():
    class Pond(Dice):
        def __init__(self, stock, rng):
            super().__init__(rng=rng)
            self.left = stock["fish"] = stock["fish"] - 1

    stock = {"fish": 10}
    found = compare(Pond, settings={"stock": stock}, metrics="left", steps=1, progress=False)
    assert (set(found.runs["left"]), stock) == ({9}, {"fish": 10})


def test_a_model_that_drops_its_seed_is_refused():
    class Careless(Dice):
        def __init__(self, rng):
            super().__init__()

    with pytest.raises(ValueError, match="Pass it on"):
        compare(Careless, steps=1)


def test_mesas_own_example_runs_with_its_settings():
    from mesa.examples.basic.boltzmann_wealth_model.model import BoltzmannWealth

    metrics = {"agents": lambda model: len(model.agents), "Gini": "Gini"}
    options = {
        "settings": {"n": [5, 9]},
        "metrics": metrics,
        "steps": 5,
        "seeds": 3,
        "progress": False,
    }
    first, second = (compare(BoltzmannWealth, **options).runs for _ in range(2))
    assert (first.equals(second), first["agents"].tolist()) == (True, [5] * 3 + [9] * 3)


def test_finished_models_are_freed():
    made = weakref.WeakSet()

    class Peopled(Dice):
        def __init__(self, rng):
            super().__init__(rng=rng)
            made.add(mesa.Agent(self).model)

    compare(Peopled, steps=1, jobs=1, progress=False)
    gc.collect()
    assert not made


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"seeds": 0}, "seeds must be at least 1"),
        ({"jobs": 0}, "jobs must be at least 1"),
        ({"policies": []}, "one or more"),
        ({"policies": ["fair", "fair"]}, "each given once"),
        ({"settings": {"bonus": []}}, "values of bonus"),
        ({"settings": {"rng": 1}}, "not a setting"),
        ({"settings": {"bonus": range(10**9)}}, "number of runs must be at most"),
        ({"policies": {"a": {"bonus": 1}}, "settings": {"bonus": 2}}, "both as a setting"),
        ({"policies": {"a": 3}}, "arguments"),
        ({"policies": ["gone.json"]}, "Cannot load gone.json"),
        ({"settings": {"bonsu": 1}}, "Did you mean 'bonus'"),
        ({"settings": {"learner.memory": 5}}, "No policy has all that learner.memory"),
        ({"metrics": ["totl"]}, "Did you mean 'total'"),
        ({"lower_is_better": "totl"}, "Did you mean 'total'"),
        ({"settings": {"bonus": [1, 1.0]}}, "each given once"),
        ({"steps": None}, "still running after 100,000 steps. Give the number of steps"),
        ({"train_runs": 1}, "needs a policy with learners"),
        ({"jobs": 2, "scheduler": "here"}, "not both"),
    ],
    ids=str,
)
def test_a_bad_plan_is_refused(options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        roll(**options)


def test_a_bad_last_setting_is_refused_before_any_run(monkeypatch):
    monkeypatch.setattr(Workers, "run", lambda *_: pytest.fail("a run started"))
    with pytest.raises(ValueError, match="predators must be at least 1"):
        compare(PursuitModel, ["random"], settings={"predators": [4, 0]})
