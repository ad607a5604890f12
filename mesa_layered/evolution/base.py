"""What `Hooks` knows of a genetic algorithm (GA)."""

from typing import Any, ClassVar, NamedTuple, Self

import mesa
import numpy as np

from mesa_layered._core.copying import deepcopy_with_functions, is_copying_a_model
from mesa_layered._core.kernels import Floats
from mesa_layered._core.population import Population
from mesa_layered.evolution.lives import Lives


class Generation(NamedTuple):
    """What an `OuterGA` saw and did.

    Attributes:
        fitness: That of each agent.
        replaced: The ``unique_id`` of each replaced agent.
        parents: Those of each one's parents.
        seeded: The size of each child that was filled without ``inherit``, which counts the rest.
    """

    fitness: Floats
    replaced: tuple[int, ...] = ()
    parents: tuple[tuple[int, ...], ...] = ()
    seeded: tuple[int, ...] = ()


class GeneticAlgorithm:
    """A hook that works on the learners of a population, and has records, checkpoints and ablation.

    Attributes:
        agents: An agent class, or a function that returns the agents.
        learner: The attribute in which an agent keeps its learner.
        every: The steps from one run to the next.
        has_generations: Whether each run ends a generation. The population's records then have a
            row for each run, and the GA gets the agents' `Lives`.
    """

    agents: Population
    learner: str
    every: int
    has_generations: ClassVar[bool] = False

    def start(self, model: mesa.Model) -> None:
        """Get ready, at the end of the model's first step. Most GAs need not."""

    def run(
        self, model: mesa.Model, step: int, rng: np.random.Generator, lives: Lives | None = None
    ) -> Generation | None:
        """Do the GA's work once. If that ends a generation, return what happened in it."""
        raise NotImplementedError

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        held = vars(self).values() if is_copying_a_model(memo) else ()
        return deepcopy_with_functions(self, held, memo)
