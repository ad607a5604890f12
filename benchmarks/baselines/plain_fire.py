"""The fire equations in plain NumPy and SciPy: the baseline for speed, and a check on the rules."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mesa_layered.rescue import City
from mesa_layered.rescue.fire.physics import air_shape, measure_cover
from mesa_layered.rescue.fire.rays import cast_rays


class PlainFire:
    """A city's heat balance, in energy and in double precision."""

    def __init__(self, city: City) -> None:
        buildings = city.buildings
        volume = 30 * buildings["ground_area"] * buildings["floors"]
        self.capacity = np.floor(volume) * np.array([1.1, 1.0, 1.5])[buildings["material"]]
        self.full_fuel = volume * np.array([1200, 800, 350])[buildings["material"]]
        self.flammable = ~buildings["fireproof"]
        self.wall_area = 3 * np.add.reduceat(city.wall_lengths, city.first_corners[:-1])
        self.incoming = sparse.csr_array(cast_rays(city).T)
        self.cover = measure_cover(city)
        self.cover_by_cell = sparse.csr_array(self.cover.T)
        self.building_points = np.maximum(self.cover.sum(axis=1), 1)
        self.shape = air_shape(city)
        self.cell_weight = 1.6 + self.cover.sum(axis=0).reshape(self.shape)[1:-1, 1:-1]

    def light(self, rows: list[int]) -> None:
        self.energy = 20 * self.capacity
        self.energy[rows] = 70.5 * self.capacity[rows]
        self.fuel = self.full_fuel.copy()
        self.water = np.zeros_like(self.fuel)
        self.watered = np.zeros(len(self.fuel), bool)
        self.air = np.full(self.shape, 20.0)

    def step(self) -> NDArray[np.int64]:
        """Play a cycle and return the fieryness."""
        self.watered |= self.water > 0
        temperature = self.energy / self.capacity
        rate = np.maximum(0.005, 0.2 * temperature / 1000 * self.fuel / self.full_fuel)
        burnt = np.where(self._alight(), np.minimum(self.fuel, self.full_fuel * rate), 0)
        self.fuel -= burnt
        self.energy += burnt
        self._cool()

        temperature = self.energy / self.capacity
        columns = self.air[:-2] + self.air[1:-1] + self.air[2:]
        around = columns[:, :-2] + columns[:, 1:-1] + columns[:, 2:] - self.air[1:-1, 1:-1]
        from_buildings = (self.cover_by_cell @ temperature).reshape(self.shape)[1:-1, 1:-1]
        self.air[1:-1, 1:-1] = 20 + 0.86 * ((0.2 * around + from_buildings) / self.cell_weight - 20)
        self.energy += 400 * (self.cover @ self.air.ravel() / self.building_points - temperature)

        radiated = 5.29e-10 * self.wall_area * (self.energy / self.capacity + 273) ** 4
        self.energy += self.incoming @ radiated - radiated
        self._cool()

        left = self.fuel / self.full_fuel
        stage = 1 + (left < 0.66).astype(int) + (left < 0.33)
        return np.select(
            [self._alight(), left <= 0, left < 1, self.watered], [stage, 8, 4 + stage, 4], 0
        )

    def _alight(self) -> NDArray[np.bool_]:
        return self.flammable & (self.energy >= 47 * self.capacity) & (self.fuel > 0)

    def _cool(self) -> None:
        if not self.water.any():
            return
        per_unit = np.where(self._alight(), 135, 27)
        excess = np.maximum(self.energy - 20 * self.capacity, 0)
        spent = self.water * per_unit <= excess
        self.energy -= np.where(spent, self.water * per_unit, excess)
        self.water = np.where(spent, 0, self.water - np.floor(excess / per_unit))
