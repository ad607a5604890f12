"""The paper's comparison from start to finish."""

import inspect
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mesa_layered.experiments import Comparison, compare
from mesa_layered.experiments.folder import ResultFolder
from mesa_layered.pursuit.model import POLICIES, PursuitModel

MAIN_SETTINGS = {
    name: inspect.signature(PursuitModel).parameters[name].default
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
    policies = [policies] if isinstance(policies, str) else list(policies)
    settings = {**MAIN_SETTINGS, **(settings or {})}
    experiment = {
        "world": "pursuit",
        "world_version": PursuitModel.version,
        "policies": policies,
        "seeds": seeds,
        "first_seed": first_seed,
        "settings": settings,
    }
    folder = ResultFolder(Path(out or "results/pursuit"), experiment, or_next=out is None)
    comparison = compare(
        PursuitModel, policies, seeds=seeds, first_seed=first_seed, settings=settings, jobs=jobs
    )
    folder.write({"runs": comparison.runs, "summary": comparison.summary()})

    from mesa_layered.pursuit import figures  # Matplotlib is slow to import

    figures.captures_figure(comparison).savefig(folder.path / "captures.png", dpi=120)
    figures.energy_figure(comparison).savefig(folder.path / "energy.png", dpi=120)
    return comparison, folder.path
