"""Figures with a panel for each choice of settings."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mesa_layered.experiments.statistics import margin
from mesa_layered.worlds.paper import by_setting

_MOST_PANELS = 24


def panels(
    figure: Figure, table: pd.DataFrame, swept: Sequence[str], title: str, method: str = ""
) -> Iterator[tuple[Axes, pd.DataFrame]]:
    """Size and title a figure, and yield axes and rows for each combination of ``swept``."""
    groups = list(by_setting(table, swept))
    note = "" if len(groups) <= _MOST_PANELS else f"; first {_MOST_PANELS} settings"
    groups = groups[:_MOST_PANELS]
    columns = min(len(groups), 3)
    rows = math.ceil(len(groups) / columns)
    figure.set_size_inches(4.5 + 3.5 * columns, 1.7 + 3 * rows)
    seeds = table["seed"].nunique()
    spread = f"mean of {seeds} seeds with its 95% interval" if seeds > 1 else "one seed"
    figure.suptitle(f"{title}\n({method}{spread}{note})", parse_math=False)
    for number, (label, group) in enumerate(groups, 1):
        axes = figure.add_subplot(rows, columns, number, sharey=next(iter(figure.axes), None))
        axes.set_title(label, parse_math=False)
        axes.grid(alpha=0.3)
        yield axes, group


def draw_mean(axes: Axes, by_seed: pd.DataFrame, label: str, colour: str | None) -> None:
    """Draw the mean of a column for each seed, with its interval as a band."""
    mean, half = by_seed.mean(axis=1), margin(by_seed.std(axis=1), by_seed.shape[1])
    (line,) = axes.plot(mean, label=label, color=colour, marker="." if len(mean) < 20 else None)
    axes.fill_between(mean.index, mean - half, mean + half, color=line.get_color(), alpha=0.2, lw=0)


def add_legend(figure: Figure) -> None:
    """Name the first panel's curves, beside the panels."""
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")
