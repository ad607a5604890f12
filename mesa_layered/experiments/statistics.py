"""Means with their 95% intervals."""

import math
from typing import Any

import pandas as pd
from scipy import special

INTERVAL = ["mean", "low", "high", "seeds"]


def margin(deviation: Any, count: int) -> Any:
    """Return half the 95% interval of a mean, by Student's t. It is NaN for a single value."""
    return deviation * special.stdtrit(count - 1, 0.975) / math.sqrt(max(count, 1))


def mean_interval(values: "pd.Series[float]") -> tuple[float, float, float, int]:
    """Return the `INTERVAL` of the values that are known."""
    known = values.dropna().astype(float)
    mean, half = float(known.mean()), float(margin(known.std(), len(known)))
    return mean, mean - half, mean + half, len(known)
