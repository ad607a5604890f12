"""The settings and the figure of the paper's comparison."""

import itertools
from collections.abc import Mapping
from typing import Any

from mesa_layered._worlds.model import defaults_of
from mesa_layered.experiments import Comparison
from mesa_layered.experiments._execution.plan import values_of
from mesa_layered.rescue.model import RescueModel
from mesa_layered.rescue.scenarios import FireTooSmallError

_SITE_SIZES = (5, 10, 20, 30, 40, 50, 60)


def paper_settings(settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Complete some settings with the sweep of figure 4: the site sizes that the map allows."""
    usual = {name: [defaults_of(RescueModel)[name]] for name in ("site_size", "sites", "brigades")}
    chosen = {**usual, "blockades": [False, True], **(settings or {})}
    if "site_size" not in (settings or {}):
        reached = itertools.takewhile(lambda size: _is_reached(size, chosen), _SITE_SIZES)
        chosen["site_size"] = list(reached) or [1]
    return chosen


def paper_figures(comparison: Comparison) -> dict[str, Any]:
    """Draw the paper's figure 4, as ``score``."""
    from mesa_layered.rescue.figures import score_figure  # imports Matplotlib

    return {"score": score_figure(comparison)}


def _is_reached(size: int, settings: Mapping[str, Any]) -> bool:
    choices = values_of(settings.get("map")), values_of(settings["sites"])
    try:
        for source, sites in itertools.product(*choices):
            RescueModel(policy="none", map=source, site_size=size, sites=sites, rng=0)
    except FireTooSmallError:
        return False
    return True
