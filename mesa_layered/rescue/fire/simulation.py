"""A fire in a city, with no brigades: for checking the physics and for drawing examples."""

import copy
from collections.abc import Iterable
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from mesa_layered._core import checks
from mesa_layered._core.kernels import interpreted, kernel
from mesa_layered.rescue.city import City
from mesa_layered.rescue.fire.heat import (
    BURNT_OUT,
    STARTING_TEMPERATURE,
    Flames,
    Heat,
    burn_cycle,
    initial_state,
    is_burning,
    pour,
)
from mesa_layered.rescue.fire.physics import Physics, make_physics, physics_of
from mesa_layered.rescue.maps.loading import CitySource, city_from

EPISODE = 300
MAX_CYCLES = 100_000


class Fire:
    """A simulation of fire in a city. Arrays are in the order of the city's buildings.

    Args:
        city: The city that burns.
        view_factors: A table ``[from, to]`` that replaces the view factors from ray casting.

    Attributes:
        cycle: The number of cycles that have been played.
    """

    def __init__(self, city: City, view_factors: sparse.csr_array | None = None) -> None:
        checks.subclass("The class of city", type(city), City)
        self.city, self.cycle = city, 0
        if view_factors is None:
            self.physics = physics_of(city)
        elif view_factors.shape == (shape := (len(city.buildings),) * 2):
            self.physics = make_physics(city, sparse.csr_array(view_factors))
        else:
            raise ValueError(f"view_factors must have the shape {shape}: {view_factors.shape}.")
        self.heat, self.flames = initial_state(self.physics)

    @property
    def fieryness(self) -> NDArray[np.int8]:
        """0 untouched; 1 to 3 burning; 4 only watered; 5 to 7 out, with damage; 8 burnt out."""
        return self.flames.fieryness

    @property
    def burning(self) -> NDArray[np.bool_]:
        """Whether each building is burning."""
        return interpreted(is_burning)(self.fieryness)

    def ignite(self, building_ids: Iterable[int]) -> None:
        """Ignite the given buildings. A building that is burning or has burnt is unchanged."""
        rows = [self.city.row_of(id_) for id_ in building_ids]
        for building in self.city.buildings[rows]:
            if building["fireproof"]:
                raise ValueError(
                    f"Building {building['id']} of {self.city} is a refuge or a centre, "
                    "and cannot burn. Choose another."
                )
        rows = [row for row in rows if self.heat.fuel[row] == 1 and not self.burning[row]]
        self.heat.temperature[rows], self.fieryness[rows] = STARTING_TEMPERATURE, 1

    def douse(self, building_id: int, water: float, cycles: int) -> tuple[int, int]:
        """Pour water on a building in each cycle until it stops burning, for ``cycles`` at most.

        Return the number of cycles played, and the building's fieryness after them. One brigade
        pours 1,000 units in a cycle.
        """
        row, water = self.city.row_of(building_id), checks.number("water", water, 1, 1e9)
        cycles = checks.whole_number("cycles", cycles, 0, MAX_CYCLES)
        played = _douse(self.physics, self.heat, self.flames, row, water, cycles)
        self.cycle += played
        return played, int(self.fieryness[row])

    def step(self, cycles: int = 1, *, until_burning: int | None = None) -> int:
        """Play cycles, and return the largest number of buildings that burned at one time.

        With ``until_burning``, stop as soon as that many buildings are burning, or none is.
        """
        cycles = checks.whole_number("cycles", cycles, 0, MAX_CYCLES)
        played, most = _spread(self.physics, self.heat, self.flames, cycles, until_burning or 0)
        self.cycle += played
        return most

    def forecast(self, cycles: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Return the cycles until each building ignites and until it burns out; -1 if not.

        The forecast looks ``cycles`` ahead on a copy, so this fire is unchanged.
        """
        future = self.copy()
        ignition, burnout = np.full((2, len(self.fieryness)), -1, np.int32)
        cycles = checks.whole_number("cycles", cycles, 0, MAX_CYCLES)
        _time_events(future.physics, future.heat, future.flames, cycles, ignition, burnout)
        return ignition, burnout

    def join(self, other: "Fire") -> Self:
        """Combine two fires. Each building takes its state from the fire that damaged it more."""
        both, ours, theirs = self.copy(), self.heat, other.heat
        hotter = (theirs.fuel == ours.fuel) & (theirs.temperature > ours.temperature)
        taken = (theirs.fuel < ours.fuel) | hotter
        for name in ("temperature", "fuel", "water", "watered"):
            np.copyto(getattr(both.heat, name), getattr(theirs, name), where=taken)
        for name in both.flames._fields:
            np.copyto(getattr(both.flames, name), getattr(other.flames, name), where=taken)
        np.maximum(ours.air, theirs.air, out=both.heat.air)
        return both

    def copy(self) -> Self:
        """Return an independent copy of the fire."""
        clone = copy.copy(self)
        clone.heat, clone.flames = initial_state(self.physics)
        for target, source in ((clone.heat, self.heat), (clone.flames, self.flames)):
            for name in source._fields:
                np.copyto(getattr(target, name), getattr(source, name))
        return clone


def burn(
    map: CitySource = None, ignite: Iterable[int] | int | None = None, cycles: int = EPISODE
) -> pd.DataFrame:
    """Let a city burn with no brigades.

    Args:
        map: A `City`, or the path of a map; by default the generated city.
        ignite: The ids of the buildings to ignite; by default the map's own fires.
        cycles: The number of cycles to simulate.

    Returns:
        The columns ``building_id``, ``ignition_cycle`` and ``burnout_cycle``. A cycle is missing
        if the event did not happen.
    """
    city = city_from(map)
    given = city.fire_points if ignite is None else ignite
    ids = list(given) if isinstance(given, Iterable) else [given]
    if not ids:
        example = city.buildings["id"][city.buildings["fireproof"].argmin()]
        raise ValueError(
            f"Nothing would burn: no fire was given, or is part of {city}. "
            f"Name the buildings to ignite, such as {example}."
        )
    fire = Fire(city)
    fire.ignite(ids)
    events = dict(zip(("ignition_cycle", "burnout_cycle"), fire.forecast(cycles), strict=True))
    columns = {name: pd.arrays.IntegerArray(when, when < 0) for name, when in events.items()}
    return pd.DataFrame({"building_id": city.buildings["id"], **columns})


@kernel
def _spread(
    physics: Physics, heat: Heat, flames: Flames, cycles: int, goal: int
) -> tuple[int, int]:
    most = 0
    for played in range(1, cycles + 1):
        burning = burn_cycle(physics, heat, flames)
        most = max(most, burning)
        if goal and not 0 < burning < goal:
            return played, most
    return cycles, most


@kernel
def _douse(
    physics: Physics, heat: Heat, flames: Flames, building: int, water: float, cycles: int
) -> int:
    for played in range(cycles):
        if not is_burning(flames.fieryness[building]):
            return played
        pour(heat, building, water)
        burn_cycle(physics, heat, flames)
    return cycles


@kernel
def _time_events(
    physics: Physics,
    heat: Heat,
    flames: Flames,
    cycles: int,
    ignition: NDArray[np.int32],
    burnout: NDArray[np.int32],
) -> None:
    for cycle in range(cycles + 1):
        if cycle:
            burn_cycle(physics, heat, flames)
        for building, fieryness in enumerate(flames.fieryness):
            lit, spent = ignition[building], burnout[building]
            ignition[building] = cycle if (lit < 0) & is_burning(fieryness) else lit
            burnout[building] = cycle if (spent < 0) & (fieryness == BURNT_OUT) else spent
