"""The running mean and standard deviation of features and rewards, which set a learner's scales.

Such moments never forget, and one wild value can ruin them. So a learner also keeps a small sample
of its recent situations. If a feature's moments clearly disagree with the sample, they start again
from it.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mesa_layered._core.blocks import Block, SavedKeys
from mesa_layered._core.kernels import Floats, Record, Records, Vector, kernel, rare_kernel, record
from mesa_layered._core.layouts import Array
from mesa_layered._core.streams import scramble

MOMENTS = record(count="f8", mean="f8", squares="f8")
"""The count and the mean of some values, and the sum of their squared deviations."""

FEATURE_MEMBERS: dict[str, Any] = {
    "sampler": record(situations="i8", wait="i8", filled="i8", restarts="i8"),
    "feature_stats": Array(MOMENTS),
    "feature_samples": Array("f8", ndim=2),  # a row for each feature
}
"""What a block needs for `sample_situation`."""

SAVED_SAMPLE = {"sampler": "sampler", "samples": "feature_samples"}

_SAMPLE = 16  # situations
_LONGEST_STRIDE = 48  # situations from one in the sample to the next, until moments have restarted
_WINSOR_LIMIT = 5.0  # standard deviations
_WINSOR_FROM = 20  # values
_COLLAPSE = 100.0  # a fall of a spread that calls for a restart, even if the feature is a slow one


class Tolerance(NamedTuple):
    """How far a feature may change before its moments start again.

    Attributes:
        growth: The factor by which its spread may rise.
        shrinkage: The factor by which its spread may fall.
        shift: How far its centre may move, in standard deviations.
    """

    growth: float
    shrinkage: float
    shift: float


def feature_shapes(n_features: int) -> dict[str, Any]:
    """Return the shapes of the arrays in `FEATURE_MEMBERS`."""
    return {"feature_stats": n_features, "feature_samples": (n_features, _SAMPLE)}


def load_sample(block: Block, keys: SavedKeys, data: Mapping[str, Any]) -> None:
    """Load `SAVED_SAMPLE` and other members that format 1 lacks, after the feature statistics."""
    if "sampler" in data:
        block.load_data(keys, data)
    else:
        block["sampler"]["situations"] = min(block["feature_stats"]["count"][0], 2**53)
    if min(block["sampler"]["situations"], block["sampler"]["filled"]) < 0:
        raise ValueError("its sample of situations is out of range.")


@kernel
def observe(moments: Record, value: float, weight: float) -> None:
    """Add a value to the moments, by Welford's method."""
    moments.count += weight
    deviation = value - moments.mean
    moments.mean += deviation * (weight / moments.count)
    moments.squares += weight * deviation * (value - moments.mean)


@kernel
def observe_winsorized(moments: Record, value: float) -> None:
    """Add a value to the moments. One that is far out counts as if it were only fairly far."""
    deviation, count = value - moments.mean, moments.count
    if deviation**2 * count > _WINSOR_LIMIT**2 * moments.squares > 0 and count >= _WINSOR_FROM:
        value = moments.mean + np.sign(deviation) * _WINSOR_LIMIT * spread(moments)
    observe(moments, value, 1.0)


@kernel
def limit_count(moments: Record, most: float) -> None:
    """Let the values so far weigh no more than so many, so that old ones fade exponentially."""
    if moments.count > most:
        moments.squares *= most / moments.count
        moments.count = most


@kernel
def spread(moments: Record) -> float:
    """Return the standard deviation, or 1 while all the values seen are equal."""
    variance = moments.squares / max(moments.count, 1.0)
    return np.sqrt(variance) if variance > 0.0 else 1.0


@kernel
def sample_situation(owner: Record, situation: Vector) -> bool:
    """Perhaps add a situation, or one of its rows, to the sample. Return True when that is full.

    A sample spans a quarter of the life so far, up to a limit. Each restart raises the limit.
    """
    sampler, width = owner.sampler, len(owner.feature_stats)
    sampler.situations += 1
    sampler.wait -= 1
    if sampler.wait > 0 or width == 0:
        return False
    place = sampler.filled % _SAMPLE
    first = place % (len(situation) // width) * width
    for feature in range(width):
        owner.feature_samples[feature, place] = situation[first + feature]
    longest = _LONGEST_STRIDE << min(max(sampler.restarts - 2, 0), 3)
    stride = min(max(sampler.situations // (4 * _SAMPLE), 2), longest)
    # An even stride could miss all of a feature's cycle.
    jitter = np.int64(scramble(np.uint64(sampler.situations)) >> np.uint64(1))
    sampler.wait, sampler.filled = 1 + jitter % (2 * stride - 1), (place + 1) % _SAMPLE
    return sampler.filled == 0


@rare_kernel
def restart_if_outdated(
    moments: Record, sample: Floats, tolerance: Tolerance, count: float
) -> bool:
    """Set a feature's moments to those of its full sample, if they differ clearly. Tell whether.

    Args:
        moments: The running moments.
        sample: Recent values, in the order in which they came. They are left sorted.
        tolerance: What counts as a clear difference.
        count: The number of values that the sample then counts for.
    """
    path = _path_length(sample)
    insertion_sort(sample)
    # For normal values, each of these two is near the standard deviation. Neither heeds an outlier.
    wide, narrow = (sample[-2] - sample[1]) / 2.6, (sample[-5] - sample[4]) / 1.15
    centre, before = (sample[4] + sample[-5]) / 2, spread(moments)
    if moments.squares == 0.0:
        wide = wide or (sample[-1] - sample[0]) / 4
        is_outdated = True
    else:
        # A feature that changes slowly shows only a part of its range in one sample.
        is_representative = path > 8 * wide
        has_moved = (
            wide * tolerance.shrinkage < before
            or abs(centre - moments.mean) > tolerance.shift * before
        )
        is_outdated = narrow > tolerance.growth * before or wide * _COLLAPSE < before
        is_outdated |= has_moved and is_representative
    if not is_outdated or wide <= 1e-12 * abs(centre):  # so small a spread is rounding error
        return False
    moments.count, moments.mean, moments.squares = count, centre, count * wide**2
    return True


@kernel
def _path_length(values: Floats) -> float:
    """Return the sum of the steps from each value to the next, without the two longest."""
    total, longest, second = 0.0, 0.0, 0.0
    for index in range(1, len(values)):
        step = abs(values[index] - values[index - 1])
        total += min(step, second)
        longest, second = max(longest, step), max(second, min(longest, step))
    return total


@kernel
def insertion_sort(values: Records) -> None:
    """Sort a few values in place."""
    for start in range(1, len(values)):
        place = start
        while place and values[place] < values[place - 1]:
            values[place], values[place - 1] = values[place - 1], values[place]
            place -= 1
