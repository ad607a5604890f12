"""The fire brigades as a PettingZoo environment."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mesa_layered import checks
from mesa_layered.rescue import Extinguish, FireBrigadeAgent, Move, RescueModel
from mesa_layered.rescue.brigades import TANK
from mesa_layered.rescue.fire import EPISODE
from mesa_layered.rl.team import TeamEnv

_SETTINGS = ("map", "site_size", "sites", "brigades", "blockades", "duration", "training")


class _Commanded(FireBrigadeAgent):
    order = 0

    def decide(self) -> Move | Extinguish | None:
        building = self.model.buildings[self.order - 1] if self.order else None
        return self.fight(building if building and building.reachable else None)


class RescueEnv(TeamEnv):
    """One episode of the rescue world, cut off when its time is up.

    Action 0 is to wait, and action ``n`` to fight ``model.buildings[n - 1]`` by the built-in
    routine, which drives and refills as needed. A brigade sees its own x, y and water, then each
    building's fieryness, then each one's burning time. All are rewarded with the change in the
    paper's score. The settings are those of `RescueModel` that shape the world.

    Attributes:
        model: The episode's model, for the map and the buildings.
    """

    def __init__(self, **settings: Any) -> None:
        for name in settings:
            checks.one_of("setting", name, _SETTINGS)
        self._settings: dict[str, Any] = settings | {
            "policy": "none",
            "brigade_class": _Commanded,
            "cycles_per_step": 1,
        }
        self.model = model = RescueModel(**self._settings, rng=0)
        count, (low, high) = len(model.city.buildings), model.city.bounds
        longest = EPISODE + model.duration
        super().__init__(
            "layered_rescue_v1",
            "brigade",
            len(model.brigades),
            1 + count,
            [*low, *[0] * (1 + 2 * count)],
            [*high, TANK, *[8] * count, *[longest] * count],
        )

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[Any, Any]:
        """Start the scenario that a `RescueModel` has for the same seed."""
        self.model = RescueModel(**self._settings, rng=self._begin(seed))
        return self._each(self._look()), self._infos()

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, ...]:
        """Play a cycle."""
        model = self.model
        for brigade, order in zip(model.brigades, self._read(actions), strict=True):
            brigade.order = order  # type: ignore[attr-defined]
        before = model.metrics["score"]
        model.step()
        rewards = itertools.repeat(model.metrics["score"] - before)
        return self._outcome(self._look(), rewards, False, not model.running)

    def _look(self) -> NDArray[np.float32]:
        own = [(*brigade.location, brigade.water) for brigade in self.model.brigades]
        flames = np.tile(np.concatenate(self.model.flames[:2]), (len(own), 1))
        return np.hstack([own, flames], dtype=np.float32)
