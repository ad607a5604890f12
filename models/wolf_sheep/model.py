"""Wolves, sheep and grass on a torus."""

from typing import Any

import mesa
import numpy as np
from mesa.discrete_space import Cell, OrthogonalVonNeumannGrid

from mesa_layered import Hooks, InnerGA, OuterGA

from .agents import LearningSheep, RuleSheep, Sheep, Wolf

POLICIES = {
    "random": {"sheep_class": Sheep},
    "learning": {"sheep_class": LearningSheep},
    "rules": {"sheep_class": RuleSheep},
}


class WolfSheep(mesa.Model):
    """Sheep eat grass, wolves eat sheep, and grass grows back after ``regrowth`` steps."""

    def __init__(
        self,
        *,
        sheep_class: type[Sheep] = LearningSheep,
        size: int = 25,
        sheep: int = 100,
        wolves: int = 15,
        regrowth: int = 12,
        duration: int = 400,
        rng: int | None = None,
    ) -> None:
        super().__init__(rng=rng)
        self.sheep_class = sheep_class
        self.regrowth = regrowth
        self.duration = duration
        self.grid: Any = OrthogonalVonNeumannGrid((size, size), torus=True, random=self.random)
        self.grown_at = self.rng.integers(-regrowth, regrowth, (size, size))
        places = self.rng.integers(size, size=(wolves + sheep, 2)).tolist()
        for kind, (x, y) in zip([Wolf] * wolves + [sheep_class] * sheep, places, strict=True):
            kind(self, self.grid[x, y])
        outer_ga = OuterGA(LearningSheep, every=20, fitness="energy")
        self.hooks = Hooks(self, InnerGA(LearningSheep), outer_ga)
        self.flock_sizes: list[int] = []
        self.datacollector = mesa.DataCollector(
            {"mean_sheep": mean_sheep, "sheep": count_sheep, "wolves": count_wolves}
        )

    def step(self) -> None:
        for kind in (self.sheep_class, Wolf):
            animals = list(self.agents_by_type.get(kind, ()))
            self.rng.shuffle(animals)
            for animal in animals:
                animal.step()
        self.hooks.step()
        self.flock_sizes.append(count_sheep(self))
        self.datacollector.collect(self)
        self.running = self.steps < self.duration

    def has_grass(self, cell: Cell) -> bool:
        return bool(self.grown_at[cell.coordinate] <= self.steps)

    def graze(self, cell: Cell) -> bool:
        """Eat the grass of a cell, and tell whether there was any."""
        grown = self.has_grass(cell)
        if grown:
            self.grown_at[cell.coordinate] = self.steps + self.regrowth
        return grown


def count_sheep(model: WolfSheep) -> int:
    """Count the sheep."""
    return len(model.agents_by_type.get(model.sheep_class, ()))


def count_wolves(model: WolfSheep) -> int:
    """Count the wolves."""
    return len(model.agents_by_type.get(Wolf, ()))


def mean_sheep(model: WolfSheep) -> float:
    """Return the mean size of the flock over the second half of the run so far."""
    return float(np.mean(model.flock_sizes[len(model.flock_sizes) // 2 :]))
