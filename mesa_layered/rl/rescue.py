"""The fire brigades as a PettingZoo environment."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from mesa_layered._core import checks
from mesa_layered.rescue import Extinguish, FireBrigadeAgent, Move, RescueModel
from mesa_layered.rescue.brigades import TANK
from mesa_layered.rescue.fire import EPISODE
from mesa_layered.rl.team import TeamEnv, box

_SETTINGS = ("map", "site_size", "sites", "brigades", "blockades", "duration", "training")
_PIXELS = 512
# By fieryness: unburned, three stages of burning, four of water damage, and burnt out.
_COLOURS = ("#CCCCCC", "#F0E442", "#E69F00", "#D55E00", *["#56B4E9"] * 4, "#333333")


class _ExternalBrigade(FireBrigadeAgent):
    order = 0

    def decide(self) -> Move | Extinguish | None:
        building = self.model.buildings[self.order - 1] if self.order else None
        return self.fight(building if building and building.reachable else None)


class RescueEnv(TeamEnv):
    """One episode of the rescue world, truncated after its duration.

    Action 0 waits. Action ``n`` fights ``model.buildings[n - 1]`` with the built-in routine, which
    drives and refills as needed. A brigade observes its own x, y and water, then the fieryness of
    each building, then the burning time of each building. Every brigade's reward is the change in
    the paper's score. The settings are those of `RescueModel` that describe the world.

    Attributes:
        model: The episode's model, for the map and the buildings.
    """

    def __init__(self, *, render_mode: str | None = None, **settings: Any) -> None:
        for name in settings:
            checks.one_of("setting", name, _SETTINGS)
        self._settings: dict[str, Any] = settings | {
            "policy": "none",
            "brigade_class": _ExternalBrigade,
            "cycles_per_step": 1,
        }
        self.model = model = RescueModel(**self._settings, rng=0)
        count, (low, high) = len(model.city.buildings), model.city.bounds
        longest = EPISODE + model.duration
        team = len(model.brigades)
        own = [*low, 0], [*high, TANK]
        shared = [0] * (2 * count), [*[8] * count, *[longest] * count]
        self.state_space = box(own[0] * team + shared[0], own[1] * team + shared[1])
        super().__init__(
            "layered_rescue_v1",
            "brigade",
            team,
            1 + count,
            (own[0] + shared[0], own[1] + shared[1]),
            render_mode,
        )

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[Any, Any]:
        """Start the scenario that a `RescueModel` has for the same seed."""
        self.model = RescueModel(**self._settings, rng=self._start_episode(seed))
        return self._by_agent(self._observe()), self._infos()

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, ...]:
        """Play a cycle."""
        model = self.model
        for brigade, order in zip(model.brigades, self._read_actions(actions), strict=True):
            brigade.order = order  # type: ignore[attr-defined]
        before = model.metrics["score"]
        model.step()
        rewards = itertools.repeat(model.metrics["score"] - before)
        return self._step_result(self._observe(), rewards, False, not model.running)

    def state(self) -> NDArray[np.float32]:
        """Return each brigade's x, y and water, then the shared observation of the buildings."""
        observations = self._observe()
        return np.concatenate([observations[:, :3].ravel(), observations[0, 3:]])

    def _draw(self) -> NDArray[np.uint8]:
        city = self.model.city
        low, high = np.array(city.bounds)
        scale = _PIXELS / (high - low).max()

        def pixels(points: Any) -> list[tuple[float, float]]:
            return [((x - low[0]) * scale, (high[1] - y) * scale) for x, y in points]

        picture = Image.new("RGB", (_PIXELS, _PIXELS), "white")
        pen = ImageDraw.Draw(picture)
        for outline, fieryness in zip(city.outlines(), self.model.flames.fieryness, strict=True):
            pen.polygon(pixels(outline), _COLOURS[fieryness])
        for x, y in pixels(brigade.location for brigade in self.model.brigades):
            pen.ellipse((x - 4, y - 4, x + 4, y + 4), "#009E73", "black")
        return np.array(picture)

    def _observe(self) -> NDArray[np.float32]:
        own = [(*brigade.location, brigade.water) for brigade in self.model.brigades]
        flames = np.tile(np.concatenate(self.model.flames[:2]), (len(own), 1))
        return np.hstack([own, flames], dtype=np.float32)
