import itertools

import mesa
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mesa_layered import Comparison, compare
from mesa_layered.experiments import statistics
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
    assert (one.mean, pd.isna(one.low), flat.low, flat.high) == (1, True, 2, 2)


def test_the_interval_of_20_seeds_is_as_wide_as_students():
    values = np.random.default_rng(0).normal(size=20)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert statistics.centres(values)[1:3] == pytest.approx((low, high), abs=0.05 * (high - low))
    assert statistics.centres(values)[-1] == pytest.approx((high - low) / 2)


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
def test_false_alarms_are_rare_and_a_real_gap_is_found(gap, least, most):
    gaps = np.random.default_rng(1).normal(gap, 1, (2000, 20))
    assert least <= (statistics.paired_p(gaps, 999) <= statistics.ALPHA).mean() <= most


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
