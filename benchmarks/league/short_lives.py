"""What each layer adds when lives are short: an ablation of a Mesa model that plays the tasks."""

from collections.abc import Sequence
from typing import Any

import mesa
import numpy as np

from benchmarks.league.tasks import TASKS
from benchmarks.learners import show
from mesa_layered import Hooks, OuterGA, RuleLearner, ablate, compare

LIFE, GENERATIONS, AGENTS = 150, 12, 10
NONLINEAR_OR_WIDE = ("xor", "mux6", "bumps", "forage", "bananas")


class Player(mesa.Agent):
    """Meets a random situation of its model's task in each step."""

    model: "ShortLives"

    def __init__(self, model: "ShortLives") -> None:
        super().__init__(model)
        self.learner = RuleLearner(model.task.n_actions, rng=model.rng)
        self.births = 0

    def play(self) -> tuple[float, float]:
        """Act, and return by how much the action and the best action beat a random one."""
        task = self.model.task
        row = self.model.luck.integers(len(task.situations))
        action = self.learner.act(task.situations[row])
        self.learner.reward(task.paid[row, action])
        gains = task.expected[row] - task.expected[row].mean()
        return gains[action], gains.max()


def everyone(agents: Sequence[Any], fitness: Any, rng: Any) -> Sequence[Any]:
    """Replace a whole generation."""
    return agents


class ShortLives(mesa.Model):
    """All players die after `LIFE` steps. Their successors are blank, unless a GA breeds them.

    Args:
        task: The name of a task.
        tournament: The size of the tournaments for parents. With 1, there is no selection.
        rng: The seed.

    Attributes:
        score: 0 for random play and 1 for perfect play, over the later half of the generations.
    """

    def __init__(self, task: str = "xor", tournament: int = 2, rng: int | None = None) -> None:
        super().__init__(rng=rng)
        world, self.luck = self.rng.spawn(2)
        self.task = TASKS[task](world)
        self.players = list(Player.create_agents(self, AGENTS))
        outer_ga = OuterGA(Player, every=LIFE, grace=0, selection=tournament, replacement=everyone)
        self.hooks = Hooks(self, outer_ga)
        self._gains, self.score = np.zeros(2), 0.0

    def step(self) -> None:
        gains = np.sum([player.play() for player in self.players], axis=0)
        if self.steps > LIFE * GENERATIONS // 2:
            self._gains += gains
            self.score = self._gains[0] / self._gains[1]
        self.hooks.step()
        if self.steps % LIFE == 0:
            for player in self.players:
                if player.learner.tally.births == player.births:
                    player.learner.forget()
                player.births = player.learner.tally.births
        self.running = self.steps < LIFE * GENERATIONS


def short_lives(seeds: range, workers: int) -> None:
    """Print the ablation, and then what selection adds to inheritance alone."""
    options: dict[str, Any] = {
        "settings": {"task": list(NONLINEAR_OR_WIDE)},
        "metrics": ["score"],
        "seeds": len(seeds),
        "first_seed": seeds.start,
        "jobs": workers,
    }
    show(ablate(ShortLives, **options).pooled(), ["score"], "both")
    policies = {"no selection": {"tournament": 1}, "selection": {}}
    show(compare(ShortLives, policies, **options).pooled(), ["score"], "no selection")
