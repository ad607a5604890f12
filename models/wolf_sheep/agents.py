"""Wolves, sheep, and sheep that learn."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from mesa.discrete_space import Cell, CellAgent

from mesa_layered import CaseLearner, RuleLearner

if TYPE_CHECKING:
    from .model import WolfSheep

DIRECTIONS = ((0, 1), (-1, 0), (0, -1), (1, 0))
WAYS = ("north", "west", "south", "east")


class Animal(CellAgent):
    """Moves, eats, and then starves or perhaps gives birth."""

    model: WolfSheep
    cell: Cell
    meal: float
    birth_rate: float

    def __init__(self, model: WolfSheep, cell: Cell, parent: Self | None = None) -> None:
        super().__init__(model)
        self.cell = cell
        self.energy: float = parent.energy if parent else self.meal * model.rng.uniform(0.5, 2)

    def step(self) -> None:
        self.cell = self.neighbours()[self.choose_direction()]
        self.energy += self.meal * self.eat() - 1
        if self.energy <= 0:
            self.remove()
        elif self.model.rng.random() < self.birth_rate:
            self.energy /= 2
            type(self)(self.model, self.cell, parent=self)

    def neighbours(self) -> list[Cell]:
        return [self.cell.connections[direction] for direction in DIRECTIONS]

    def choose_direction(self) -> int:
        return int(self.model.rng.integers(len(DIRECTIONS)))

    def eat(self) -> bool:
        """Eat what the cell offers, and tell whether there was anything."""
        raise NotImplementedError


class Sheep(Animal):
    """Wanders and grazes."""

    meal = 4.0
    birth_rate = 0.05

    def eat(self) -> bool:
        return self.model.graze(self.cell)

    def senses(self) -> list[bool]:
        """Tell which neighbouring cells have grass, then which a wolf could reach."""
        cells = self.neighbours()
        return [*map(self.model.has_grass, cells), *map(is_threatened, cells)]

    def payoff(self, ate: bool) -> float:
        """Value a move: a meal is good, and ending within a wolf's reach is twice as bad."""
        return ate - 2 * is_threatened(self.cell)


class LearningSheep(Sheep):
    """Learns where to step. A lamb starts with what its parent knows."""

    def __init__(self, model: WolfSheep, cell: Cell, parent: Self | None = None) -> None:
        super().__init__(model, cell, parent)
        self.learner: Any = parent.learner.offspring() if parent else CaseLearner(4, rng=model.rng)

    def choose_direction(self) -> int:
        return self.learner.act(self.senses())

    def eat(self) -> bool:
        ate = super().eat()
        self.learner.reward(self.payoff(ate))
        return ate


class RuleSheep(LearningSheep):
    """Learns rules that a person can read."""

    def __init__(self, model: WolfSheep, cell: Cell, parent: Self | None = None) -> None:
        super().__init__(model, cell, parent)
        if parent is None:
            features = [f"{thing}_{way}" for thing in ("grass", "danger") for way in WAYS]
            self.learner = RuleLearner(actions=WAYS, features=features, rng=model.rng)


class Wolf(Animal):
    """Wanders and eats a sheep that it meets."""

    meal = 16.0
    birth_rate = 0.04

    def eat(self) -> bool:
        for agent in self.cell.agents:
            if isinstance(agent, Sheep):
                agent.remove()
                return True
        return False


def is_threatened(cell: Cell) -> bool:
    """Tell whether a wolf could step onto a cell."""
    return any(
        isinstance(agent, Wolf) for near in cell.connections.values() for agent in near.agents
    )
