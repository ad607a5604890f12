"""The layered GA on the pursuit game as a modeller would write it: Mesa and NumPy alone.

This is the baseline for speed, and a second reading of the rules for the tests. It has the
default settings of `mesa_layered.pursuit` and imports nothing from it.
"""

from collections import Counter

import mesa
import numpy as np
from mesa.space import MultiGrid

Cell = tuple[int, int]
Situation = tuple[float, ...] | np.ndarray

MOVES = ((0, 1), (-1, 0), (0, -1), (1, 0))
UNTRIED = 5.0


class CaseBase:
    """Cases in preallocated NumPy arrays."""

    def __init__(self, model: mesa.Model, cap: int = 500) -> None:
        self.random = model.random
        self.cap = cap
        self.situations = np.zeros((2 * cap, 4))
        self.actions = np.zeros(2 * cap, int)
        self.fitness = np.zeros(2 * cap)
        self.uses = np.zeros(2 * cap, int)
        self.size = 0
        self.fired = 0

    def nearest(self, situation: Situation) -> tuple[int, float]:
        distances = np.abs(self.situations[: self.size] - situation).sum(axis=1)
        least = distances.min()
        ties = np.flatnonzero(distances == least)
        return ties[self.fitness[ties].argmax()], least

    def act(self, situation: Situation) -> int:
        self.cull(when=self.cap)
        if self.size:
            self.fired, distance = self.nearest(situation)
        if not self.size or distance > 0.2 * self.fitness[self.fired] + 3:
            self.fired = self.size
            self.store(self.size, situation, self.random.randrange(4))
        return int(self.actions[self.fired])

    def reward(self, amount: float) -> None:
        self.uses[self.fired] += 1
        self.fitness[self.fired] += (amount - self.fitness[self.fired]) / self.uses[self.fired]

    def store(self, index: int, situation: Situation, action: int) -> None:
        self.situations[index] = situation
        self.actions[index], self.fitness[index], self.uses[index] = action, UNTRIED, 0
        self.size = max(self.size, index + 1)

    def cull(self, when: int) -> None:
        if self.size >= when:
            kept = np.argsort(self.fitness[: self.size])[-(self.cap // 2) :]
            for column in self.columns():
                column[: len(kept)] = column[kept]
            self.size = len(kept)

    def columns(self) -> tuple[np.ndarray, ...]:
        return self.situations, self.actions, self.fitness, self.uses

    def tournament(self) -> int:
        return max(self.random.choices(range(self.size), k=2), key=self.fitness.__getitem__)

    def breed(self, mutation_rate: float) -> None:
        if self.size < 2:
            return
        self.cull(when=self.cap)
        mother, father, cut = self.tournament(), self.tournament(), self.random.randint(1, 3)
        situation = np.concatenate([self.situations[mother, :cut], self.situations[father, cut:]])
        action = self.actions[self.random.choice((mother, father))]
        if self.random.random() < mutation_rate:
            action = self.random.randrange(4)
        similar, _ = self.nearest(situation)
        self.store(similar if self.fitness[similar] < UNTRIED else self.size, situation, action)


class Body(mesa.Agent):
    """Anything that fills a cell. A plain one is an obstacle."""

    model: "PlainPursuit"
    pos: Cell


class Predator(Body):
    """A predator with a case base."""

    def __init__(self, model: "PlainPursuit") -> None:
        super().__init__(model)
        self.be_born(CaseBase(model))
        self.value = 0.0
        self.target = (0, 0)

    def be_born(self, cases: CaseBase) -> None:
        self.cases, self.energy, self.age = cases, 0.0, 0

    def sense(self) -> tuple[int, int, int, int]:
        model = self.model
        others = (other for other in model.predators if other is not self)
        mate = min(others, key=lambda other: model.distance(self.pos, other.pos))
        prey_dx, prey_dy = model.offset(self.pos, model.prey.pos)
        mate_dx, mate_dy = model.offset(self.pos, mate.pos)
        return clip(prey_dx, 2), clip(prey_dy, 2), clip(mate_dx, 1), clip(mate_dy, 1)

    def decide(self) -> None:
        self.target = self.model.neighbour(self.pos, self.cases.act(self.sense()))


class PlainPursuit(mesa.Model):
    """One step is one cycle."""

    def __init__(self, predators: int = 8, size: int = 20, rng: int | None = None) -> None:
        super().__init__(rng=rng)
        self.size = size
        self.grid = MultiGrid(size, size, torus=True)
        self.predators = [Predator(self) for _ in range(predators)]
        self.prey = Body(self)
        self.obstacles = [Body(self) for _ in range(5)]
        self.captures: list[int] = []  # in each run
        self.captured = False
        self.cycle = 0

    def step(self) -> None:
        if self.cycle % 200 == 0:
            self.captures.append(0)
            self.scatter([*self.predators, self.prey, *self.obstacles])
        elif self.captured:
            self.scatter([*self.predators, self.prey])
        for predator in self.predators:
            predator.decide()
        if free := self.free_cells():
            self.grid.move_agent(self.prey, self.random.choice(free))
        self.move_predators()
        self.pay()

        self.cycle += 1
        if self.cycle % 3 == 0:
            for predator in self.predators:
                predator.cases.breed(0.05 / (1 + self.cycle / 60_000))
        if self.cycle % 600 == 0:
            self.replace_weakest()

    def offset(self, start: Cell, end: Cell) -> Cell:
        half = (self.size - 1) // 2
        return (
            (end[0] - start[0] + half) % self.size - half,
            (end[1] - start[1] + half) % self.size - half,
        )

    def distance(self, start: Cell, end: Cell) -> int:
        dx, dy = abs(end[0] - start[0]), abs(end[1] - start[1])
        return min(dx, self.size - dx) + min(dy, self.size - dy)

    def neighbour(self, cell: Cell, move: int) -> Cell:
        return (cell[0] + MOVES[move][0]) % self.size, (cell[1] + MOVES[move][1]) % self.size

    def free_cells(self) -> list[Cell]:
        around = self.grid.get_neighborhood(self.prey.pos, moore=False)
        return [cell for cell in around if self.grid.is_cell_empty(cell)]

    def scatter(self, bodies: list[Body]) -> None:
        for body in bodies:
            if body.pos is not None:
                self.grid.remove_agent(body)
        for body in bodies:
            while body.pos is None:
                cell = self.random.randrange(self.size), self.random.randrange(self.size)
                if self.grid.is_cell_empty(cell):
                    self.grid.place_agent(body, cell)
        for predator, value in zip(self.predators, self.values(), strict=True):
            predator.value = value

    def move_predators(self) -> None:
        claims = Counter(predator.target for predator in self.predators)
        routes = {(predator.pos, predator.target) for predator in self.predators}
        closed = {body.pos for body in (self.prey, *self.obstacles)}
        moving = list(self.predators)
        while stuck := [
            predator
            for predator in moving
            if predator.target in closed
            or claims[predator.target] > 1
            or (predator.target, predator.pos) in routes
        ]:
            closed.update(predator.pos for predator in stuck)
            moving = [predator for predator in moving if predator not in stuck]
        for predator in moving:
            self.grid.move_agent(predator, predator.target)

    def distances(self) -> list[int]:
        return [self.distance(predator.pos, self.prey.pos) for predator in self.predators]

    def values(self) -> list[float]:
        distances = self.distances()
        shared = sum(1 / distance for distance in distances) + distances.count(1)
        return [shared + 1.5 * (distance == 1) for distance in distances]

    def pay(self) -> None:
        distances = self.distances()
        self.captured = 1 in distances and not self.free_cells()
        self.captures[-1] += self.captured
        for predator, value, distance in zip(self.predators, self.values(), distances, strict=True):
            predator.cases.reward(100 * (value - predator.value))
            predator.value = value
            predator.age += 1
            predator.energy += 1 / (distance * predator.age)
            predator.energy += 10 * (self.captured and distance == 1)

    def replace_weakest(self) -> None:
        def tournament(agents: list[Predator]) -> Predator:
            return max(self.random.choices(agents, k=2), key=lambda agent: agent.energy)

        mother = tournament(self.predators)
        father = tournament([agent for agent in self.predators if agent is not mother])
        child = CaseBase(self)
        for parent in (mother.cases, father.cases):
            chances = 0.05 * parent.fitness[: parent.size]
            passed = np.flatnonzero(self.rng.random(parent.size) < chances)
            for new, old in zip(child.columns(), parent.columns(), strict=True):
                new[child.size : child.size + len(passed)] = old[passed]
            child.size += len(passed)
        child.cull(when=child.cap // 2)
        min(self.predators, key=lambda agent: agent.energy).be_born(child)


def clip(value: int, limit: int) -> int:
    """Keep a value within plus or minus ``limit``."""
    return max(-limit, min(value, limit))
