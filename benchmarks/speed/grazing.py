"""A plain Mesa model whose grazers learn where to step, with any of our learners."""

import array
from collections.abc import Callable
from typing import Any

import mesa

from mesa_layered import (
    CaseLearner,
    Hooks,
    InnerGA,
    NetworkLearner,
    OuterGA,
    RuleLearner,
    TableLearner,
    act_all,
    reward_all,
)

N_MOVES = 4
BREED_EVERY, GENERATION = 3, 100
CELLS_EACH = 16
RIPE = 24  # steps of growth after which grass is at its best; later it toughens

LEARNERS: dict[str, Callable[..., Any]] = {
    "rules": RuleLearner,
    "cases": CaseLearner,
    "fuzzy cases": lambda *args, **more: CaseLearner(*args, **more, preset="fuzzy"),
    "tables": TableLearner,
    "network": NetworkLearner,
}


class Grazer(mesa.Agent):
    """Sees the height of the grass on four sides, steps to one and eats."""

    model: "Pasture"

    def __init__(self, model: "Pasture") -> None:
        super().__init__(model)
        self.place = model.random.randrange(model.cells)
        self.learner = model.make_learner()

    def look(self) -> list[float]:
        """Return the height of the grass on each side, where 1 is best and 2 the most."""
        model, place = self.model, self.place
        ages = [model.now - model.grazed_at[(place + way) % model.cells] for way in model.ways]
        return [age / RIPE if age < 2 * RIPE else 2.0 for age in ages]

    def graze(self, move: int) -> float:
        """Step and eat, and return the meal."""
        model = self.model
        self.place = place = (self.place + model.ways[move]) % model.cells
        age, model.grazed_at[place] = model.now - model.grazed_at[place], model.now
        meal = 1 - abs(1 - age / RIPE) if age < 2 * RIPE else 0.0
        model.eaten += meal
        return meal


class Pasture(mesa.Model):
    """A torus of grass, on which all look and then all move.

    Its score is the mean meal in the last generation.

    Args:
        learner: One of `LEARNERS`.
        agents: How many grazers there are.
        cap: The most cases of a case learner.
        at_once: Whether all grazers act in one call, or each in its own. The results are the same.
        rng: The seed.
    """

    def __init__(
        self,
        learner: str = "cases",
        agents: int = 1000,
        cap: int = 500,
        at_once: bool = False,
        rng: int | None = None,
    ) -> None:
        super().__init__(rng=rng)
        self._learner, self._cap, self._at_once = learner, cap, at_once
        side = round((CELLS_EACH * agents) ** 0.5)
        self.cells, self.ways = side**2, (1, -1, side, -side)
        self.grazed_at = array.array("i", -self.rng.integers(2 * RIPE, size=self.cells))
        self.now, self.eaten, self.score = 0, 0.0, 0.0
        Grazer.create_agents(self, agents)
        self.evolve = self.make_evolution()

    def make_learner(self) -> Any:
        sizes = {"cap": self._cap} if "cases" in self._learner else {}
        return LEARNERS[self._learner](N_MOVES, rng=self.rng, features=N_MOVES, **sizes)

    def make_evolution(self) -> Callable[[], None]:
        """Return what to call at the end of each step."""
        inner = [InnerGA(Grazer, every=BREED_EVERY)] * ("cases" in self._learner)
        self.hooks = Hooks(self, *inner, OuterGA(Grazer, every=GENERATION))
        return self.hooks.step

    def step(self) -> None:
        self.now += 1
        grazers = list(self.agents)
        if self._at_once:
            moves = act_all(grazers, map(Grazer.look, grazers))
            reward_all(grazers, map(Grazer.graze, grazers, moves))
        else:
            moves = [grazer.learner.act(grazer.look()) for grazer in grazers]
            for grazer, move in zip(grazers, moves, strict=True):
                grazer.learner.reward(grazer.graze(move))
        self.evolve()
        if self.now % GENERATION == 0:
            self.score, self.eaten = self.eaten / GENERATION / len(self.agents), 0.0
