"""The Mesa agents of the pursuit world. Each is a view of one body in the world's arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from mesa_layered._core import checks
from mesa_layered._worlds.agents import RowAgent
from mesa_layered.learners import Learner
from mesa_layered.pursuit import senses
from mesa_layered.pursuit.rules import choose_prey_move
from mesa_layered.pursuit.world import N_MOVES, Move, is_free

if TYPE_CHECKING:
    from mesa_layered.pursuit.model import PursuitModel


class _Body(RowAgent):
    model: PursuitModel

    def _place(self) -> tuple[int, int]:
        return self._read("x"), self._read("y")

    def _read(self, field: str) -> Any:
        return self.model.world.bodies[field].item(self._index)


class ObstacleAgent(_Body):
    """A cell that nobody can enter. It counts towards a capture, and moves between runs."""


class _Mover(_Body):
    _never_called: ClassVar = {
        "step": "decide(), which returns the move, or advance(), which follows it",
        "prey_offset": "sense()",
        "teammate_offset": "sense()",
        "situation_value": "reward()",
    }

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in ("learner", "sense", "decide", "reward", "advance", "__class__"):
            self.model.alterations += 1

    @property
    def blocked(self) -> bool:
        """Whether the agent stayed where it was in the last cycle."""
        return bool(self._read("blocked"))

    def free_moves(self) -> list[Move]:
        """Return the moves that lead to a cell that is empty now."""
        world = self.model.world
        return [Move(move) for move in range(N_MOVES) if is_free(world, self._index, move)]


class PreyAgent(_Mover):
    """The prey. Subclass it and pass ``prey_class=`` to change how it moves."""

    def decide(self) -> int:
        """Return the `Move` to make. A move to a cell that is not empty fails."""
        return choose_prey_move(self.model.world)

    def advance(self) -> None:
        """Act once everyone has moved. The built-in prey has nothing to do."""


class PredatorAgent(_Mover):
    """A predator. Subclass it and pass ``predator_class=`` to change what it senses or does.

    Attributes:
        learner: Its learner, or None if the model's policy is scripted.
    """

    def __init__(self, model: PursuitModel, index: int) -> None:
        super().__init__(model, index)
        self.learner: Learner | None = model._make_learner(index)
        self._acted = False

    @property
    def energy(self) -> float:
        """What it has earned in its life, which is its fitness in the outer GA."""
        return float(self._read("energy"))

    @energy.setter
    def energy(self, energy: float) -> None:
        self.model.world.bodies["energy"][self._index] = checks.number("energy", energy)

    @property
    def age(self) -> int:
        """The cycles since its birth."""
        return int(self._read("age"))

    @property
    def situation_value(self) -> float:
        """The paper's measure of how near it and its team are to a capture."""
        return float(self._read("value"))

    @property
    def prey_offset(self) -> tuple[int, int]:
        """The shortest way to the prey, or (0, 0) if that is beyond the sensing range."""
        return senses.prey_offset(self.model.world, self._index)

    @property
    def teammate_offset(self) -> tuple[int, int]:
        """The shortest way to the nearest other predator."""
        return senses.teammate_offset(self.model.world, self._index)

    def sense(self) -> Sequence[Any]:
        """Return the situation that the learner is shown: both offsets, clipped.

        Under ``esp`` and ``layered-td`` it is a row for each move.
        """
        if (learning := self.model.learning) and learning.write_views:
            return learning.views(self.model.world, self._index)
        return senses.sense(self.model.world, self._index)

    def decide(self) -> int:
        """Return the `Move` that the model's policy makes. A predator may not stay."""
        if self.learner is None:
            return int(self._read("move"))
        move = self.learner.act(self.sense())
        self._acted = True
        return move

    def reward(self) -> float:
        """Return what the last move was worth: 100 times the change in situation value.

        Under ``esp`` and ``layered-td`` it is the team's reward, for approach and for a capture.
        """
        if (learning := self.model.learning) and learning.shares_reward:
            return self.model.world.games["team_reward"].item()
        return float(self._read("reward"))

    def advance(self) -> None:
        """Reward the learner, if `decide` asked it, once everyone has moved."""
        if self._acted and self.learner is not None:
            self._acted = False
            self.learner.reward(self.reward(), last=self.model.world.games["captured"].item())

    def be_born(self) -> None:
        """Start a new life, with no age and no energy, when the outer GA replaces it."""
        self.energy = 0.0
        self.model.world.bodies["age"][self._index] = 0
