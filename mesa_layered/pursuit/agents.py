"""The Mesa agents of the pursuit world. Each is a view of one body in the world's arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from mesa_layered._core import checks
from mesa_layered._worlds.agents import RowAgent
from mesa_layered.learners import Learner, RuleLearner
from mesa_layered.pursuit import senses
from mesa_layered.pursuit.rules import choose_prey_move
from mesa_layered.pursuit.world import N_MOVES, Move, is_free

if TYPE_CHECKING:
    from mesa_layered.pursuit.model import PursuitModel


def move_of(learner: Learner, situation: Any) -> int:
    """Ask a learner for a move. A rule learner with no actions takes each move as an option."""
    if isinstance(learner, RuleLearner) and not learner.n_actions:
        return learner.choose(situation)
    return learner.act(situation)


class _Body(RowAgent):
    model: PursuitModel

    def _place(self) -> tuple[int, int]:
        return self._read("x"), self._read("y")

    def _read(self, field: str) -> Any:
        return self.model.world.bodies[field].item(self._index)


class ObstacleAgent(_Body):
    """A cell that no agent can enter. It counts towards a capture, and moves between runs."""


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
        """Act after all agents have moved. The built-in prey does nothing here."""


class PredatorAgent(_Mover):
    """A predator. Subclass it and pass ``predator_class=`` to change what it senses or does.

    Attributes:
        learner: The predator's learner, or None if the model's policy is scripted.
    """

    def __init__(self, model: PursuitModel, index: int) -> None:
        super().__init__(model, index)
        self.learner: Learner | None = model.make_learner(index)
        self._acted = False

    @property
    def energy(self) -> float:
        """The energy that the predator has earned in its life: its fitness in the outer GA."""
        return float(self._read("energy"))

    @energy.setter
    def energy(self, energy: float) -> None:
        self.model.world.bodies["energy"][self._index] = checks.number("energy", energy)

    @property
    def age(self) -> int:
        """The number of cycles since the predator's birth."""
        return int(self._read("age"))

    @property
    def situation_value(self) -> float:
        """The paper's measure of how close the predator and its team are to a capture."""
        return float(self._read("value"))

    @property
    def prey_offset(self) -> tuple[int, int]:
        """The shortest offset to the prey, or (0, 0) if the prey is beyond the sensing range."""
        return senses.prey_offset(self.model.world, self._index)

    @property
    def teammate_offset(self) -> tuple[int, int]:
        """The shortest offset to the nearest other predator."""
        return senses.teammate_offset(self.model.world, self._index)

    def sense(self) -> Sequence[Any]:
        """Return the learner's situation: the offsets to the prey and a teammate, clipped.

        Under ``esp``, ``layered-td`` and ``layered-rules`` it has a row of features for each move.
        """
        if (learning := self.model.learning) and learning.write_views:
            return learning.views(self.model.world, self._index)
        return senses.sense(self.model.world, self._index)

    def decide(self) -> int:
        """Return the `Move` that the model's policy chooses. A predator may not stay."""
        if self.learner is None:
            return int(self._read("move"))
        move = move_of(self.learner, self.sense())
        self._acted = True
        return move

    def reward(self) -> float:
        """Return the reward for the last move: 100 times the change in situation value.

        Under ``esp``, ``layered-td`` and ``layered-rules`` it is the team's reward, for approaching
        and for capturing the prey.
        """
        if (learning := self.model.learning) and learning.shares_reward:
            return self.model.world.games["team_reward"].item()
        return float(self._read("reward"))

    def advance(self) -> None:
        """Reward the learner after all agents have moved, if it acted in `decide`."""
        if self._acted and self.learner is not None:
            self._acted = False
            self.learner.reward(self.reward(), last=self.model.world.games["captured"].item())

    def be_born(self) -> None:
        """Reset the age and the energy to 0, when the outer GA replaces the predator."""
        self.energy = 0.0
        self.model.world.bodies["age"][self._index] = 0
