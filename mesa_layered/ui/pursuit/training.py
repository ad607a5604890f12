"""Training a team a generation at a time, and keeping some of the generations."""

import copy
from typing import Any

import numpy as np

from mesa_layered.pursuit import PursuitModel
from mesa_layered.ui.setup import Setup

_KEPT = 24


def kept_generations(generations: int) -> list[int]:
    """Choose the generations to keep. Most are early ones, because learning is fastest then."""
    return sorted({0, *np.geomspace(1, generations, _KEPT).round().astype(int).tolist()})


class Training:
    """The training of one policy. A scripted policy plays the generations without learning.

    Attributes:
        learns: Whether the policy changes between generations.
        done: The number of generations that have been played.
        history: A recent copy of the model's history, which another thread can read safely.
    """

    def __init__(self, setup: Setup, name: str) -> None:
        self.name, self._setup = name, setup
        self._model: PursuitModel = setup.model(name, test_runs=0)
        self._learners = [x.learner for x in self._model.predators if x.learner is not None]
        self._wanted = kept_generations(self._model.generations)
        self._kept: dict[int, list[Any]] = {}
        self.learns = not all(learner.frozen for learner in self._learners)
        self._publish(0)

    def matches(self, setup: Setup, name: str) -> bool:
        """Return True if this training can be reused for a policy under a setup."""
        own = self._setup
        same = own.policies[self.name] is setup.policies[name]
        return same and (own.settings, own.seed) == (setup.settings, setup.seed)

    def step(self) -> None:
        """Play a generation, if any is left."""
        if self._model.running:
            self._model.step()
            self._publish(self.done + 1)

    def replay(self, generation: int) -> PursuitModel:
        """Return a model at its start, with the team of a kept generation, frozen."""
        model = self._setup.model(self.name, generations=1, test_runs=0, cycles_per_step=1)
        for predator, learner in zip(model.predators, self._kept.get(generation, ()), strict=False):
            predator.learner.restore(learner)
            predator.learner.frozen = True
        return model

    def _publish(self, done: int) -> None:
        if self.learns and done in self._wanted:
            self._kept[done] = copy.deepcopy(self._learners)  # which copies shared tables once
        if done % 3 == 0 or not self._model.running:
            self.history = self._model.history
        self.done = done
