"""Seeds, settings and time, on models as people write them."""

import importlib
import inspect
import pkgutil
import random
import sys
import time

import mesa
import mesa.examples
import numpy as np
import pandas as pd
import pytest

from mesa_layered import compare, tune
from mesa_layered.experiments import model_interface
from mesa_layered.experiments.plots import default_figures
from tests.experiments.meadow import Meadow

QUIET = {"jobs": 1, "progress": False}
HAS_SCENARIOS = hasattr(mesa.Model, "scenario")
EXAMPLES = [
    kind
    for found in pkgutil.walk_packages(mesa.examples.__path__, "mesa.examples.")
    if found.name.endswith(".model")
    for kind in vars(importlib.import_module(found.name)).values()
    if isinstance(kind, type) and issubclass(kind, mesa.Model) and kind.__module__ == found.name
]


def values(model, metric="x", policies=None, **options):
    options = {"seeds": 3, "steps": 2, "metrics": metric, **QUIET} | options
    return compare(model, policies, **options).runs[metric].tolist()


def test_all_of_mesas_examples_are_found():
    assert len(EXAMPLES) >= 9


@pytest.mark.filterwarnings("ignore")  # Mesa's own
@pytest.mark.parametrize("kind", EXAMPLES, ids=lambda kind: kind.__name__)
def test_mesas_examples_give_the_values_of_a_direct_run(kind, monkeypatch):
    parameters, seed = inspect.signature(kind).parameters, 5
    monkeypatch.setattr(random, "_inst", random.Random(seed))  # NetworkX draws from it
    if "simulator" in parameters:
        model = kind(seed=seed, simulator=(clock := mesa.experimental.devs.ABMSimulator()))
        clock.run_for(3)
    else:
        name = next(name for name in ("rng", "seed", "scenario") if name in parameters)
        model = kind(**{name: type(kind().scenario)(rng=seed) if name == "scenario" else seed})
        for _ in range(3):
            model.step()
    monkeypatch.undo()

    metrics = {
        "agents": lambda x: len(x.agents),
        "draw": lambda x: x.random.random() + x.rng.random(),
    }
    wanted = {name: metric(model) for name, metric in metrics.items()}
    collected = getattr(getattr(model, "datacollector", None), "model_vars", {})
    wanted |= {k: v[-1] for k, v in collected.items() if v and np.isscalar(v[-1])}
    found = compare(
        kind, seeds=1, first_seed=seed, steps=3, metrics={x: x for x in wanted} | metrics, **QUIET
    )
    assert found.runs[list(wanted)].iloc[0].to_dict() == pytest.approx(wanted, nan_ok=True)


class Draw(mesa.Model):
    def __init__(self, rate=1.0, rng=None):
        super().__init__(rng=rng)
        self.rate = rate

    def step(self):
        self.x = self.rate * self.rng.random()


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState, random.Random])
def test_an_unseeded_generator_is_refused_only_if_it_matters(make):
    class Own(mesa.Model):
        def __init__(self, source, seed=None):
            super().__init__()
            self.own = make(seed)
            self.x = getattr(self, source).random()

    assert values(Own, settings={"source": "own"}) == [make(seed).random() for seed in range(3)]
    with pytest.raises(ValueError, match=r"differ in x.*self\.random does not follow the seed"):
        values(Own, settings={"source": "random"})


def test_a_policy_that_does_not_repeat_is_refused_and_leaves_no_folder(tmp_path):
    class Leaky(Draw):
        def step(self):
            self.x = np.random.default_rng().random() if self.rate and self.steps > 1 else 0

    with pytest.raises(ValueError, match="policy 'b' and the seed 0 differ in x"):
        values(Leaky, policies={"a": {"rate": 0}, "b": {}}, out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_running_time_is_no_fault_of_the_seed():
    class Timed(Draw):
        def step(self):
            super().step()
            self.seconds = time.perf_counter()

    found = compare(Timed, steps=1, seeds=2, metrics=["x", "seconds"], **QUIET)
    assert "reads the clock, so seconds will not repeat" in found.verdict()


@pytest.mark.parametrize("constructor", ["no seed", "fixed seed"])
def test_a_deterministic_model_is_welcome_and_earns_no_p_value(constructor):
    class Fixed(Draw):
        def __init__(self, rate):
            super().__init__(rate, rng=42)

    class Swallowing(Fixed):
        def __init__(self, rate, **kwargs):
            super().__init__(rate)

    model = Fixed if constructor == "no seed" else Swallowing
    found = compare(model, {"a": {"rate": 1}, "b": {"rate": 2}}, steps=1, metrics="x", **QUIET)
    (row,) = found.differences().itertuples()
    assert (row.seeds, row.observations, pd.isna(row.p), pd.isna(row.low)) == (20, 1, True, True)
    assert "right for a deterministic model" in found.verdict()
    assert "'b' is ahead of 'a' by 0.773956." in found.verdict()


class Passing(Draw):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)


class Keeping(Draw):
    def __init__(self, rng=None, **kwargs):
        super().__init__(rng=rng)
        self.given = kwargs

    def step(self):
        self.rate = self.given.get("rate", 1) if self.steps == 2 else 1
        super().step()


class Setting(Draw):
    def __init__(self, rng=None, **kwargs):
        super().__init__(rng=rng)
        for name, value in kwargs.items():
            setattr(self, name, value)


class Summing(Draw):
    def __init__(self, rng=None, **kwargs):
        super().__init__(sum(kwargs.values()), rng)


@pytest.mark.parametrize("model", [Passing, Keeping, Setting, Summing])
def test_a_setting_may_go_through_kwargs(model):
    assert values(model, settings={"rate": [1, 3]}) == values(Draw, settings={"rate": [1, 3]})


@pytest.mark.parametrize("model", [Keeping, Setting])
def test_a_setting_that_kwargs_swallow_is_refused(model):
    with pytest.raises(ValueError, match=r"takes rat in \*\*kwargs, but never reads it.*'rate'"):
        values(model, settings={"rat": [1, 3]})
    with pytest.raises(ValueError, match="never reads it"):
        tune(model, {"rat": (0.0, 1.0)}, "x", steps=2, **QUIET)


@pytest.mark.skipif(not HAS_SCENARIOS, reason="scenarios came with Mesa 3.5")
def test_a_model_runs_its_own_scenario():
    class Town(mesa.experimental.scenarios.Scenario):
        people: int = 100
        share: float = 1

    class City(Town):
        pass

    class Village(mesa.Model):
        def __init__(self, size=1, scenario=None):
            super().__init__(scenario=scenario or City(people=7 * size))
            self.x = self.scenario.people * self.scenario.share + self.rng.random()
            self.miss = abs(self.scenario.share - 0.3)

    class Hamlet(Village):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)

    class Demanding(Village):
        def __init__(self, scenario: Town):
            super().__init__(scenario=scenario)

    draws = np.array([np.random.default_rng(seed).random() for seed in range(3)])
    for model in (Village, Hamlet):
        assert values(model) == pytest.approx(7 + draws)
        assert values(model, settings={"size": 2, "share": 3}) == pytest.approx(42 + draws)
        assert values(model, settings={"scenario": Town(share=2)}) == pytest.approx(200 + draws)
        with pytest.raises((ValueError, TypeError), match="peple"):
            values(model, settings={"peple": 1})
    assert values(Demanding) == pytest.approx(100 + draws)
    found = tune(Village, {"share": (0, 1)}, "miss", lower_is_better=True, steps=1, **QUIET)
    assert found.best["share"] == pytest.approx(0.3, abs=0.02)


@pytest.mark.filterwarnings("ignore:.*Simulator is deprecated")
@pytest.mark.parametrize("name", ["ABMSimulator", "DEVSimulator"])
def test_a_models_events_happen(name):
    simulators = importlib.import_module("mesa.experimental.devs")

    class Ticking(mesa.Model):
        def __init__(self, rng=None):
            super().__init__(rng=rng)
            self.x, self.clock = 0, getattr(simulators, name)()
            self.clock.setup(self)
            self.tick()

        def tick(self):
            self.x += 1
            self.clock.schedule_event_relative(self.tick, 2)

    class Driving(Ticking):
        def step(self):
            self.clock.run_for(4)

    assert values(Ticking, steps=7) == [4] * 3
    if name == "DEVSimulator" and not HAS_SCENARIOS:  # later, only events call step
        assert values(Driving, steps=3) == [7] * 3


class Collecting(mesa.Model):
    def __init__(self, every=1, burn_in=0, rng=None):
        super().__init__(rng=rng)
        self.every, self.datacollector = every, mesa.DataCollector({"x": "steps"})
        self.datacollector.collect(self)
        for _ in range(burn_in):
            self.step()

    def step(self):
        if self.steps % self.every == 0:
            self.datacollector.collect(self)


@pytest.mark.parametrize(
    ("settings", "steps"),
    [({"every": 3}, [0, 3, 6]), ({"burn_in": 2}, range(10)), ({"every": 100}, [0, 7])],
)
def test_a_curve_has_the_models_own_steps(settings, steps):
    found = compare(Collecting, seeds=1, steps=7, settings=settings, **QUIET)
    assert found.history["step"].tolist() == found.history["x"].tolist() == list(steps)
    assert found.runs["x"].tolist() == [steps[-1]]


@pytest.mark.parametrize("steps", [30, 900])
def test_a_curve_is_not_of_the_survivors_alone(steps):
    class Dying(Collecting):
        def __init__(self, rng):
            super().__init__(rng=rng)
            self.end, self.datacollector = (
                10 + rng % 2 * steps,
                mesa.DataCollector({"x": "running"}),
            )

        def step(self):
            self.running = self.steps < self.end
            super().step()

    figure = default_figures(compare(Dying, seeds=4, steps=steps, **QUIET))["x by step"]
    assert figure.axes[0].lines[0].get_ydata()[-1] == 0.5
    assert "keeps its last value" in figure.get_suptitle()


def test_a_run_without_steps_has_a_limit_that_the_model_can_raise(monkeypatch, tmp_path):
    class Slow(Draw):
        def step(self):
            self.x, self.running = self.steps, self.steps < 4000

    monkeypatch.setattr(model_interface, "STEP_LIMIT", 3000)
    with pytest.raises(ValueError, match="still running after 3,000 steps"):
        values(Slow, steps=None, out=tmp_path)
    Slow.step_limit = 4000
    assert values(Slow, steps=None, seeds=1, out=tmp_path) == [4000]


def test_a_metric_may_be_set_only_at_the_end():
    class Closing(Draw):
        def step(self):
            if self.steps == 5:
                self.x, self.running = 9, False

    assert values(Closing, steps=None) == [9] * 3


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("from .rules import X", ["a/b/rules.py"]),
        ("from ..rules import X", ["a/rules.py"]),
        (
            "X = property(lambda _: f())\ndef f():\n from .rules import X\n return X",
            ["a/b/rules.py"],
        ),
        ("from rules import X", ["a/b/rules.py"]),
        ("from .rules import X", ["a/b/rules.py", "a/b/__init__.py"]),
    ],
)
def test_a_folder_loads_as_python_would_and_a_namesake_is_not_reused(
    line, files, tmp_path, monkeypatch
):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for number in (1, 2):
        (folder := tmp_path / str(number) / "a" / "b").mkdir(parents=True)
        for file in files:
            (tmp_path / str(number) / file).write_text(f"X = {number}")
        (folder / "model.py").write_text(f"import mesa\n{line}\nclass M(mesa.Model): x = X")
        assert values(f"{folder}/model.py:M", seeds=1) == [number]


def test_a_table_of_points_is_run_row_by_row():
    points = pd.DataFrame({"foragers": [2, 3, 2], "effort": [0.5, 0.25, 0.5], "days": 3})
    metrics = {"x": lambda model: len(model.agents) + model.effort}
    for table in (points, points.to_dict("records")):
        runs = compare(Meadow, ["learning"], seeds=2, settings=table, metrics=metrics, **QUIET).runs
        assert list(runs) == ["policy", "seed", "point", *points, "x"]
        assert runs["x"].tolist() == [2.5, 2.5, 3.25, 3.25, 2.5, 2.5]
        assert runs["point"].tolist() == [0, 0, 1, 1, 2, 2]
    for table, words in [
        (points.assign(effort=[1, None, 2]), "Row 1 of the settings has no value for effort"),
        (points[:0], "one row or more"),
        (points.to_numpy(), "a DataFrame or a list of dicts"),
    ]:
        with pytest.raises((ValueError, TypeError), match=words):
            compare(Meadow, ["learning"], settings=table, **QUIET)


def test_tune_tries_fractions_where_the_model_takes_them():
    class Typed(Meadow):
        def __init__(self, a=0.5, b: float = 1, c: "float | None" = None, n=1, rng=None):
            super().__init__(days=1, rng=rng)

    ranges = dict.fromkeys(["a", "b", "c", "n", "learner.growth", "InnerGA.mutation"], (0, 1))
    ranges["InnerGA.every"] = 1, 5
    best = tune(Typed, ranges, "meal", generations=1, seeds=1, check_seeds=1, **QUIET).best
    assert [name for name in best if type(best[name]) is int] == ["n", "InnerGA.every"]


@pytest.mark.skipif(not HAS_SCENARIOS, reason="scenarios came with Mesa 3.5")
def test_a_scenario_may_derive_its_fields():
    class Plot(mesa.experimental.scenarios.Scenario):
        def __init__(self, width=10, **more):
            super().__init__(width=width, x=width * width, **more)

    class Loan(mesa.experimental.scenarios.Scenario):
        def __init__(self, percent=50, years=1):
            super().__init__(x=years * percent / 100)

    def model_with(default):
        class Model(mesa.Model):
            def __init__(self, scenario=None):
                super().__init__(scenario=scenario or default())
                self.x = self.scenario.x

        return Model

    plot, loan = model_with(lambda: Plot(3)), model_with(lambda: Loan(80))
    assert values(plot, seeds=1) + values(plot, seeds=1, settings={"width": 4}) == [9, 16]
    assert values(loan, seeds=1) == [0.8]
    assert values(loan, seeds=1, settings={"scenario": [Loan(10), Loan(20)]}) == [0.1, 0.2]
    assert values(loan, seeds=1, settings={"percent": 10, "years": 3}) == [0.3]
    for settings, words in [({"x": 1}, "Unknown setting"), ({"years": 2}, "which arguments")]:
        with pytest.raises(ValueError, match=words):
            values(loan, settings=settings)


def test_the_seed_goes_to_the_parameter_that_the_model_uses():
    class Both(Draw):
        def __init__(self, seed=42, rng=None):
            super().__init__(rng=seed)

    assert values(Both) == values(Draw)


def test_reading_the_clock_does_not_excuse_an_unseeded_generator():
    class Logging(Draw):
        def step(self):
            self.began, self.x = time.time(), np.random.default_rng().random()

    with pytest.raises(ValueError, match="differ in x"):
        values(Logging)


def test_a_renamed_metric_keeps_its_direction():
    class Costly(Draw):
        lower_is_better = ("x",)

    policies = {"cheap": {"rate": 1}, "dear": {"rate": 2}}
    found = compare(Costly, policies, steps=1, metrics={"cost": "x"}, **QUIET)
    assert "'cheap' beats 'dear'" in found.verdict()


def test_a_late_collector_and_a_stop_between_rows_have_their_true_times():
    class Late(Collecting):
        def step(self):
            if self.steps == 2:
                self.datacollector = mesa.DataCollector({"x": "steps"})
            super().step()
            self.running = self.steps < 8

    found = compare(Late, seeds=1, settings={"every": 3}, **QUIET)
    assert found.history["step"].tolist() == found.history["x"].tolist() == [3, 6, 8]
    assert found.runs["x"].tolist() == [8]
