"""The paper's figures 2 and 3, from the history of a comparison."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mesa_layered.experiments import Comparison
from mesa_layered.experiments.plots import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    add_legend,
    draw_mean,
    panels,
)

_COLOURS = {
    "random": GREY,
    "greedy": ORANGE,
    "auction": BLACK,
    "careful-auction": GREEN,
    "inner-ga": BLUE,
    "outer-ga": PURPLE,
    "layered-ga": RED,
}
_ENERGIES = {
    "energy_max": ("maximum", RED),
    "energy": ("average", BLACK),
    "energy_min": ("minimum", BLUE),
}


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
    return panels(figure, comparison.history, comparison.swept, title)


def _draw(axes: Axes, rows: pd.DataFrame, column: str, label: str, colour: str | None) -> None:
    draw_mean(axes, rows.pivot(index="generation", columns="seed", values=column), label, colour)


def _finish(figure: Figure, label: str) -> None:
    # The curves set the scale, since with few seeds the bands would flatten them.
    top = (
        max(np.asarray(line.get_ydata()).max() for axes in figure.axes for line in axes.lines)
        or 1.0
    )
    for axes in figure.axes:
        axes.set(xlabel="generation", ylabel=label, ylim=(-0.04 * top, 1.12 * top))
    add_legend(figure)
