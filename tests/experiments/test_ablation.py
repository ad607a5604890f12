import mesa
import pytest

from mesa_layered import Layer, LayerStack, ablate, compare, tune
from mesa_layered.pursuit import PursuitModel
from mesa_layered.rescue import RescueModel
from tests.experiments.meadow import Forager, Meadow

QUIET = {"jobs": 1, "progress": False}


def total(field):
    return lambda model: sum(getattr(agent.learner.tally, field) for agent in model.agents)


def test_each_variant_lacks_just_what_it_says():
    metrics = {"meal": "meal"} | {name: total(name) for name in ("rewards", "bred", "births")}
    found = ablate(Meadow, seeds=6, metrics=metrics, settings={"days": 150}, **QUIET)
    used = found.runs.groupby("policy", sort=False)[["rewards", "bred", "births"]].sum() > 0
    assert used.T.to_dict("list") == {
        "no learning": [False, False, False],
        "learner alone": [True, False, False],
        "inner only": [True, True, False],
        "outer only": [True, False, True],
        "both": [True, True, True],
    }
    assert found.differences("no learning", "meal")["low"].min() > 0
    assert (found.baseline, found.about["command"][:33]) == (
        "both",
        "mesa_layered.ablate(Meadow, None,",
    )


def test_an_agent_born_during_a_run_does_not_learn_either():
    class Growing(Meadow):
        def step(self):
            super().step()
            Forager(self)

    found = ablate(Growing, seeds=1, steps=5, metrics={"rewards": total("rewards")}, **QUIET)
    assert found.runs["rewards"].tolist()[:2] == [0, 30]


def test_ablating_pursuit_gives_its_own_one_layer_policies():
    options = {"seeds": 1, "settings": {"generations": 3, "test_runs": 0}, **QUIET}
    ablated = ablate(PursuitModel, **options).runs["energy"].tolist()
    own = compare(PursuitModel, ["inner-ga", "outer-ga", "layered-ga"], **options).runs["energy"]
    assert ablated[2:] == own.tolist()


class Guesser(mesa.Model):
    stack = LayerStack(
        [
            Layer("double", lambda x: 2 * x),
            Layer("idle", lambda x: 0 * x + 7),
            Layer("guess", lambda double, idle: double + idle - 7),
        ],
        inputs=["x"],
    )

    def __init__(self, rng):
        super().__init__(rng=rng)
        self.error = 0

    def step(self):
        self.error += abs(self.stack({"x": [1, 3]})["guess"] - [2, 6]).mean()


def test_each_layer_is_held_at_its_mean_and_a_shared_stack_is_put_back():
    found = ablate(Guesser, seeds=1, steps=1, metrics="error", **QUIET)
    assert dict(found.runs[["policy", "error"]].to_numpy()) == {
        "whole": 0,
        "without double": 2,
        "without idle": 0,
        "without guess": 2,
    }
    assert Guesser.stack["double"].how == "function"


def test_the_compiled_rescue_stack_can_be_ablated():
    scores = ablate(RescueModel, seeds=2, **QUIET).runs.groupby("policy")["score"].sum()
    assert len(scores) == 10
    assert scores["without rank"] < scores["whole"] != scores["without worst neighbour"]


def test_a_policy_that_does_not_learn_has_nothing_to_ablate():
    with pytest.raises(ValueError, match="nothing to take away"):
        ablate(PursuitModel, "auction", **QUIET)


def test_settings_reach_into_learners_and_gas():
    settings = {"learner.growth": [0, 2], "InnerGA.every": 30, "OuterGA.replacement": 0}
    metrics = {name: total(name) for name in ("new_cases", "bred", "births")}
    none, some = compare(
        Meadow, ["learning"], seeds=1, settings=settings, metrics=metrics, **QUIET
    ).runs.itertuples()
    assert none.new_cases < some.new_cases / 2
    assert (0 < some.bred <= 8, some.births) == (True, 0)
    with pytest.raises(ValueError, match="Did you mean 'growth'"):
        compare(Meadow, settings={"learner.grwth": 1}, **QUIET)


class Hill(mesa.Model):
    lower_is_better = ("miss",)

    def __init__(self, x=0.0, n=1, rate=1.0, rng=None):
        super().__init__(rng=rng)
        self.seed_used, self.running = rng, False
        self.miss = (x - 3) ** 2 + (n - 7) ** 2 + abs(rate - 0.01) * 10 + self.rng.normal(0, 0.1)
        if x > 8:
            raise RuntimeError("too far")


def test_tuning_finds_the_best_settings_and_checks_them_on_other_seeds():
    ranges = {"x": (0.0, 10.0), "n": (1, 10), "rate": (1e-4, 1.0)}
    found = tune(Hill, ranges, "miss", generations=25, **QUIET)
    assert found.best["x"] == pytest.approx(3, abs=0.3)
    assert (found.best["n"], found.best["rate"] < 0.05) == (7, True)
    assert "'tuned' beats 'default'" in repr(found)
    assert found.trials.dropna(subset="failure")["x"].gt(8).all()
    assert tune(Hill, ranges, "miss", generations=25, **QUIET).best == found.best

    seeds = tune(Hill, {"x": (0.0, 1.0)}, "seed_used", generations=2, **QUIET)
    assert seeds.trials["seed_used"].min() >= 2**31 > seeds.check.runs["seed_used"].max()
