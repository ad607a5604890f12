"""The classic double pole as a search: how many evaluations does a solution take?"""

import itertools
import math
from typing import Any

import mesa
import numpy as np
import pandas as pd

from .controllers import NetworkController, StackController
from .double_loop import POLES, Start, balance, place
from .physics import make_rig

START: Start = (0.0, 0.0, math.radians(4), 0.0)
SOLVED_TICKS, DAMPING_TICKS, LAST_TICKS = 100_000, 1000, 100
LEAST_OTHER_STARTS = 200

_BEYOND_ANY = 1e9
_WIDEST_START = [2.16, 1.35, math.radians(3.6), math.radians(8.6)]
OTHER_STARTS = list(itertools.product(*np.outer(_WIDEST_START, [-0.9, -0.5, 0, 0.5, 0.9]).tolist()))


def damping_fitness(ticks: int, unrest: float) -> float:
    """Return Gruau's fitness, which is low for keeping the poles up by shaking them."""
    return 0.1 * ticks / DAMPING_TICKS + (0.9 * 0.75 / unrest if ticks >= LAST_TICKS else 0.0)


def _cost(model: "DoublePole") -> int:
    """Count a search that has not solved the task as if it had used all that it may."""
    return model.evaluations if model.solved else model.most_evaluations


class DoublePole(mesa.Model):
    """Tries controllers until one solves the task. A step is a generation.

    Args:
        policy: ``"esp"`` evolves a network, and ``"cma-es"`` a weighted sum. Without velocities
            both see how the positions have changed since the last tick. ``"recurrent-esp"``
            then sees the positions alone, and has to evolve a memory.
        velocities: Whether they can be sensed.
        most_evaluations: When to give up.
        replicate: The seed under a name that `mesa.batch_run` leaves alone.
        rng: The seed.
    """

    POLICIES = ("esp", "recurrent-esp", "cma-es")
    lower_is_better = ("evaluations",)

    def __init__(
        self,
        *,
        policy: str = "esp",
        velocities: bool = True,
        most_evaluations: int = 200_000,
        replicate: int | None = None,
        rng: int | None = None,
    ) -> None:
        super().__init__(rng=rng if replicate is None else replicate)
        if policy not in self.POLICIES:
            raise ValueError(f"Unknown policy {policy!r}. Choose from: {', '.join(self.POLICIES)}.")
        if not isinstance(velocities, bool | np.bool_):
            raise TypeError(f"velocities must be True or False, got {velocities!r}.")
        if not isinstance(most_evaluations, int | np.integer) or most_evaluations < 1:
            raise ValueError(f"most_evaluations must be 1 or more, got {most_evaluations!r}.")
        self.policy, self.velocities, self.most_evaluations = policy, velocities, most_evaluations
        self.rig, self._senses, self._unrest = make_rig(POLES), np.zeros(6), np.zeros(LAST_TICKS)
        self.evaluations, self.solved, self.best_fitness, self.best_ticks = 0, False, -math.inf, 0
        self.controller: StackController | NetworkController = (
            StackController(self)
            if policy == "cma-es"
            else NetworkController(self, policy == "recurrent-esp", velocities)
        )
        self._progress: list[tuple[int, float]] = []
        self.datacollector = mesa.DataCollector({"evaluations": _cost, "solved": "solved"})

    @property
    def history(self) -> pd.DataFrame:
        """How long the best controller lasts, as the evaluations go by."""
        return pd.DataFrame(self._progress, columns=["evaluations", "log10_of_best_ticks"])

    def step(self) -> None:
        self._best_of_generation = -math.inf
        self.controller.try_generation(self.evaluate)
        spent = self.controller.frozen or self.evaluations >= self.most_evaluations
        self.running = not (self.solved or spent)
        self._progress.append((self.evaluations, math.log10(max(self.best_ticks, 1))))
        self.datacollector.collect(self)

    def evaluate(self, driver: Any) -> float:
        """Return a candidate's fitness. If it leads its generation, it is tested as a solution."""
        if self.solved:
            return 0.0
        self.evaluations += 1
        ticks = self.play(driver, START, SOLVED_TICKS if self.velocities else DAMPING_TICKS)
        fitness = ticks if self.velocities else damping_fitness(ticks, self._unrest.sum())
        if fitness > self._best_of_generation:
            self._best_of_generation = fitness
            self.solved = ticks == SOLVED_TICKS if self.velocities else self._generalises(ticks)
        is_record = self.solved or fitness > self.best_fitness
        if is_record:
            self.best_fitness, self.best_ticks = fitness, ticks
        # A solution is the one to keep, even if something that failed the tests was fitter.
        self.controller.hear(max(fitness, _BEYOND_ANY * self.solved), is_record)
        return fitness

    def play(self, driver: Any, start: Start | None, most_ticks: int) -> int:
        """Return for how many ticks the poles stay up, from a start or from where they are."""
        if start is not None:
            place(self.rig, start, self._senses)
        return balance(self.rig, driver, self.velocities, most_ticks, self._senses, self._unrest)

    def _generalises(self, ticks: int) -> bool:
        def lasts(start: Start, most_ticks: int) -> bool:
            return self.play(self.controller.once_more(), start, most_ticks) == most_ticks

        if ticks < DAMPING_TICKS or not lasts(START, SOLVED_TICKS):
            return False
        return sum(lasts(start, DAMPING_TICKS) for start in OTHER_STARTS) >= LEAST_OTHER_STARTS
