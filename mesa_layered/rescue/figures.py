"""The paper's figure 4."""

from matplotlib.figure import Figure

from mesa_layered.experiments import Comparison
from mesa_layered.experiments.plots import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    add_legend,
    draw_mean,
    panels,
)

_COLOURS = {
    "none": GREY,
    "nearest": ORANGE,
    "youngest": BLUE,
    "sector": BLACK,
    "neuro-fuzzy": RED,
    "evolved": GREEN,
}


def score_figure(comparison: Comparison) -> Figure:
    """Draw the score against the site size, with a panel for each choice of other settings."""
    figure = Figure(layout="constrained")
    others = [name for name in comparison.swept if name != "site_size"]
    for axes, runs in panels(figure, comparison.runs, others, "Figure 4: score against site size"):
        for policy, rows in runs.groupby("policy", sort=False):
            by_seed = rows.pivot(index="site_size", columns="seed", values="score")
            draw_mean(axes, by_seed, str(policy), _COLOURS.get(str(policy)))
        axes.set(
            xlabel="buildings burning at the release", ylabel="score: √(unburned share of area)"
        )
    low, high = figure.axes[0].get_ylim()
    figure.axes[0].set_ylim(max(low, 0), min(high, 1.01))
    add_legend(figure)
    return figure
