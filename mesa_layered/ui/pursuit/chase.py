"""One generation of a frozen team, recorded so that it can be seen in any order."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mesa_layered.pursuit import CYCLES_PER_GENERATION, PursuitModel


class Chase:
    """Where everyone was after each cycle.

    Attributes:
        model: The model after the last.
        places: For each cycle from 0, the x and y of the predators, the prey and the obstacles.
        captures: The cycles that ended in a capture.
        ends: The cycles after which everyone was scattered.
    """

    def __init__(self, make_model: Callable[[], PursuitModel]) -> None:
        self._make_model, self._decisions = make_model, dict[int, list[Any]]()
        self.model = model = make_model()
        bodies, games = model.world.bodies, model.world.games
        self.places = np.empty((CYCLES_PER_GENERATION + 1, len(bodies), 2), np.int64)
        self.captures: list[int] = []
        self.ends: list[int] = []
        for cycle, places in enumerate(self.places):
            places[:, 0], places[:, 1] = bodies["x"], bodies["y"]
            if games["score"]["captures"].item() > len(self.captures):
                self.captures.append(cycle)
            if not games["placed"].item():
                self.ends.append(cycle)
            model.step()

    def start_of(self, cycle: int) -> int:
        """Return the first cycle since the last scattering."""
        return max([0, *(end + 1 for end in self.ends if end < cycle)])

    def decision(self, predator: int, cycle: int) -> Any:
        """Return what a predator's learner decided on seeing the places of a cycle, if it did."""
        if predator not in self._decisions:
            model, decisions = self._make_model(), []
            while model.running and (learner := model.predators[predator].learner):
                model.step()
                decisions.append(learner.explain())
            self._decisions = {predator: decisions}
        decisions = self._decisions[predator]
        return decisions[cycle] if decisions and cycle not in self.ends else None
