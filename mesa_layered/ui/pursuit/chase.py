"""A recording of one generation of a frozen team, which can be viewed in any order."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from mesa_layered.pursuit import CYCLES_PER_GENERATION, PursuitModel
from mesa_layered.pursuit.world import NOBODY


class Chase:
    """The positions of all bodies after each cycle.

    Attributes:
        model: The model after the last cycle. Its world is then reused for hypothetical positions.
        places: For each cycle from 0, the x and y of the predators, the prey and the obstacles.
        captures: The cycles that ended in a capture.
        ends: The cycles after which all bodies were scattered.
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

    def prey_offset(self, predator: int, cycle: int) -> tuple[int, int]:
        """Return the offset from a predator to the prey, as the predator senses it."""
        self._arrange(self.places[cycle])
        return self.model.predators[predator].prey_offset

    def situations_at(
        self, predator: int, cycle: int, offsets: Iterable[tuple[int, int]]
    ) -> Iterator[tuple[tuple[int, int], Any]]:
        """Yield each valid offset, with the predator's situation if the prey were there."""
        places, game = self.places[cycle].copy(), self.model.world.games[0]
        for offset in offsets:
            wanted = places[predator] + offset
            prey = places[len(self.model.predators)] = wanted % game["size"]
            if (prey != places[predator]).any() and not (game["walls"] and (prey != wanted).any()):
                self._arrange(places)
                yield offset, self.model.predators[predator].sense()

    def _arrange(self, places: np.ndarray) -> None:
        _, bodies, cells = self.model.world
        cells["occupant"][bodies["x"], bodies["y"]] = NOBODY
        bodies["x"], bodies["y"] = places.T
        cells["occupant"][bodies["x"], bodies["y"]] = np.arange(len(bodies))

    def decision(self, predator: int, cycle: int) -> Any:
        """Return the decision that a predator's learner made in a cycle, or None."""
        if predator not in self._decisions:
            model, decisions = self._make_model(), []
            while model.running and (learner := model.predators[predator].learner):
                model.step()
                decisions.append(learner.explain())
            self._decisions = {predator: decisions}
        decisions = self._decisions[predator]
        return decisions[cycle] if decisions and cycle not in self.ends else None
