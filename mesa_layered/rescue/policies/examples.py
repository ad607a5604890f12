"""Examples for the paper's two networks, sampled from scenarios as their fires grow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mesa_layered.layers import LayerStack
from mesa_layered.rescue.brigades import FLOW
from mesa_layered.rescue.fire import EPISODE, Fire
from mesa_layered.rescue.fire.heat import BURNT_OUT
from mesa_layered.rescue.maps.loading import CitySource, city_from
from mesa_layered.rescue.observation import observe
from mesa_layered.rescue.scenarios import ignition_points
from mesa_layered.rescue.town import town_of

NEVER = 150
"""The EF of a building that does not ignite within this many cycles."""

HOPELESS = 40
"""The EX of a fire that burns out first, or still burns after this many cycles of water."""


@dataclass(frozen=True)
class _Sampler:
    map: CitySource = None
    fires: int = 200
    site_sizes: Sequence[int] = (2, *range(5, 65, 5))
    training: bool = True

    def _start_fires(self, rng: np.random.Generator) -> Iterator[tuple[int, Fire]]:
        city = city_from(self.map)
        for row in rng.permutation(ignition_points(city, self.training))[: self.fires].tolist():
            fire = Fire(city)
            fire.ignite([city.buildings["id"][row]])
            yield row, fire

    def _observations(self, fire: Fire) -> Iterator[dict[str, Any]]:
        for size in sorted(self.site_sizes):
            if fire.step(EPISODE - fire.cycle, until_burning=size) < size:
                return
            yield observe(town_of(fire.city), fire.flames)


@dataclass(frozen=True)
class IgnitionExamples(_Sampler):
    """Examples for EF: the cycles until an unburned neighbour of an unfought fire ignites.

    Args:
        map: The city in which the fires burn.
        fires: The maximum number of fires to start. Each fire is one scenario.
        site_sizes: A fire is observed when it first reaches each of these sizes.
        training: Whether the fires start in the buildings that are reserved for training.
        share: The probability that an observed building becomes an example.
    """

    share: float = 0.15

    def __call__(self, stack: LayerStack, rng: np.random.Generator) -> Iterator[tuple[int, Any]]:
        """Yield each scenario's label with an observation that includes the target ``ef``."""
        for scenario, fire in self._start_fires(rng):
            ignition, _ = fire.forecast(EPISODE + NEVER)
            for seen in self._observations(fire):
                delay = ignition[seen["unburned"]] - fire.cycle
                ef = np.where(delay < 0, NEVER, np.minimum(delay, NEVER)).astype(float)
                ef[rng.random(len(ef)) >= self.share] = np.nan
                yield scenario, seen | {"ef": ef}


@dataclass(frozen=True)
class ExtinguishingExamples(_Sampler):
    """Examples for EX: the cycles that brigades with unlimited water need to put a fire out.

    Args:
        map: The city in which the fires burn.
        fires: The maximum number of fires to start. Each fire is one scenario.
        site_sizes: A fire is observed when it first reaches each of these sizes.
        training: Whether the fires start in the buildings that are reserved for training.
        trials: The number of buildings to try to put out in each observation.
        brigades: The team sizes to try. The paper uses up to 6 brigades.
    """

    trials: int = 3
    brigades: Sequence[int] = (1, 2, 3, 4, 5, 6)

    def __call__(self, stack: LayerStack, rng: np.random.Generator) -> Iterator[tuple[int, Any]]:
        """Yield each scenario's label with an observation, with ``ex`` for the buildings tried."""
        for scenario, fire in self._start_fires(rng):
            for seen in self._observations(fire):
                ids = fire.city.buildings["id"][seen["fire"]]
                teams, ex = rng.choice(self.brigades, len(ids)), np.full(len(ids), np.nan)
                for tried in rng.permutation(len(ids))[: self.trials]:
                    cycles, fieryness = fire.copy().douse(ids[tried], teams[tried] * FLOW, HOPELESS)
                    ex[tried] = HOPELESS if fieryness == BURNT_OUT else cycles
                yield scenario, seen | {"brigades": teams, "ex": ex}
