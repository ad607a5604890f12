"""Intervals and tests. Resampling is seeded, so the same runs give the same figures."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from mesa_layered.kernels import Floats

ALPHA = 0.05

_FEWEST_TO_RESAMPLE = 6
_MOST_VALUES = 2_000_000  # in memory at once


def margin(deviation: Any, count: Any) -> Any:
    """Return half the 95% interval of a mean, by Student's t. It is NaN for a single value."""
    return deviation * special.stdtrit(count - 1, 1 - ALPHA / 2) / np.sqrt(np.maximum(count, 1))


def centres(values: Floats) -> tuple[float, ...]:
    """Return the mean and its bootstrap interval, the same for the middle half, and `margin`."""
    count = len(values)
    if count < 2 or np.ptp(values) == 0:
        value = values[0] if count else math.nan
        nothing = 0.0 if count > 1 else math.nan
        return (*(value, value + nothing, value + nothing) * 2, nothing)
    from scipy import stats  # slow to import

    def both(samples: Floats, axis: int) -> Floats:
        return np.stack([samples.mean(axis), stats.trim_mean(samples, 0.25, axis=axis)])

    # On few seeds plain percentiles are too narrow, so they are widened to match Student's t.
    reach = math.sqrt(count / (count - 1)) * special.stdtrit(count - 1, 1 - ALPHA / 2)
    bootstrap: Any = stats.bootstrap  # its stubs lack statistics with two values
    low, high = bootstrap(
        (values,),
        both,
        n_resamples=4999,
        batch=max(1, _MOST_VALUES // count),
        confidence_level=min(1 - 2 * special.ndtr(-reach), 1 - 1e-12),
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    middles, half = both(values, -1), float(margin(values.std(ddof=1), count))
    if count < _FEWEST_TO_RESAMPLE:  # no resample reaches beyond the values themselves
        low, high = np.minimum(low, middles - half), np.maximum(high, middles + half)
    return (*np.column_stack([middles, low, high]).ravel().tolist(), half)


def paired_p(gaps: Floats, resamples: int = 9999) -> Any:
    """Return the two-sided chance of such a mean gap, were each as likely to have either sign.

    The pairs lie along the last axis.
    """
    if gaps.shape[-1] < 2 or not gaps.any():
        return 1.0
    return _permutation_p(gaps.tobytes(), gaps.shape, resamples)


@functools.lru_cache(maxsize=256)  # the report and the terminal ask the same
def _permutation_p(data: bytes, shape: tuple[int, ...], resamples: int) -> Any:
    from scipy import stats

    gaps = np.frombuffer(data).reshape(shape)
    return stats.permutation_test(
        (gaps,),
        np.mean,
        permutation_type="samples",
        n_resamples=resamples,
        batch=max(1, _MOST_VALUES // gaps.size),
        axis=-1,
        rng=np.random.default_rng(0),
    ).pvalue


def chance_above(values: Floats, others: Floats) -> float:
    """Return the chance that one of the values exceeds one of the others, a tie counting half."""
    if not len(values) or not len(others):
        return math.nan
    from scipy import stats

    ranks = stats.rankdata(np.concatenate([values, others]))[: len(values)]
    return float((ranks.mean() - (len(values) + 1) / 2) / len(others))


def holm(chances: NDArray) -> Floats:
    """Correct p-values so that the chance of any false alarm among them stays below the level."""
    order = chances.argsort(kind="stable")
    raised = np.maximum.accumulate(chances[order] * np.arange(len(order), 0, -1))
    return np.minimum(raised, 1)[order.argsort()]
