import itertools

import mesa
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mesa_layered import Comparison, compare
from mesa_layered.experiments.results import statistics
from tests.experiments.meadow import Meadow


def of(lower=(), **scores):
    rows = [
        {"policy": policy, "seed": seed, "score": score}
        for policy, values in scores.items()
        for seed, score in enumerate(values)
    ]
    return Comparison.from_rows(rows, "score", lower_is_better=lower)


def test_the_summary_has_the_mean_and_the_mean_of_the_middle_half():
    many, one, flat = of(a=[1, 2, 3, 4, 5, 6, 7, 100], b=[1], c=[2, 2]).summary().itertuples()
    assert (many.mean, many.iqm, many.seeds) == (16, 4.5, 8)
    assert many.low < 16 < many.high
    assert many.iqm_low < 4.5 < many.iqm_high
    assert (one.mean, pd.isna(one.low), many.median) == (1, True, 4.5)
    assert (flat.mean, flat.observations, pd.isna(flat.low)) == (2, 1, True)


def test_the_interval_of_20_seeds_is_as_wide_as_students():
    values = np.random.default_rng(0).normal(size=20)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    (row,) = of(a=values).summary().itertuples()
    assert (row.low, row.high) == pytest.approx((low, high), abs=0.05 * (high - low))
    assert row.margin == pytest.approx((high - low) / 2)


def test_a_difference_by_hand():
    ours, theirs = np.array([3, 5, 4, 9, 2, 8.5]), np.array([1, 2, 5, 3, 2, 4])
    (row,) = of(old=theirs, new=ours).differences("old").itertuples()
    sums = [abs((ours - theirs) @ signs) for signs in itertools.product((1, -1), repeat=6)]
    assert row.p == pytest.approx(np.mean(np.array(sums) >= 14.5))
    assert (row.low, row.high) == pytest.approx(stats.ttest_rel(ours, theirs).confidence_interval())
    assert row.p_improvement == pytest.approx(stats.mannwhitneyu(ours, theirs).statistic / 36)
    reverse = of(["score"], old=theirs, new=ours).differences("old")["p_improvement"][0]
    assert reverse == pytest.approx(1 - row.p_improvement)


def test_holms_correction_by_hand():
    assert statistics.holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx(
        [0.09, 0.04, 0.09, 0.6]
    )


@pytest.mark.parametrize(("gap", "least", "most"), [(0, 0.03, 0.065), (1, 0.95, 1)])
@pytest.mark.slow
def test_false_alarms_are_rare_and_a_real_gap_is_found(gap, least, most):
    gaps = np.random.default_rng(1).normal(gap, 1, (2000, 20))
    alarms = [statistics.paired_p(trial, 999) <= statistics.ALPHA for trial in gaps]
    assert least <= np.mean(alarms) <= most


NOISE = np.random.default_rng(0).normal(size=(3, 20))


@pytest.mark.parametrize(
    ("comparison", "words"),
    [
        (of(a=NOISE[0], b=NOISE[0] + 2 + NOISE[1]), "'b' beats 'a' by"),
        (of(["score"], a=NOISE[0], b=NOISE[0] + 2 + NOISE[1]), "'a' beats 'b' by"),
        (of(a=NOISE[0], b=NOISE[1]), "The data cannot tell"),
        (of(a=[1, 2, 3], b=[11, 12, 14]), "to tell takes 6 seeds"),
        (of(a=NOISE[0], b=NOISE[0]), "the same result on every seed"),
        (of(a=NOISE[0], b=NOISE[1], c=NOISE[2]), "corrected for 3 comparisons"),
        (of(a=NOISE[0], b=[np.nan] * 20), "no seed in common"),
        (of(a=[1, 2], b=[1, np.inf]), "1 of 4 runs gave no finite score"),
        (of(a=NOISE[0]), "one policy"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_verdict_is_in_words(comparison, words):
    assert pd.Series([repr(comparison)]).str.contains(words).all()


def test_rows_of_batch_run_give_what_compare_does():
    class Seeded(Meadow):
        def __init__(self, effort, replicate, rng=None):
            super().__init__(effort, rng=replicate)

    sweep = {"effort": [1.0, 0.5], "replicate": range(6)}
    rows = mesa.batch_run(Seeded, sweep, data_collection_period=1, display_progress=False)
    theirs = Comparison.from_rows(rows, ["meal"], policy="effort", seed="replicate")
    ours = compare(Meadow, {"1.0": {}, "0.5": {"effort": 0.5}}, seeds=6, jobs=1, progress=False)
    assert theirs.differences().equals(ours.differences())
    with pytest.raises(ValueError, match="Several runs have the same effort and iteration"):
        Comparison.from_rows(rows, ["meal"], policy="effort", seed="iteration")


def test_two_seeds_get_students_interval():
    rows = [{"policy": "a", "seed": seed, "x": x} for seed, x in enumerate((1.0, 3.0))]
    summary = Comparison.from_rows(rows, ["x"]).summary()
    assert summary[["low", "high"]].iloc[0].tolist() == pytest.approx(
        [2 - 12.706, 2 + 12.706], abs=1e-3
    )


def test_runs_that_repeat_each_other_count_once():
    few, many = (of(a=np.tile(NOISE[0, :7], n), b=np.tile(NOISE[1, :7], n)) for n in (1, 3))
    for table in (Comparison.summary, Comparison.differences):
        assert np.allclose(table(many)[["low", "high"]], table(few)[["low", "high"]])
    assert many.differences()["p"].equals(few.differences()["p"])
    assert "21 seeds gave only 3 different" in of(a=[*NOISE[0, :3]] * 7, b=[0] * 21).verdict()


def test_counts_that_tie_by_chance_all_count():
    (row,) = of(a=[0.1] * 19 + [0.3], b=[0.3] * 20).differences().itertuples()
    assert (row.observations, row.p < 0.001) == (20, True)


def test_a_metric_at_its_limit_earns_a_p_value_only_if_the_runs_differ():
    rows = pd.DataFrame({"policy": ["a", "b"] * 8, "seed": np.arange(16) // 2, "won": [1, 0] * 8})
    assert (
        "'a' beats 'b'"
        in Comparison.from_rows(rows.assign(x=NOISE[0, :16]), ["won", "x"]).verdict()
    )
    assert "no p-value" in Comparison.from_rows(rows.assign(x=1), ["won", "x"]).verdict()


def test_intervals_keep_to_what_is_possible():
    (wins,) = of(a=[1] * 9 + [0]).summary().itertuples()
    wilson = stats.binomtest(9, 10).proportion_ci(method="wilson")
    assert (wins.low, wins.high) == pytest.approx(wilson)

    class Share(mesa.Model):
        metric_ranges = {"x": (0, 1)}  # noqa: RUF012

        def __init__(self, sign, rng):
            super().__init__(rng=rng)
            self.x = self.y = 0.5 + sign * (0.2 + rng / 4)

    metrics, policies = {"renamed": "x", "y": "y"}, {"up": {"sign": 1}, "down": {"sign": -1}}
    options = {"seeds": 2, "steps": 1, "metrics": metrics, "progress": False}
    found = compare(Share, policies, metric_ranges={"y": (0, np.inf)}, **options)
    assert found.summary()["low"].tolist() == [0] * 4
    assert (found.summary()["high"] == 1).tolist() == [True, False] * 2
    assert found.differences(metric="renamed")[["low", "high"]].to_numpy().tolist() == [[-1, 1]]


def test_skewed_runs_are_covered_and_raise_few_false_alarms():
    trials, mean = np.random.default_rng(0).lognormal(size=(400, 20)), np.exp(0.5)
    ends = np.array([statistics.centres(values, values)[1:3] for values in trials])
    assert ((ends[:, 0] < mean) & (mean < ends[:, 1])).mean() > 0.9
    assert np.mean([statistics.paired_p(x - mean, 999) <= 0.05 for x in trials]) < 0.09
