"""The running mean and standard deviation of features and rewards, which set a learner's scales."""

import numpy as np

from mesa_layered._core.kernels import Record, kernel, record

MOMENTS = record(count="f8", mean="f8", squares="f8")
"""The count and the mean of some values, and the sum of their squared deviations."""


@kernel
def observe(moments: Record, value: float, weight: float) -> None:
    """Add a value to the moments, by Welford's method."""
    moments.count += weight
    deviation = value - moments.mean
    moments.mean += deviation * (weight / moments.count)
    moments.squares += weight * deviation * (value - moments.mean)


@kernel
def spread(moments: Record) -> float:
    """Return the standard deviation, or 1 while all the values seen are equal."""
    variance = moments.squares / max(moments.count, 1.0)
    return np.sqrt(variance) if variance > 0.0 else 1.0
