"""Intervals and tests. Resampling is seeded, so the same runs give the same figures."""

import functools
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from mesa_layered._core.kernels import Floats

ALPHA = 0.05
UNBOUNDED = (-math.inf, math.inf)

_FEWEST_TO_RESAMPLE = 6
_RESAMPLES = 4999
_MOST_VALUES = 2_000_000  # in memory at once
_COARSEST_DENOMINATOR = 10_000


def margin(deviation: Any, count: Any) -> Any:
    """Return half the 95% interval of a mean, by Student's t. It is NaN for a single value."""
    return deviation * special.stdtrit(count - 1, 1 - ALPHA / 2) / np.sqrt(np.maximum(count, 1))


def without_repeats(rows: Floats) -> Floats:
    """Drop each row that repeats an earlier one, unless chance can explain that.

    Counts and simple fractions tie by chance. Other numbers agree only if it is the same run.
    """
    _, firsts, kinds = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    is_repeat = firsts[kinds] != np.arange(len(rows))
    by_chance = [x for x in set(kinds[is_repeat]) if all(map(_is_coarse, rows[firsts[x]]))]
    return rows[~is_repeat | np.isin(kinds, by_chance)]


def _is_coarse(value: float) -> bool:
    nearest = Fraction(value).limit_denominator(_COARSEST_DENOMINATOR)
    return math.isclose(nearest, value, rel_tol=1e-13, abs_tol=1e-13)


def centres(
    values: Floats, distinct: Floats, limits: tuple[float, float] = UNBOUNDED
) -> tuple[float, ...]:
    """Return the mean and its interval, the same for the middle half, `margin` and the median.

    The ``distinct`` values set the widths of the intervals, and none leaves the ``limits``.
    """
    if not len(values):
        return (math.nan,) * 8
    mean, middle = (values.mean(), _middle_mean(values)) if np.ptp(values) else values[[0, 0]]
    if len(distinct) < 2 or not np.ptp(distinct):
        half = 0.0 if len(distinct) > 1 else math.nan
        return (mean, mean - half, mean + half, middle, middle - half, middle + half, half, middle)
    half = float(margin(distinct.std(ddof=1), len(distinct)))
    of_mean = np.clip(mean + _reach_of_mean(distinct, half), *limits)
    of_middle = np.clip(middle + _reach_of_middle(distinct, half), *limits)
    plain = float(margin(values.std(ddof=1), len(values)))
    return (mean, *of_mean.tolist(), middle, *of_middle.tolist(), plain, float(np.median(values)))


def _reach_of_mean(values: Floats, half: float) -> Floats:
    """Return how far the interval of a mean reaches on either side.

    It is Student's, widened on the side of a long tail to that of the bootstrap-t method. For
    zeros and ones it is Wilson's.
    """
    count, mean = len(values), values.mean()
    if np.isin(values, (0, 1)).all():
        square = special.ndtri(1 - ALPHA / 2) ** 2
        reach = math.sqrt(square * (count * mean * (1 - mean) + square / 4))
        return (count * mean + square / 2 + np.array([-reach, reach])) / (count + square) - mean
    if count < _FEWEST_TO_RESAMPLE:
        return np.array([-half, half])
    error = values.std(ddof=1) / math.sqrt(count)
    low, high = -error * np.quantile(_resampled_t(values), [1 - ALPHA / 2, ALPHA / 2])
    return np.array([min(low, -half), max(high, half)])


def _reach_of_middle(values: Floats, half: float) -> Floats:
    """Return the same for the mean of the middle half, by the percentile bootstrap."""
    count = len(values)
    # On few seeds plain percentiles are too narrow, so they are widened to match Student's t.
    tail = special.ndtr(-math.sqrt(count / (count - 1)) * special.stdtrit(count - 1, 1 - ALPHA / 2))
    middles = np.concatenate([_middle_mean(batch) for batch in _resamples(values)])
    low, high = np.quantile(middles, [tail, 1 - tail]) - _middle_mean(values)
    if count < _FEWEST_TO_RESAMPLE:  # no resample reaches beyond the values themselves
        low, high = min(low, -half), max(high, half)
    return np.array([low, high])


def _middle_mean(values: Floats) -> Any:
    count = values.shape[-1]
    return np.sort(values)[..., count // 4 : count - count // 4].mean(axis=-1)


def _resamples(values: Floats) -> Iterator[Floats]:
    """Yield draws with replacement, in batches with a row for each."""
    rng, size = np.random.default_rng(0), max(1, _MOST_VALUES // len(values))
    for done in range(0, _RESAMPLES, size):
        yield values[rng.integers(len(values), size=(min(size, _RESAMPLES - done), len(values)))]


def _resampled_t(values: Floats) -> Floats:
    """Return Student's t of each resample about the mean of the values."""
    # Without a floor, a resample that misses the one odd value would have a boundless t.
    floor, root = values.std(ddof=1) / 4, math.sqrt(len(values))
    return np.concatenate(
        [
            root * (batch.mean(axis=1) - values.mean()) / batch.std(axis=1, ddof=1).clip(floor)
            for batch in _resamples(values)
        ]
    )


def paired_p(gaps: Floats, resamples: int = 9999) -> float:
    """Return the two-sided p-value of a mean gap, or NaN for fewer than two gaps.

    The permutation test is exact for two equal policies, but it takes a lopsided gap with a mean
    of 0 for a difference. So the bootstrap-t test must agree.
    """
    if len(gaps) < 2:
        return math.nan
    if not gaps.any():
        return 1.0
    p = _permutation_p(gaps.tobytes(), resamples)
    if len(gaps) < _FEWEST_TO_RESAMPLE or not np.ptp(gaps):
        return p
    observed = math.sqrt(len(gaps)) * gaps.mean() / gaps.std(ddof=1)
    beyond = (np.sign(observed) * _resampled_t(gaps) >= abs(observed)).mean()
    return max(p, min(1.0, 2 * float(beyond)))


@functools.lru_cache(maxsize=256)  # the report and the terminal ask the same
def _permutation_p(data: bytes, resamples: int) -> float:
    from scipy import stats  # slow to import

    gaps = np.frombuffer(data)
    return stats.permutation_test(
        (gaps,),
        np.mean,
        permutation_type="samples",
        n_resamples=resamples,
        batch=max(1, _MOST_VALUES // gaps.size),
        axis=-1,
        rng=np.random.default_rng(0),
    ).pvalue.item()


def chance_above(values: Floats, others: Floats) -> float:
    """Return the chance that one of the values exceeds one of the others, a tie counting half."""
    if not len(values) or not len(others):
        return math.nan
    from scipy import stats

    ranks = stats.rankdata(np.concatenate([values, others]))[: len(values)]
    return float((ranks.mean() - (len(values) + 1) / 2) / len(others))


def holm(chances: NDArray) -> Floats:
    """Correct p-values so that the chance of any false alarm among them stays below the level."""
    order, tests = chances.argsort(kind="stable"), np.isfinite(chances).sum()  # NaN comes last
    raised = np.maximum.accumulate(chances[order] * (tests - np.arange(len(order))))
    return np.minimum(raised, 1)[order.argsort()]
