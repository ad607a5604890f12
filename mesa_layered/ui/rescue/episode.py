"""One episode of one policy, which can be viewed at any cycle."""

import numpy as np

from mesa_layered._core.kernels import interpreted
from mesa_layered.rescue import RescueModel
from mesa_layered.rescue.fire.heat import is_burning
from mesa_layered.ui.setup import Setup


class Episode:
    """An episode that goes back in time by playing again, which takes milliseconds.

    Attributes:
        lost: The percentage of the floor area that has burnt, after each cycle from 0.
        fires: The number of burning buildings after each cycle from 0.
    """

    def __init__(self, setup: Setup, name: str) -> None:
        self._setup, self._name = setup, name
        self._restart()
        self.lost: list[float] = []
        self.fires: list[int] = []
        for cycle in range(self._model.duration + 1):
            model = self.at(cycle)
            self.lost.append(100 * model.metrics["lost_fraction"])
            self.fires.append(int(np.sum(interpreted(is_burning)(model.flames.fieryness))))

    def at(self, cycle: int) -> RescueModel:
        """Return the model as it is after a cycle."""
        if cycle < self._model.cycles:
            self._restart()
        while self._unlit and self._unlit[0][0] <= cycle:
            when, building = self._unlit.pop(0)
            self._play_to(when)
            self._model.ignite(building)
        self._play_to(cycle)
        return self._model

    def _restart(self) -> None:
        self._model: RescueModel = self._setup.model(self._name)
        self._unlit = list(self._setup.ignitions)

    def _play_to(self, cycle: int) -> None:
        if cycle > self._model.cycles:
            self._model.cycles_per_step = cycle - self._model.cycles
            self._model.step()
