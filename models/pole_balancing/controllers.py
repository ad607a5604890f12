"""The two searches for a controller of the double pole. If frozen, each tries its best once."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import mesa
import numpy as np

from mesa_layered import (
    CMAES,
    Genome,
    Layer,
    LayerStack,
    NetworkLearner,
    NetworkPreset,
    Weighted,
    frozen,
)
from mesa_layered.compiled import compile_stack, pool

from .double_loop import SENSES, NetworkDriver, StackDriver

Evaluate = Callable[[Any], float]

_AN_EPISODE_EACH: dict[str, Any] = {"trial": 1, "repeats": 1, "symmetric": True}
_PLAIN = NetworkPreset(hidden=5, members=16, mutation=0.4, patience=20, **_AN_EPISODE_EACH)
_RECURRENT = NetworkPreset(
    hidden=2, members=40, mutation=0.3, patience=100, recurrent=True, **_AN_EPISODE_EACH
)


class NetworkController(mesa.Agent):
    """A network that ESP evolves. Its one reward is the fitness of a whole episode."""

    def __init__(self, model: mesa.Model, recurrent: bool, velocities: bool) -> None:
        super().__init__(model)
        senses = SENSES[:3] if recurrent and not velocities else SENSES
        preset = _RECURRENT if recurrent else _PLAIN
        self.learner = NetworkLearner(1, rng=model.rng, features=senses, preset=preset)
        self._driver = NetworkDriver(pool([self.learner]), len(senses), np.zeros(1))

    @property
    def frozen(self) -> bool:
        return self.learner.frozen

    def try_generation(self, evaluate: Evaluate) -> None:
        for _ in range(1 if self.frozen else self.learner.preset.members):
            evaluate(self._driver)

    def hear(self, fitness: float, is_record: bool) -> None:
        self.learner.reward(fitness, last=True)

    def once_more(self) -> NetworkDriver:
        """Return the network that has just played, with its memory cleared and its trial open."""
        preset = self.learner.preset
        self.learner.preset = dataclasses.replace(preset, trial=10**9)
        self.learner.reward(0, last=True)
        self.learner.preset = preset
        return self._driver

    @contextlib.contextmanager
    def at_its_best(self) -> Iterator[NetworkDriver]:
        """Lend the best network for one episode, which teaches nothing."""
        with frozen(self.model):
            try:
                yield self._driver
            finally:
                self.learner.reward(0, last=True)  # which clears its memory


class StackController(mesa.Agent):
    """A weighted sum of the senses, whose weights CMA-ES searches for.

    Attributes:
        stack: The best so far.
    """

    def __init__(self, model: mesa.Model) -> None:
        super().__init__(model)
        force = Layer("force", Weighted([0] * len(SENSES), bias=None), inputs=SENSES)
        self.stack = LayerStack([force], inputs=SENSES)
        self._genome, self._on_trial = Genome(self.stack), self.stack.layers
        self._search = CMAES(np.zeros(self._genome.size), spread=1, rng=model.rng, patience=15)

    @property
    def frozen(self) -> bool:
        return self.stack.frozen

    def try_generation(self, evaluate: Evaluate) -> None:
        def fitness_of(stack: LayerStack) -> float:
            self._on_trial, self._driver = stack.layers, _driver_of(stack)
            return evaluate(self._driver)

        if self.frozen:
            fitness_of(self.stack)
        else:
            self._search.tell([fitness_of(self._genome.stack_at(x)) for x in self._search.ask()])

    def hear(self, fitness: float, is_record: bool) -> None:
        if is_record:
            self.stack.layers = self._on_trial

    def once_more(self) -> StackDriver:
        return self._driver

    @contextlib.contextmanager
    def at_its_best(self) -> Iterator[StackDriver]:
        yield _driver_of(self.stack)


def _driver_of(stack: LayerStack) -> StackDriver:
    return StackDriver(compile_stack(stack, "force"), np.zeros(1))
