"""The settings and figures of the paper's comparison."""

from collections.abc import Mapping
from typing import Any

from mesa_layered._worlds.model import defaults_of
from mesa_layered.experiments import Comparison
from mesa_layered.pursuit.model import PursuitModel

_MAIN_SETTINGS = ("predators", "generations", "size", "obstacles", "prey")


def paper_settings(settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Complete some settings with the main ones, so that every row of results states them."""
    return {name: [defaults_of(PursuitModel)[name]] for name in _MAIN_SETTINGS} | dict(
        settings or {}
    )


def paper_figures(comparison: Comparison) -> dict[str, Any]:
    """Draw the paper's figures 2 and 3, as ``captures`` and ``energy``."""
    from mesa_layered.pursuit.figures import captures_figure, energy_figure  # imports Matplotlib

    return {"captures": captures_figure(comparison), "energy": energy_figure(comparison)}
