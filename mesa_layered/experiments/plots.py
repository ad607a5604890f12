"""Figures of a comparison."""

import itertools
import math
from collections.abc import Iterator, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mesa_layered.experiments.results.measurements import Measurements
from mesa_layered.experiments.results.statistics import UNBOUNDED, margin
from mesa_layered.experiments.results.tables import by_setting

# Okabe and Ito's colours, which colour-blind readers can tell apart.
GREY, ORANGE, BLACK, GREEN = "#999999", "#E69F00", "#000000", "#009E73"
BLUE, PURPLE, RED, SKY = "#0072B2", "#CC79A7", "#D55E00", "#56B4E9"

_MOST_PANELS, _MOST_CURVES = 24, 4
_LONGEST_LABEL = 30
_FINAL = " final"


def default_figures(comparison: Measurements) -> dict[str, Figure]:
    """Draw each run's main metric, and the course of the first few that have one."""
    figures = {
        f"{name} by seed": _seeds_figure(comparison, name) for name in comparison.metrics[:1]
    }
    labels = {"policy", "seed", *comparison.settings}
    time, *series = [name for name in comparison.history if name not in labels] or [""]
    series.sort(key=[*comparison.metrics, *series].index)
    return figures | {
        f"{name} by {time}": _curve_figure(comparison, str(time), str(name))
        for name in series[:_MOST_CURVES]
    }


def panels(
    figure: Figure, table: pd.DataFrame, swept: Sequence[str], title: str, note: str = ""
) -> Iterator[tuple[Axes, pd.DataFrame]]:
    """Size and title a figure, and yield axes and rows for each combination of ``swept``."""
    groups = list(by_setting(table, swept))
    if len(groups) > _MOST_PANELS:
        note += f"; first {_MOST_PANELS} settings"
    groups = groups[:_MOST_PANELS]
    columns = min(len(groups), 3)
    rows = math.ceil(len(groups) / columns)
    figure.set_size_inches(4.5 + 3.5 * columns, 1.2 + 3 * rows)
    seeds = table["seed"].nunique()
    spread = f"mean of {seeds} seeds with its 95% confidence interval" if seeds > 1 else "one seed"
    figure.suptitle(_literal(f"{title}\n({spread}{note})"))
    for number, (label, group) in enumerate(groups, 1):
        axes = figure.add_subplot(rows, columns, number, sharey=next(iter(figure.axes), None))
        axes.set_title(_literal(label))
        axes.grid(alpha=0.3)
        yield axes, group


def draw_mean(
    axes: Axes,
    by_seed: pd.DataFrame,
    label: str,
    colour: str | None,
    style: str = "-",
    limits: tuple[float, float] = UNBOUNDED,
) -> None:
    """Draw the mean of a column for each seed, with Student's interval as a band."""
    mean, half = by_seed.mean(axis=1), margin(by_seed.std(axis=1), by_seed.count(axis=1))
    marker = "." if len(mean) < 20 else None
    (line,) = axes.plot(mean, label=_short(label), color=colour, marker=marker, linestyle=style)
    low, high = (mean - half).clip(*limits), (mean + half).clip(*limits)
    axes.fill_between(mean.index, low, high, color=line.get_color(), alpha=0.2, lw=0)


def add_legend(figure: Figure) -> None:
    """Name the curves, beside the panels."""
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.lines}
    figure.legend(lines.values(), [f" {label}" for label in lines], loc="outside right center")


def _curve_figure(comparison: Measurements, time: str, name: str) -> Figure:
    figure = Figure(layout="constrained")
    looks = itertools.product(["-", "--", ":"], [BLACK, RED, BLUE, GREEN, ORANGE, PURPLE, SKY])
    look_of = dict(zip(comparison.runs["policy"].unique(), itertools.cycle(looks)))
    labels = ["policy", "seed", *comparison.settings]
    ends = comparison.history.groupby(labels, dropna=False)[time].max()
    note = ";\na run that has ended keeps its last value" if ends.nunique() > 1 else ""
    history = comparison.history[[*labels, time, name]]
    # A curve's last point may be the mean of a stretch, and the metric is the very last value.
    results = comparison.runs[labels].assign(**{_FINAL: comparison.runs.get(name)})
    limits = comparison.metric_ranges.get(name, UNBOUNDED)
    drawn = panels(figure, history.merge(results), comparison.swept, f"{name} by {time}", note)
    for axes, panel in drawn:
        for policy, rows in panel.groupby("policy", sort=False):
            style, colour = look_of[policy]
            by_seed = _on_common_times(rows, time, name, panel[time].max())
            draw_mean(axes, by_seed, str(policy), colour, style, limits)
        axes.set(xlabel=_literal(time), ylabel=_literal(name))
    add_legend(figure)
    return figure


def _on_common_times(rows: pd.DataFrame, time: str, name: str, end: float) -> pd.DataFrame:
    """Return a column for each seed, up to ``end``, so that no mean is of the survivors alone."""
    by_seed = rows.pivot_table(name, time, "seed")
    if by_seed.empty:
        return by_seed
    # Runs of unequal length were sampled at other times.
    by_seed = by_seed.reindex(by_seed.index.union([end])).interpolate("index", limit_area="inside")
    lasts = rows.groupby("seed")[[time, name, _FINAL]].last()
    for seed, stop, last, final in lasts.reindex(by_seed.columns).itertuples():
        by_seed.loc[by_seed.index > stop, seed] = last if pd.isna(final) else final
    return by_seed


def _seeds_figure(comparison: Measurements, metric: str) -> Figure:
    figure, summary = Figure(layout="constrained"), comparison.summary()
    means = dict(by_setting(summary[summary["metric"] == metric], comparison.swept)).values()
    drawn = panels(figure, comparison.runs, comparison.swept, f"{metric}, with a dot for each seed")
    for (axes, runs), rows in zip(drawn, means, strict=False):
        places = {policy: -row for row, policy in enumerate(comparison.runs["policy"].unique())}
        axes.scatter(runs[metric], runs["policy"].map(places), 14, BLUE, alpha=0.4, lw=0)
        axes.hlines(rows["policy"].map(places) - 0.2, rows["low"], rows["high"], RED, lw=2)
        axes.scatter(rows["mean"], rows["policy"].map(places) - 0.2, 30, RED)
        axes.set_yticks(list(places.values()), [_short(policy) for policy in places])
        axes.set(xlabel=_literal(metric), ylim=(0.3 - len(places), 0.5))
        axes.xaxis.set_major_locator(MaxNLocator(5))
    return figure


def _short(label: str) -> str:
    return _literal(label if len(label) <= _LONGEST_LABEL else f"…{label[1 - _LONGEST_LABEL :]}")


def _literal(text: str) -> str:
    """Stop Matplotlib from reading text as mathematics."""
    return text.replace("$", r"\$")
