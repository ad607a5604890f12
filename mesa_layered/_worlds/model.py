"""The base of both worlds' models: the seed, the agents' ids, and the reporting of results."""

import inspect
import math
from collections.abc import Iterable
from typing import Any

import mesa
import numpy as np

from mesa_layered._core import checks
from mesa_layered.experiments import Comparison


class WorldModel(mesa.Model):
    """A model that takes its seed as ``rng``, or as ``seed`` among its ``extra`` arguments."""

    _making_agents = True
    """Whether a `RowAgent` may be created now."""

    def __init__(
        self, rng: np.random.Generator | int | None, extra: dict[str, Any], world: type
    ) -> None:
        self.seed = _choose_seed(rng, extra.pop("seed", None))
        for name in extra:
            checks.one_of("setting", name, list(defaults_of(world)))
        self._last_agent_id = 0
        super().__init__(rng=self.seed)

    def register_agent(self, agent: Any) -> None:
        """Register a new agent. Mesa calls this method when an agent is created."""
        # Mesa 3.3 counts ids in a table of all models ever made, which keeps them in memory.
        if getattr(mesa.Agent, "_ids", {}).pop(self, None):
            agent.unique_id = self._last_agent_id = self._last_agent_id + 1
        super().register_agent(agent)


class MetricsCollector(mesa.DataCollector):
    """Collects a model's seed and ``metrics``. It is much faster than a reporter for each."""

    def __init__(self, metrics: Iterable[str]) -> None:
        super().__init__(dict.fromkeys((*metrics, "seed"), "metrics"))
        # Mesa 3.4 and later note the time of each row, and batch_run finds the rows by it.
        self._times = getattr(self, "_collection_steps", None)

    def collect(self, model: Any) -> None:
        """Add a row with the model's current metrics."""
        columns = self.model_vars
        for name, value in model.metrics.items():
            columns[name].append(value)
        columns["seed"].append(model.seed)
        if self._times is not None:
            self._times.append(model.time)


def defaults_of(world: type) -> dict[str, Any]:
    """Return each setting of a world's model with its default."""
    parameters = inspect.signature(world).parameters.values()
    return {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}


def _choose_seed(rng: np.random.Generator | int | None, seed: int | None) -> int:
    if seed is not None and rng is not None:
        raise ValueError(f"Give the seed once, not as both seed={seed!r} and rng={rng!r}.")
    given = rng if seed is None else seed
    if given is None or isinstance(given, np.random.Generator):
        return int(np.random.default_rng(given).integers(2**53))
    return checks.whole_number("The seed", given, 0, 2**128)


def describe_means(comparison: Comparison) -> str:
    """Return a sentence that explains the numbers that `with_margin` formats."""
    seeds = comparison.runs["seed"].nunique()
    return f"Means of {seeds} seeds ± their 95% intervals. " if seeds > 1 else "One seed. "


def with_margin(row: Any, factor: float, decimals: int) -> str:
    """Format a row of a summary, or of differences, as a mean ± its margin of error."""
    mean, margin = row["mean"] * factor, row["margin"] * factor
    if math.isnan(mean):
        return "-"
    return f"{mean:z.{decimals}f}" + ("" if math.isnan(margin) else f" ± {margin:.{decimals}f}")
