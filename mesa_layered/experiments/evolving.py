"""Evolving the parameters of a stack's layers, together, for what the whole model achieves."""

import copy
import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import mesa
import numpy as np
import pandas as pd

from mesa_layered import checks
from mesa_layered.experiments.comparison import Comparison
from mesa_layered.experiments.loading import ModelSource, model_class_from
from mesa_layered.experiments.parts import parts_of
from mesa_layered.experiments.plan import Policy, one_policy
from mesa_layered.experiments.run import started, training_seed
from mesa_layered.experiments.search import Search
from mesa_layered.layers import Layer, LayerStack
from mesa_layered.layers.genome import Genome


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

    def __call__(self, model: mesa.Model) -> None:
        """See `Change`."""
        _stack_of(model).layers = self.layers


def evolve(
    model: ModelSource,
    metric: Any,
    *,
    policy: Any = None,
    only: str | Iterable[str] | None = None,
    spread: float = 0.3,
    settings: Mapping[str, Any] | None = None,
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
    _, base = one_policy(model_class, policy)
    budget = generations, population, seeds, check_seeds, seed, steps, jobs, scheduler, progress
    search = Search(model_class, metric, settings or {}, lower_is_better, *budget)
    job = search.job_of({"original": base})
    with started(job, job.variants[0], training_seed(seed, 0)) as running:
        genome = Genome(copy.copy(_stack_of(running.model)), only)

    def policy_at(point: Any) -> Policy:
        return Policy(base.arguments, (*base.changes, UseLayers(genome.stack_at(point).layers)))

    found = search.trials(policy_at, np.zeros(genome.size), checks.number("spread", spread, 1e-9))
    rows = [(generation, mean, failure) for generation, _, mean, failure in found]
    check = search.check({"original": base, "evolved": policy_at(search.centre)})
    trials = pd.DataFrame(rows, columns=["generation", search.name, "failure"])
    return Evolution(genome.stack_at(search.centre), check, trials)


def _stack_of(model: mesa.Model) -> LayerStack:
    if len(stacks := parts_of(model, LayerStack)) != 1:
        raise ValueError(
            f"To be evolved, {type(model).__name__} needs one LayerStack among its attributes or "
            f"its agents', and it has {len(stacks)}. Is this the policy that has one?"
        )
    return next(iter(stacks.values()))
