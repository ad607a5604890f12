"""Searching with CMA-ES: `tune` for settings, and `evolve` for the parameters of a stack."""

import copy
import dataclasses
import inspect
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import mesa
import numpy as np
import pandas as pd

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats
from mesa_layered._core.progress import progress_bar
from mesa_layered.evolution import CMAES
from mesa_layered.experiments._discovery import Inventory
from mesa_layered.experiments._execution.plan import (
    MAX_RUNS,
    Job,
    Policy,
    Settings,
    plan_variants,
    read_policy,
)
from mesa_layered.experiments._execution.rehearsal import rehearse
from mesa_layered.experiments._execution.run import run_twice, started, training_seed
from mesa_layered.experiments._execution.workers import Workers
from mesa_layered.experiments.comparing import compare
from mesa_layered.experiments.comparison import Comparison
from mesa_layered.experiments.model_interface import (
    ModelSource,
    declared_lower_is_better,
    model_class_from,
    parameters_of,
)
from mesa_layered.layers import Layer, LayerStack
from mesa_layered.layers.genome import Genome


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
    """Maps 0 to 1 onto a setting: by ratios if it spans a factor of 100, and perhaps whole."""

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
    settings: Settings = None,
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
            With two ints, only whole numbers are tried, unless the setting's default or annotation
            is a float.
        metric: A collected column, an attribute, or ``f(model)``.
        policy: A policy's name, file or arguments; by default the model as it comes.
        settings: Other arguments of the model. The metric is averaged over any that are swept.
        lower_is_better: By default, as the model's attribute of that name says.
        generations: How long the search lasts.
        population: The candidates in a generation.
        seeds: The runs of each candidate under each setting. Every generation has new ones.
        check_seeds: The seeds, from 0, of the final check.
        seed: The random seed of the search.
        steps: As for `compare`.
        jobs: As for `compare`.
        scheduler: As for `compare`.
        progress: Whether to show a progress bar.
    """
    model_class = model_class_from(model)
    base = read_policy(model_class, policy)
    spans = {name: _Range(name, ends) for name, ends in ranges.items()}
    checks.whole_number("The number of ranges", len(spans), 1)
    search = _Search(
        model_class=model_class,
        metric=metric,
        settings=settings,
        lower_is_better=lower_is_better,
        generations=generations,
        population=population,
        seeds=seeds,
        check_seeds=check_seeds,
        seed=seed,
        steps=steps,
        jobs=jobs,
        scheduler=scheduler,
        progress=progress,
    )

    def values_at(point: Any) -> dict[str, float]:
        shares = point.clip(0, 1)
        return {key: span.at(x) for (key, span), x in zip(spans.items(), shares, strict=True)}

    def policy_at(point: Any) -> Policy:
        return base._replace(arguments={**base.arguments, **values_at(point)})

    default = search.job_of({"default": base})
    examples = rehearse(default, training_seed(seed, 0), observing=True)
    for name, span in spans.items():
        span.whole = span.whole and not _is_fractional(name, default, examples)
    middle, bounds = np.full(len(spans), 0.5), np.tile([0.0, 1.0], (len(spans), 1))
    trials = [
        {"generation": generation, **values_at(point), search.name: mean, "failure": failure}
        for generation, point, mean, failure in search.trials(policy_at, middle, 0.25, bounds)
    ]
    check = search.check({"default": base, "tuned": policy_at(search.centre)})
    return Tuning(values_at(search.centre), check, pd.DataFrame(trials))


def _is_fractional(name: str, job: Job, examples: Mapping[str, Any]) -> bool:
    """Tell whether a setting has a float as its value or default, or in its annotation."""
    part, _, field = name.rpartition(".")
    recipe = job.variants[0].recipe
    values, owners = [recipe.arguments.get(name)], []
    if recipe.scenario:
        values, owners = [*values, recipe.scenario.defaults.get(name)], [recipe.scenario.kind]
    if part:
        owner = getattr(examples.get(part), "preset", examples.get(part))
        values, owners = [getattr(owner, field, None)], [type(owner)]
    bases = [base for owner in owners for base in owner.__mro__]
    annotations = [inspect.get_annotations(base).get(field) for base in bases]
    if parameter := parameters_of(job.model_class).get(name):
        values.append(parameter.default)
        annotations.append(parameter.annotation)
    # What is in the brackets of a Callable says nothing of the setting itself.
    texts = [str(annotation).partition("Callable")[0] for annotation in annotations]
    is_annotated = any(re.search(r"\b(float|Real)", text) for text in texts)
    return is_annotated or any(isinstance(value, float | np.floating) for value in values)


@dataclasses.dataclass(frozen=True, repr=False)
class Evolution:
    """What `evolve` found. Print it for the verdict.

    Attributes:
        stack: The stack that the search settled on.
        check: ``evolved`` against ``original``, on seeds that the search never saw.
        trials: Each candidate's generation and mean metric, or its ``failure``.
    """

    stack: LayerStack
    check: Comparison
    trials: pd.DataFrame

    def __repr__(self) -> str:
        return repr(self.check)


@dataclasses.dataclass(frozen=True)
class UseLayers:
    """Gives a model's one stack other layers."""

    layers: tuple[Layer, ...]

    def __call__(self, stack: LayerStack, name: str) -> LayerStack:
        """See `StackEdit`."""
        return LayerStack(self.layers, inputs=stack.inputs, links=stack.links)


def evolve(
    model: ModelSource,
    metric: Any,
    *,
    policy: Any = None,
    only: str | Iterable[str] | None = None,
    spread: float = 0.3,
    settings: Settings = None,
    lower_is_better: bool | None = None,
    generations: int = 30,
    population: int = 16,
    seeds: int = 5,
    check_seeds: int = 20,
    seed: int = 0,
    steps: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Evolution:
    """Search the parameters of a model's `LayerStack` with CMA-ES, for the best mean of a metric.

    It needs no examples. All but two arguments are those of `tune`.
    ``only`` names the layers to evolve; by default all that have parameters and are not frozen.
    ``spread`` is the size of the first steps. At 1, a parameter moves by about its usual size.
    """
    model_class = model_class_from(model)
    base = read_policy(model_class, policy)
    search = _Search(
        model_class=model_class,
        metric=metric,
        settings=settings,
        lower_is_better=lower_is_better,
        generations=generations,
        population=population,
        seeds=seeds,
        check_seeds=check_seeds,
        seed=seed,
        steps=steps,
        jobs=jobs,
        scheduler=scheduler,
        progress=progress,
    )
    job = search.job_of({"original": base})
    with started(job, job.variants[0], training_seed(seed, 0)) as running:
        genome = Genome(copy.copy(_stack_of(running.simulation.model)), only)

    def policy_at(point: Any) -> Policy:
        return base.but(edits=(*base.overrides.edits, UseLayers(genome.stack_at(point).layers)))

    found = search.trials(policy_at, np.zeros(genome.size), checks.number("spread", spread, 1e-9))
    rows = [(generation, mean, failure) for generation, _, mean, failure in found]
    check = search.check({"original": base, "evolved": policy_at(search.centre)})
    trials = pd.DataFrame(rows, columns=["generation", search.name, "failure"])
    return Evolution(genome.stack_at(search.centre), check, trials)


def _stack_of(model: mesa.Model) -> LayerStack:
    if len(stacks := Inventory(model).stacks) != 1:
        raise ValueError(
            f"To be evolved, {type(model).__name__} needs one LayerStack among its attributes or "
            f"its agents', and it has {len(stacks)}. Is this the policy that has one?"
        )
    return stacks[0].part


@dataclasses.dataclass(kw_only=True)
class _Search:
    """How candidates are judged. `tune` describes the arguments.

    Attributes:
        name: What the metric is called.
        centre: The mean of the search distribution. The best candidate was mostly the luckiest.
    """

    model_class: type[mesa.Model]
    metric: Any
    settings: Settings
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
        declared = self.name in declared_lower_is_better(self.model_class)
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
        rehearse(trial, seed := training_seed(self.seed, 0))
        run_twice(trial, trial.variants[0], seed)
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
            lower_is_better=[self.name] if self._lower else [],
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
