"""The paper's comparison from start to finish."""

import itertools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mesa_layered.experiments import Comparison
from mesa_layered.experiments.plan import values_of
from mesa_layered.rescue.model import POLICIES, RescueModel
from mesa_layered.rescue.scenarios import FireTooSmallError
from mesa_layered.rescue.sources import city_from
from mesa_layered.worlds.model import defaults_of
from mesa_layered.worlds.paper import run_into_folder

_SITE_SIZES = (5, 10, 20, 30, 40, 50, 60)


def paper_settings(settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Complete some settings with the sweep of figure 4: the site sizes that the map allows."""
    usual = {name: [defaults_of(RescueModel)[name]] for name in ("site_size", "sites", "brigades")}
    chosen = {**usual, "blockades": [False, True], **(settings or {})}
    if "site_size" not in (settings or {}):
        reached = itertools.takewhile(lambda size: _is_reached(size, chosen), _SITE_SIZES)
        chosen["site_size"] = list(reached) or [1]
    return chosen


def reproduce(
    policies: Iterable[str] = POLICIES,
    *,
    seeds: int = 20,
    first_seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    out: str | Path | None = None,
) -> tuple[Comparison, Path]:
    """Run `compare` on the rescue world, write its tables and figure, and return where.

    Without ``out`` they go to ``results/rescue``, or beside it if that holds other results.
    """
    settings = paper_settings(settings)
    cities = [city_from(source).digest for source in values_of(settings.get("map"))]
    comparison, folder = run_into_folder(
        "rescue",
        RescueModel,
        policies,
        settings,
        seeds=seeds,
        first_seed=first_seed,
        jobs=jobs,
        out=out,
        cities=cities,
    )

    from mesa_layered.rescue.figures import score_figure  # Matplotlib is slow to import

    score_figure(comparison).savefig(folder / "score.png", dpi=120)
    return comparison, folder


def _is_reached(size: int, settings: Mapping[str, Any]) -> bool:
    choices = values_of(settings.get("map")), values_of(settings["sites"])
    try:
        for source, sites in itertools.product(*choices):
            RescueModel(policy="none", map=source, site_size=size, sites=sites, rng=0)
    except FireTooSmallError:
        return False
    return True
