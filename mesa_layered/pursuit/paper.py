"""The paper's comparison from start to finish."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mesa_layered.experiments import Comparison
from mesa_layered.pursuit.model import POLICIES, PursuitModel
from mesa_layered.worlds.model import defaults_of
from mesa_layered.worlds.paper import run_into_folder

MAIN_SETTINGS = {
    name: defaults_of(PursuitModel)[name]
    for name in ("predators", "generations", "size", "obstacles", "prey")
}
"""The settings that every row of results states, with their defaults."""


def reproduce(
    policies: Iterable[str] = POLICIES,
    *,
    seeds: int = 20,
    first_seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    out: str | Path | None = None,
) -> tuple[Comparison, Path]:
    """Run `compare` on the pursuit world, write its tables and figures, and return where.

    Without ``out`` they go to ``results/pursuit``, or beside it if that holds other results.
    """
    settings = {**MAIN_SETTINGS, **(settings or {})}
    comparison, folder = run_into_folder(
        "pursuit",
        PursuitModel,
        policies,
        settings,
        seeds=seeds,
        first_seed=first_seed,
        jobs=jobs,
        out=out,
    )

    from mesa_layered.pursuit import figures  # Matplotlib is slow to import

    figures.captures_figure(comparison).savefig(folder / "captures.png", dpi=120)
    figures.energy_figure(comparison).savefig(folder / "energy.png", dpi=120)
    return comparison, folder
