"""Searching for good settings with CMA-ES, and checking the winner on fresh seeds."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mesa_layered import checks
from mesa_layered.experiments.comparison import Comparison
from mesa_layered.experiments.loading import ModelSource, model_class_from
from mesa_layered.experiments.plan import Policy, one_policy
from mesa_layered.experiments.rehearsal import rehearse
from mesa_layered.experiments.run import training_seed
from mesa_layered.experiments.search import Search


@dataclasses.dataclass(frozen=True, repr=False)
class Tuning:
    """What `tune` found. Print it for the settings and the verdict.

    Attributes:
        best: The settings that the search settled on.
        check: ``tuned`` against ``default``, on seeds that the search never saw.
        trials: Each candidate's generation, settings and mean metric, or its ``failure``.
    """

    best: dict[str, float]
    check: Comparison
    trials: pd.DataFrame

    def __repr__(self) -> str:
        return f"Best settings: {self.best}\n\n{self.check}"


class _Range:
    """Maps 0 to 1 onto a setting: by ratios if it spans a factor of 100, whole if its ends are."""

    def __init__(self, name: str, ends: Any) -> None:
        if not isinstance(ends, tuple | list) or len(ends) != 2:
            raise TypeError(f"The range of {name} must be (low, high), got {ends!r}.")
        self.low, self.high = (checks.number(f"Each end of {name}", end) for end in ends)
        if self.low >= self.high:
            raise ValueError(f"The range of {name} must rise, got {ends!r}.")
        self.whole = all(isinstance(end, int | np.integer) for end in ends)

    def at(self, share: float) -> float:
        low, high = self.low - self.whole / 2, self.high + self.whole / 2
        by_ratio = self.low > 0 and self.high >= 100 * self.low
        value = low * (high / low) ** share if by_ratio else low + (high - low) * share
        value = float(min(max(value, self.low), self.high))
        return round(value) if self.whole else value


def tune(
    model: ModelSource,
    ranges: Mapping[str, tuple[float, float]],
    metric: Any,
    *,
    policy: Any = None,
    settings: Mapping[str, Any] | None = None,
    lower_is_better: bool | None = None,
    generations: int = 15,
    population: int = 8,
    seeds: int = 3,
    check_seeds: int = 20,
    seed: int = 0,
    steps: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Tuning:
    """Search some settings of a model, or of its learners and GAs, for the best mean of a metric.

    Args:
        model: A Mesa model class, or ``"path/to/model.py:Class"``.
        ranges: The lowest and highest value of each setting, such as ``"learner.exploration"``.
            With two ints, only whole numbers are tried.
        metric: A collected column, an attribute, or ``f(model)``.
        policy: A policy's name, file or arguments; by default the model as it comes.
        settings: Other arguments of the model. The metric is averaged over any that are swept.
        lower_is_better: By default, as the model's attribute of that name says.
        generations: How long the search lasts.
        population: The candidates in a generation.
        seeds: The runs of each candidate under each setting. Every generation has new ones.
        check_seeds: The seeds, from 0, of the final check.
        seed: That of the search.
        steps: As for `compare`.
        jobs: As for `compare`.
        scheduler: As for `compare`.
        progress: Whether to show a progress bar.
    """
    model_class = model_class_from(model)
    _, base = one_policy(model_class, policy)
    spans = {name: _Range(name, ends) for name, ends in ranges.items()}
    checks.whole_number("The number of ranges", len(spans), 1)
    budget = generations, population, seeds, check_seeds, seed, steps, jobs, scheduler, progress
    search = Search(model_class, metric, settings or {}, lower_is_better, *budget)

    def values_at(point: Any) -> dict[str, float]:
        shares = point.clip(0, 1)
        return {key: span.at(x) for (key, span), x in zip(spans.items(), shares, strict=True)}

    def policy_at(point: Any) -> Policy:
        return Policy({**base.arguments, **values_at(point)}, base.changes)

    rehearse(search.job_of({"default": base}), training_seed(seed, 0))
    middle, bounds = np.full(len(spans), 0.5), np.tile([0.0, 1.0], (len(spans), 1))
    trials = [
        {"generation": generation, **values_at(point), search.name: mean, "failure": failure}
        for generation, point, mean, failure in search.trials(policy_at, middle, 0.25, bounds)
    ]
    check = search.check({"default": base, "tuned": policy_at(search.centre)})
    return Tuning(values_at(search.centre), check, pd.DataFrame(trials))
