"""The paper's comparison: its settings, its Table 1 beside our results, and its figures 2 and 3."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from rich.console import Group
from rich.table import Table
from rich.text import Text

from mesa_layered._worlds.model import defaults_of, describe_means, with_margin
from mesa_layered.experiments import Comparison
from mesa_layered.experiments.results.tables import by_setting, plain_table
from mesa_layered.pursuit.model import PursuitModel

if TYPE_CHECKING:  # Matplotlib is slow to import, so only the functions that draw import it
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAIN_SETTINGS = ("predators", "generations", "size", "obstacles", "prey")

# The paper's single-layer method maximises instant reward, so we compare it with inner-ga.
_PAPER = {
    "capture_rate": {"auction": "70", "inner-ga": "73", "layered-ga": "81"},
    "energy": {"auction": "4.04", "inner-ga": "4.94", "layered-ga": "4.87"},
}

# For each metric: its heading, the factor that gives its unit, and its decimals.
_SHOWN = {
    "capture_rate": ("runs with a capture, %", 100, 1),
    "early_capture_rate": ("in the first tenth, %", 100, 1),
    "captures_per_run": ("captures per run", 1, 2),
    "energy": ("energy", 1, 1),
    "situation_value": ("situation value", 1, 2),
    "test_capture_rate": ("test runs with a capture, %", 100, 1),
    "test_cycles": ("cycles in a test run", 1, 1),
}


def paper_settings(settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Add the defaults of the main settings, so that every row of results states them."""
    return {name: [defaults_of(PursuitModel)[name]] for name in _MAIN_SETTINGS} | dict(
        settings or {}
    )


def paper_tables(comparison: Comparison) -> Group:
    """Return the paper's Table 1 beside our results, and related tables, to print with Rich."""
    return Group(*_tables(comparison))


def _tables(comparison: Comparison) -> Iterator[Table | Text]:
    for label, rows in by_setting(comparison.runs, comparison.swept):
        if label:
            yield Text(label, "bold")
        part = dataclasses.replace(comparison, runs=rows) if label else comparison
        yield from _tables_of_one_setting(part)
    yield Text(
        describe_means(comparison)
        + "The paper's figures are for a 20 by 20 torus, a random prey and a team of unstated "
        "size. It gives no unit for energy."
    )


def _tables_of_one_setting(comparison: Comparison) -> Iterator[Table]:
    summary = comparison.summary()
    first = ["capture_rate", "energy", "situation_value"]
    yield _table("Table 1: the last fifth of the generations", summary, first, paper=True)
    rest = [metric for metric in _SHOWN if metric not in first]
    yield _table("Early learning, captures, and the test when frozen", summary, rest)
    policies = set(comparison.runs["policy"])
    if "layered-ga" in policies and len(policies) > 1:
        rates = ["capture_rate", "early_capture_rate", "test_capture_rate"]
        gaps = pd.concat([comparison.differences("layered-ga", rate) for rate in rates])
        lead = gaps.assign(mean=-gaps["mean"], low=-gaps["high"], high=-gaps["low"])
        yield _table("The lead of layered-ga, in points, paired by seed", lead, rates)


def _table(title: str, summary: pd.DataFrame, metrics: list[str], paper: bool = False) -> Table:
    headings = []
    for metric in metrics:
        headings.append(_SHOWN[metric][0])
        if paper and metric in _PAPER:
            headings.append("paper")
    table = plain_table(title, "policy", *headings)
    for policy, group in summary.groupby("policy", sort=False):
        cells = [str(policy)]
        for metric in metrics:
            cells.append(with_margin(group[group["metric"] == metric].iloc[0], *_SHOWN[metric][1:]))
            if paper and metric in _PAPER:
                cells.append(_PAPER[metric].get(str(policy), ""))
        table.add_row(*map(Text, cells))
    return table


def paper_figures(comparison: Comparison) -> dict[str, Any]:
    """Draw the paper's figures 2 and 3, as ``captures`` and ``energy``."""
    return {"captures": _captures_figure(comparison), "energy": _energy_figure(comparison)}


def _captures_figure(comparison: Comparison) -> Figure:
    """Draw figure 2: captures against generations, for every policy."""
    from mesa_layered.experiments import plots

    colours = {
        "random": plots.GREY,
        "greedy": plots.ORANGE,
        "auction": plots.BLACK,
        "careful-auction": plots.GREEN,
        "inner-ga": plots.BLUE,
        "outer-ga": plots.PURPLE,
        "layered-ga": plots.RED,
    }
    figure = _new_figure()
    title = "Figure 2: captures per run"
    for axes, history in plots.panels(figure, comparison.history, comparison.swept, title):
        for policy, rows in history.groupby("policy", sort=False):
            _draw(axes, rows, "captures_per_run", str(policy), colours.get(str(policy)))
    _finish(figure, "captures per run")
    return figure


def _energy_figure(comparison: Comparison) -> Figure:
    """Draw figure 3: the predators' energy under ``layered-ga``, or else the last policy."""
    from mesa_layered.experiments import plots

    curves = {
        "energy_max": ("maximum", plots.RED),
        "energy": ("average", plots.BLACK),
        "energy_min": ("minimum", plots.BLUE),
    }
    policies = list(comparison.runs["policy"].unique())
    policy = "layered-ga" if "layered-ga" in policies else policies[-1]
    figure = _new_figure()
    title = f"Figure 3: predators' energy, {policy}"
    for axes, history in plots.panels(figure, comparison.history, comparison.swept, title):
        for column, (label, colour) in curves.items():
            _draw(axes, history[history["policy"] == policy], column, label, colour)
    _finish(figure, "energy gained in a generation")
    return figure


def _new_figure() -> Figure:
    from matplotlib.figure import Figure

    return Figure(layout="constrained")


def _draw(axes: Axes, rows: pd.DataFrame, column: str, label: str, colour: str | None) -> None:
    from mesa_layered.experiments.plots import draw_mean

    draw_mean(axes, rows.pivot(index="generation", columns="seed", values=column), label, colour)


def _finish(figure: Figure, label: str) -> None:
    from mesa_layered.experiments.plots import add_legend

    # The curves set the scale, since with few seeds the bands would flatten them.
    top = (
        max(np.asarray(line.get_ydata()).max() for axes in figure.axes for line in axes.lines)
        or 1.0
    )
    for axes in figure.axes:
        axes.set(xlabel="generation", ylabel=label, ylim=(-0.04 * top, 1.12 * top))
    add_legend(figure)
