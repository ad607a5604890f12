import mesa
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mesa_layered import compare
from mesa_layered.experiments import Comparison
from mesa_layered.experiments.folder import ResultFolder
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


def test_differences_are_paired_by_seed():
    gaps = roll({"plain": {}, "rich": {"bonus": 3}}).differences("plain")
    assert gaps.to_numpy().tolist() == [["rich", "total", 3, 3, 3, 3]]


def test_intervals_agree_with_scipy_and_one_seed_has_none():
    values = [1.0, 4.0, 2.5, 8.0]
    runs = pd.DataFrame({"policy": [*"aaaab"], "seed": [0, 1, 2, 3, 0], "score": [*values, 1]})
    many, one = Comparison(runs, [], ["score"]).summary().itertuples()
    assert (many.low, many.high) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )
    assert (one.mean, pd.isna(one.low), one.seeds) == (1, True, 1)


def test_the_number_of_jobs_changes_nothing():
    settings = {"generations": 2, "test_runs": 5}
    one, two = (
        compare(
            PursuitModel,
            ["auction", "layered-ga"],
            seeds=2,
            settings=settings,
            jobs=jobs,
            progress=False,
        )
        for jobs in (1, 2)
    )
    pd.testing.assert_frame_equal(one.runs, two.runs, check_exact=True)
    pd.testing.assert_frame_equal(one.history, two.history, check_exact=True)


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
        ({"policies": {"a": "fair"}}, "arguments"),
    ],
    ids=str,
)
def test_a_bad_plan_is_refused(options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        roll(**options)


def test_a_bad_last_setting_is_refused_before_any_run(monkeypatch):
    monkeypatch.setattr(PursuitModel, "step", lambda self: pytest.fail("a run started"))
    with pytest.raises(ValueError, match="predators must be at least 1"):
        compare(PursuitModel, ["random"], settings={"predators": [4, 0]})


def test_a_folder_is_reused_for_the_same_experiment_only(tmp_path):
    out = tmp_path / "out"
    ResultFolder(out, {"seeds": 1}).write({"runs": pd.DataFrame({"a": [1]})})
    assert ResultFolder(out, {"seeds": 1}).path == out
    assert ResultFolder(out, {"seeds": 2}, or_next=True).path == tmp_path / "out-2"
    with pytest.raises(ValueError, match="another experiment"):
        ResultFolder(out, {"seeds": 2})
    (out / "experiment.json").unlink()
    with pytest.raises(ValueError, match="another experiment"):
        ResultFolder(out, {"seeds": 1})
    with pytest.raises(ValueError, match=r"runs\.csv is not a folder"):
        ResultFolder(out / "runs.csv" / "deeper", {})
