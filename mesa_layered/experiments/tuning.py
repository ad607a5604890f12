"""Searching for good settings with CMA-ES, and checking the winner on fresh seeds."""

import dataclasses
import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mesa_layered import checks
from mesa_layered.experiments.comparison import Comparison
from mesa_layered.experiments.loading import ModelSource, model_class_from
from mesa_layered.experiments.plan import MAX_RUNS, Job, Policy, one_policy, plan_variants
from mesa_layered.experiments.rehearsal import rehearse
from mesa_layered.experiments.run import training_seed
from mesa_layered.experiments.runner import compare
from mesa_layered.experiments.workers import Workers
from mesa_layered.progress import progress_bar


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
    rng: int = 0,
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
        seeds: The runs of each candidate. Every generation has new ones.
        check_seeds: The seeds, from 0, of the final check.
        rng: The seed of the search.
        steps: As for `compare`.
        jobs: As for `compare`.
        scheduler: As for `compare`.
        progress: Whether to show a progress bar.
    """
    import cmaes

    model_class, settings = model_class_from(model), settings or {}
    _, base = one_policy(model_class, policy)
    spans = {name: _Range(name, ends) for name, ends in ranges.items()}
    checks.whole_number("The number of ranges", len(spans), 1)
    checks.whole_number("population", population, 4, MAX_RUNS)
    for what, count in (
        ("generations", generations),
        ("seeds", seeds),
        ("check_seeds", check_seeds),
    ):
        checks.whole_number(what, count, 1, MAX_RUNS)
    name = metric if isinstance(metric, str) else getattr(metric, "__name__", "metric").strip("<>")
    declared: Collection[str] = getattr(model_class, "lower_is_better", ())
    lower = (
        name in declared
        if lower_is_better is None
        else checks.flag("lower_is_better", lower_is_better)
    )

    def values_at(point: Any) -> dict[str, float]:
        return {
            key: span.at(share) for (key, span), share in zip(spans.items(), point, strict=True)
        }

    def policy_at(point: Any) -> Policy:
        return Policy({**base.arguments, **values_at(point)}, base.changes)

    def job_of(policies: Mapping[str, Policy]) -> Job:
        return Job(
            model_class,
            plan_variants(model_class, policies, settings, seeds),
            {name: metric},
            steps,
        )

    middle = np.full(len(spans), 0.5)
    trial = job_of({"default": base, "middle": policy_at(middle)})
    rehearse(trial, training_seed(rng, 0))
    bounds = np.tile([0.0, 1.0], (len(spans), 1))
    search = cmaes.CMA(middle, 0.25, bounds, seed=training_seed(rng, 0), population_size=population)
    trials = []
    expected = generations * population * seeds * len(trial.variants) // 2
    with Workers(jobs, scheduler, expected) as workers, progress_bar(progress) as bar:
        for generation in bar.track(range(generations), description="Generations"):
            points = [search.ask() for _ in range(population)]
            job = job_of({str(number): policy_at(point) for number, point in enumerate(points)})
            drawn = [training_seed(rng, 1 + generation * seeds + n) for n in range(seeds)]
            results = _measure(workers, job, drawn, name)
            for point, (score, failure) in zip(points, results, strict=True):
                trials.append(
                    {"generation": generation, **values_at(point), name: score, "failure": failure}
                )
            costs = np.nan_to_num([score if lower else -score for score, _ in results], nan=1e30)
            search.tell(list(zip(points, costs.clip(-1e30, 1e30), strict=True)))

    # The centre of the search, since the best candidate was mostly the luckiest.
    centre = search.mean.clip(0, 1)
    check = compare(
        model_class,
        {"default": base, "tuned": policy_at(centre)},
        seeds=check_seeds,
        settings=settings,
        metrics={name: metric},
        lower_is_better=[name] * lower,
        steps=steps,
        jobs=jobs,
        scheduler=scheduler,
        progress=progress,
    )
    return Tuning(values_at(centre), check, pd.DataFrame(trials))


def _measure(workers: Workers, job: Job, seeds: list[int], metric: str) -> list[tuple[float, Any]]:
    """Return each candidate's mean, and the traceback of a run of it that failed."""
    tasks = [(variant, seed) for seed in seeds for variant in range(len(job.variants))]
    outcomes = dict(workers.run(job, tasks))
    results = []
    for policy in dict.fromkeys(variant.policy for variant in job.variants):
        runs = [outcomes[task] for task in tasks if job.variants[task[0]].policy == policy]
        mean = float(np.mean([run.metrics.get(metric, math.nan) for run in runs]))
        results.append((mean, next((run.failure for run in runs if run.failure), None)))
    if all(math.isnan(mean) for mean, _ in results):
        raise ValueError(f"No candidate of a generation gave a {metric}.\n{results[0][1] or ''}")
    return results
