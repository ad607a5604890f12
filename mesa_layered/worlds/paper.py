"""What the tables of both papers share."""

import math
from typing import Any

from mesa_layered.experiments import Comparison


def describe_means(comparison: Comparison) -> str:
    """Say what `with_margin` shows."""
    seeds = comparison.runs["seed"].nunique()
    return f"Means of {seeds} seeds ± their 95% intervals. " if seeds > 1 else "One seed. "


def with_margin(row: Any, factor: float, decimals: int) -> str:
    """Write a row of a summary, or of differences, as a mean ± its margin."""
    mean, margin = row["mean"] * factor, row["margin"] * factor
    if math.isnan(mean):
        return "-"
    return f"{mean:z.{decimals}f}" + ("" if math.isnan(margin) else f" ± {margin:.{decimals}f}")
