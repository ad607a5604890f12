"""The centre and scale of each column, which turn its values into the z-scores of linear terms."""

import numpy as np

from mesa_layered._core.kernels import Record, Singles, kernel, rare_kernel
from mesa_layered._core.simd import add_up, clip
from mesa_layered.learners._running_stats import insertion_sort
from mesa_layered.learners.rules.memory import FARTHEST, as_stored
from mesa_layered.learners.rules.terms import LINEAR_LIMIT
from mesa_layered.learners.rules.vectors import LANES, load, repeat

_SAMPLE = 15  # values, for a median
_WINSOR_LIMIT = 12.0  # median deviations


@rare_kernel
def rescale(base: Record, spare: Singles) -> None:
    """Give a new centre and scale to each feature whose z-scores no longer look like z-scores."""
    for feature in range(base.n_features):
        axis, values = base.axes[feature], base.cases[feature]
        if not axis.unit:
            continue
        if axis.scale:
            scale = axis.scale / axis.unit
            mean, deviation = _moments(
                values, base.n_cases, as_stored(axis, axis.centre), 8 * scale
            )
            if abs(mean) < 0.2 * scale and 0.8 * scale < deviation < 1.25 * scale:
                continue
        mean, deviation = _robust_moments(values, base.n_cases, spare)
        centre, scale = axis.origin + axis.unit * mean, axis.unit * deviation
        if scale <= 1e-12 * abs(centre):  # the feature is constant for now
            scale = axis.scale or axis.unit
        if axis.scale:
            shift = (centre - axis.centre) / axis.scale
            _rescale_weights(base, 1 + feature, shift, scale / axis.scale)
        axis.centre, axis.scale = centre, scale


@kernel
def _rescale_weights(base: Record, term: int, shift: float, factor: float) -> None:
    """Keep the values as they were, though a linear term has a new centre and scale."""
    # The term was level beyond its limit, so its weights say nothing of what lies there.
    shift, factor = max(-LINEAR_LIMIT, min(shift, LINEAR_LIMIT)), min(factor, 2.0)
    action_term = len(base.row)
    for weights in base.weights:
        weights[0] += weights[term] * shift
        weights[term] *= factor
        if len(base.levels):
            weights[action_term] += weights[action_term + term] * shift
            weights[action_term + term] *= factor


@kernel
def _robust_moments(values: Singles, count: int, spare: Singles) -> tuple[float, float]:
    """Return the mean and standard deviation of values, winsorized around their median."""
    sample = spare[: min(count, _SAMPLE)]
    for index in range(len(sample)):
        sample[index] = values[(2 * index + 1) * count // (2 * len(sample))]
    insertion_sort(sample)
    median, n_equal = np.float64(sample[len(sample) // 2]), 0
    for index in range(len(sample)):
        sample[index] = abs(sample[index] - median)
        if not sample[index]:
            n_equal += 1
    insertion_sort(sample)
    limit = _WINSOR_LIMIT * sample[(n_equal + len(sample) - 1) // 2]
    if not limit:  # the values that differ are rare, and set the scale alone
        for index in range(count):
            limit = max(limit, abs(values[index] - median))
    mean, deviation = _moments(values, count, median, limit)
    return median + mean, deviation


@rare_kernel
def _moments(values: Singles, count: int, centre: float, limit: float) -> tuple[float, float]:
    """Return the mean and standard deviation of the values less a centre, each within a limit."""
    limit = max(limit, 1 / FARTHEST)
    sums, squares, whole = repeat(0.0), repeat(0.0), count // LANES * LANES
    for index in range(0, whole, LANES):
        shares = clip((load(values, index) - centre) * (1 / limit), -1.0, 1.0)
        sums += shares
        squares += shares * shares
    total, total_square = np.float64(add_up(sums)), np.float64(add_up(squares))
    for index in range(whole, count):
        share = max(-1.0, min((values[index] - centre) / limit, 1.0))
        total, total_square = total + share, total_square + share**2
    variance = max(total_square / count - (total / count) ** 2, 0.0)
    return limit * total / count, limit * np.sqrt(variance)
