"""The paper's comparison: its settings, its figure 4, and tables of the figure's numbers."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from rich.console import Group
from rich.table import Table
from rich.text import Text

from mesa_layered._worlds.model import defaults_of, describe_means, with_margin
from mesa_layered.experiments import Comparison
from mesa_layered.experiments._execution.plan import values_of
from mesa_layered.experiments.results.tables import by_setting, plain_table
from mesa_layered.rescue.model import RescueModel
from mesa_layered.rescue.scenarios import FireTooSmallError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SITE_SIZES = (5, 10, 20, 30, 40, 50, 60)
_PAPERS_POLICY = "neuro-fuzzy"


def paper_settings(settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Add the defaults and the sweep of figure 4, over the site sizes that the map allows."""
    usual = {name: [defaults_of(RescueModel)[name]] for name in ("site_size", "sites", "brigades")}
    chosen = {**usual, "blockades": [False, True], **(settings or {})}
    if "site_size" not in (settings or {}):
        reached = itertools.takewhile(lambda size: _is_reached(size, chosen), _SITE_SIZES)
        chosen["site_size"] = list(reached) or [1]
    return chosen


def _is_reached(size: int, settings: Mapping[str, Any]) -> bool:
    choices = values_of(settings.get("map")), values_of(settings["sites"])
    try:
        for source, sites in itertools.product(*choices):
            RescueModel(policy="none", map=source, site_size=size, sites=sites, rng=0)
    except FireTooSmallError:
        return False
    return True


def paper_tables(comparison: Comparison) -> Group:
    """Return tables of the scores by site size and of the mean losses, to print with Rich."""
    means = Text(describe_means(comparison) + "A score is √(unburned share of the floor area).")
    return Group(*_scores(comparison), _overall(comparison), means)


def _scores(comparison: Comparison) -> Iterator[Table]:
    others = [name for name in comparison.swept if name != "site_size"]
    summary = comparison.summary()
    for label, rows in by_setting(summary[summary["metric"] == "score"], others):
        table = plain_table(
            f"Score in percent, {label}" if label else "Score in percent",
            "size",
            *rows["policy"].unique(),
        )
        for size, group in rows.groupby("site_size"):
            table.add_row(
                str(size),
                *(with_margin(row, 100, 1).replace(" ", "") for _, row in group.iterrows()),
            )
        yield table


def _overall(comparison: Comparison) -> Table:
    pooled = comparison.pooled()
    summary = pooled.summary().set_index(["metric", "policy"])
    lost = summary.loc["lost_fraction"]
    columns = {
        "area lost, %": {policy: with_margin(row, 100, 1) for policy, row in lost.iterrows()}
    }
    if "none" in lost.index:
        columns["as a share of none's"] = (
            (lost["mean"] / lost["mean"]["none"]).map("{:.2f}".format).to_dict()
        )
    if _PAPERS_POLICY in lost.index and len(lost) > 1:
        gaps = pooled.differences(_PAPERS_POLICY, "lost_fraction")
        columns[f"more than {_PAPERS_POLICY}, paired"] = {
            row["policy"]: with_margin(row, 100, 1) for _, row in gaps.iterrows()
        }
    at_release = 100 * summary.loc["lost_at_release"]["mean"].mean()
    table = plain_table(
        f"Over all settings ({at_release:.1f}% had burnt at the release)", "policy", *columns
    )
    for policy in lost.index:
        table.add_row(Text(policy), *(column.get(policy, "") for column in columns.values()))
    return table


def paper_figures(comparison: Comparison) -> dict[str, Any]:
    """Draw the paper's figure 4, as ``score``."""
    return {"score": _score_figure(comparison)}


def _score_figure(comparison: Comparison) -> Figure:
    """Draw the score against the site size, with a panel for each choice of other settings."""
    from matplotlib.figure import Figure  # slow to import

    from mesa_layered.experiments import plots

    colours = {
        "none": plots.GREY,
        "nearest": plots.ORANGE,
        "youngest": plots.BLUE,
        "sector": plots.BLACK,
        "neuro-fuzzy": plots.RED,
        "evolved": plots.GREEN,
    }
    figure = Figure(layout="constrained")
    others = [name for name in comparison.swept if name != "site_size"]
    title = "Figure 4: score against site size"
    for axes, runs in plots.panels(figure, comparison.runs, others, title):
        for policy, rows in runs.groupby("policy", sort=False):
            by_seed = rows.pivot(index="site_size", columns="seed", values="score")
            plots.draw_mean(axes, by_seed, str(policy), colours.get(str(policy)))
        axes.set(
            xlabel="buildings burning at the release", ylabel="score: √(unburned share of area)"
        )
    low, high = figure.axes[0].get_ylim()
    figure.axes[0].set_ylim(max(low, 0), min(high, 1.01))
    plots.add_legend(figure)
    return figure
