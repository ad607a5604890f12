"""CMA-ES over candidates that are judged by runs of a model, for `tune` and `evolve`."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import mesa
import numpy as np

from mesa_layered import checks
from mesa_layered.evolution import CMAES
from mesa_layered.experiments.comparison import Comparison
from mesa_layered.experiments.plan import MAX_RUNS, Job, Policy, plan_variants
from mesa_layered.experiments.rehearsal import rehearse
from mesa_layered.experiments.run import training_seed
from mesa_layered.experiments.runner import compare
from mesa_layered.experiments.workers import Workers
from mesa_layered.kernels import Floats
from mesa_layered.progress import progress_bar


@dataclasses.dataclass
class Search:
    """How candidates are judged. `tune` describes the arguments.

    Attributes:
        name: What the metric is called.
        centre: That of the search so far. The best candidate was mostly the luckiest.
    """

    model_class: type[mesa.Model]
    metric: Any
    settings: Mapping[str, Any]
    lower_is_better: bool | None
    generations: int
    population: int
    seeds: int
    check_seeds: int
    seed: int
    steps: int | None
    jobs: int | None
    scheduler: str | None
    progress: bool

    def __post_init__(self) -> None:
        checks.whole_number("population", self.population, 4, MAX_RUNS)
        for what in ("generations", "seeds", "check_seeds"):
            checks.whole_number(what, getattr(self, what), 1, MAX_RUNS)
        self.name = getattr(self.metric, "__name__", "metric").strip("<>")
        if isinstance(self.metric, str):
            self.name = self.metric
        declared = self.name in getattr(self.model_class, "lower_is_better", ())
        given = self.lower_is_better
        self._lower = declared if given is None else checks.flag("lower_is_better", given)

    def job_of(self, policies: Mapping[str, Policy]) -> Job:
        """Return the runs of some policies, under each of the settings."""
        variants = plan_variants(self.model_class, policies, self.settings, self.seeds)
        return Job(self.model_class, variants, {self.name: self.metric}, self.steps)

    def trials(
        self,
        policy_at: Callable[[Floats], Policy],
        start: Floats,
        spread: float,
        bounds: Floats | None = None,
    ) -> Iterator[tuple[int, Floats, float, str | None]]:
        """Search, and yield each candidate's generation, point, mean metric and any failure."""
        trial = self.job_of({"start": policy_at(start)})
        rehearse(trial, training_seed(self.seed, 0))
        seed = training_seed(self.seed, 0)
        cma = CMAES(start, spread=spread, rng=seed, population=self.population, bounds=bounds)
        runs = self.seeds * len(trial.variants)
        workers = Workers(self.jobs, self.scheduler, self.generations * self.population * runs)
        with workers, progress_bar(self.progress) as bar:
            for generation in bar.track(range(self.generations), description="Generations"):
                points = cma.ask()
                job = self.job_of({str(n): policy_at(point) for n, point in enumerate(points)})
                seeds = [training_seed(self.seed, 1 + generation * runs + n) for n in range(runs)]
                means, failures = self._measure(workers, job, seeds)
                cma.tell(-means if self._lower else means)
                self.centre = cma.centre
                for trial_ in zip(points, means.tolist(), failures, strict=True):
                    yield generation, *trial_

    def check(self, policies: Mapping[str, Policy]) -> Comparison:
        """Compare policies on seeds that the search never saw."""
        return compare(
            self.model_class,
            policies,
            seeds=self.check_seeds,
            settings=self.settings,
            metrics={self.name: self.metric},
            lower_is_better=[self.name] * self._lower,
            steps=self.steps,
            jobs=self.jobs,
            scheduler=self.scheduler,
            progress=self.progress,
        )

    def _measure(self, workers: Workers, job: Job, seeds: list[int]) -> tuple[Floats, list[Any]]:
        """Run every candidate on the same seeds, which take the settings in turn."""
        settings = len(job.variants) // self.population
        tasks = [
            (turn % settings * self.population + candidate, seed)
            for turn, seed in enumerate(seeds)
            for candidate in range(self.population)
        ]
        outcomes = dict(workers.run(job, tasks))
        runs = [[outcomes[x] for x in tasks[n :: self.population]] for n in range(self.population)]
        means = np.mean([[run.metrics.get(self.name, math.nan) for run in own] for own in runs], 1)
        failures = [next((run.failure for run in own if run.failure), None) for own in runs]
        if np.isnan(means).all():
            raise ValueError(
                f"No candidate of a generation gave a {self.name}.\n{failures[0] or ''}"
            )
        return means, failures
