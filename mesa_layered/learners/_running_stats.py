"""What an adaptive case base knows of the size of its features and rewards."""

import numpy as np

from mesa_layered._core.kernels import Record, Vector, kernel, record

MOMENTS = record(count="f8", mean="f8", squares="f8")


def scales_type(n_features: int) -> np.dtype[np.void]:
    """Return the record of running moments. Errors are rewards less the fitness expected."""
    return record(rewards=MOMENTS, errors=MOMENTS, features=(MOMENTS, (n_features,)))


@kernel
def observe(moments: Record, value: float, weight: float) -> None:
    """Add a value to a running mean and spread, by Welford's method."""
    moments.count += weight
    surprise = value - moments.mean
    moments.mean += surprise * (weight / moments.count)
    moments.squares += weight * surprise * (value - moments.mean)


@kernel
def observe_situation(base: Record, situation: Vector, weight: float) -> None:
    """Add a situation to the moments of each feature."""
    for feature in range(len(base.offspring)):
        observe(base.scales.features[feature], situation[feature], weight)


@kernel
def spread(moments: Record) -> float:
    """Return the standard deviation, or 1 while all the values seen are equal."""
    variance = moments.squares / max(moments.count, 1.0)
    return np.sqrt(variance) if variance > 0.0 else 1.0


@kernel
def feature_weight(base: Record, feature: int) -> float:
    """Weigh a feature so that an adaptive distance is a mean of standard deviations."""
    if not base.settings.adaptive:
        return 1.0
    return 1.0 / (spread(base.scales.features[feature]) * len(base.offspring))


@kernel
def noise_share(base: Record) -> float:
    """Return the spread of rewards around their cases' fitness, as a share of their spread."""
    errors = base.scales.errors
    return np.sqrt((errors.squares / spread(base.scales.rewards) ** 2 + 1.0) / (errors.count + 1.0))
