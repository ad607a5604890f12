"""The paper's figures 2 and 3, from the history of a comparison."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mesa_layered.experiments import Comparison
from mesa_layered.experiments.statistics import margin

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = {
    "random": "#999999",
    "greedy": "#E69F00",
    "auction": "#000000",
    "careful-auction": "#009E73",
    "inner-ga": "#0072B2",
    "outer-ga": "#CC79A7",
    "layered-ga": "#D55E00",
}
_ENERGIES = {
    "energy_max": ("maximum", "#D55E00"),
    "energy": ("average", "#000000"),
    "energy_min": ("minimum", "#0072B2"),
}
_MOST_PANELS = 24


def captures_figure(comparison: Comparison) -> Figure:
    """Draw figure 2: captures against generations, for every policy."""
    figure = Figure(layout="constrained")
    for axes, history in _panels(figure, comparison, "Figure 2: captures per run"):
        for policy, rows in history.groupby("policy", sort=False):
            _draw(axes, rows, "captures_per_run", str(policy), _COLOURS.get(str(policy)))
    _finish(figure, "captures per run")
    return figure


def energy_figure(comparison: Comparison) -> Figure:
    """Draw figure 3: the predators' energy under ``layered-ga``, or else the last policy."""
    policies = list(comparison.runs["policy"].unique())
    policy = "layered-ga" if "layered-ga" in policies else policies[-1]
    figure = Figure(layout="constrained")
    for axes, history in _panels(figure, comparison, f"Figure 3: predators' energy, {policy}"):
        for column, (label, colour) in _ENERGIES.items():
            _draw(axes, history[history["policy"] == policy], column, label, colour)
    _finish(figure, "energy gained in a generation")
    return figure


def _panels(
    figure: Figure, comparison: Comparison, title: str
) -> Iterator[tuple[Axes, pd.DataFrame]]:
    """Yield a panel for each combination of the swept settings."""
    history, swept = comparison.history, comparison.swept
    groups = list(history.groupby(swept, sort=False, dropna=False)) if swept else [((), history)]
    note = "" if len(groups) <= _MOST_PANELS else f"; first {_MOST_PANELS} settings"
    groups = groups[:_MOST_PANELS]
    columns = min(len(groups), 3)
    rows = math.ceil(len(groups) / columns)
    figure.set_size_inches(4.5 + 3.5 * columns, 1.7 + 3 * rows)
    seeds = comparison.runs["seed"].nunique()
    spread = f"mean of {seeds} seeds with its 95% interval" if seeds > 1 else "one seed"
    figure.suptitle(f"{title}\n(moving average; {spread}{note})", parse_math=False)
    for number, (values, group) in enumerate(groups, 1):
        axes = figure.add_subplot(rows, columns, number, sharey=next(iter(figure.axes), None))
        axes.set_title(", ".join(f"{k}={v}" for k, v in zip(swept, values, strict=True)))
        yield axes, group


def _draw(axes: Axes, rows: pd.DataFrame, column: str, label: str, colour: str | None) -> None:
    by_seed = rows.pivot(index="generation", columns="seed", values=column)
    smooth = by_seed.rolling(max(1, len(by_seed) // 50), center=True, min_periods=1).mean()
    mean, half = smooth.mean(axis=1), margin(smooth.std(axis=1), smooth.shape[1])
    (line,) = axes.plot(mean, label=label, color=colour, marker="." if len(mean) < 20 else None)
    axes.fill_between(mean.index, mean - half, mean + half, color=line.get_color(), alpha=0.2, lw=0)


def _finish(figure: Figure, label: str) -> None:
    # The curves set the scale, since with few seeds the bands would flatten them.
    top = (
        max(np.asarray(line.get_ydata()).max() for axes in figure.axes for line in axes.lines)
        or 1.0
    )
    for axes in figure.axes:
        axes.set(xlabel="generation", ylabel=label, ylim=(-0.04 * top, 1.12 * top))
        axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")
