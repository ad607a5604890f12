"""The players. A keeper's one choice is what to do with the ball: `HOLD` it, or pass."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from mesa.experimental.continuous_space import ContinuousSpaceAgent

from mesa_layered import AdaptivePreset, CaseLearner, RuleLearner, TableLearner, TablePreset

from .play import HOLD, variable_names
from .stack import best_choice, options

if TYPE_CHECKING:
    from .model import Keepaway

State = dict[str, float]
"""The state variables by name, in metres and degrees."""

LEARNERS: dict[str, Callable[..., Any]] = {
    "rules": partial(RuleLearner, discount=1),
    "layered-ga": partial(CaseLearner, preset=AdaptivePreset(discount=1)),
    "td": partial(TableLearner, preset=TablePreset(discount=1)),
}


class Ball(ContinuousSpaceAgent):
    """The ball."""


class Taker(ContinuousSpaceAgent):
    """Chases the ball or blocks a pass, by fixed rules."""


class Keeper(ContinuousSpaceAgent):
    """Always holds the ball."""

    model: Keepaway

    def __init__(self, space: Any, model: Keepaway, keepers: int) -> None:
        super().__init__(space, model)
        self.choices = keepers

    def choose(self, state: State) -> int:
        """Return `HOLD`, or 1 to pass to the nearest teammate, 2 to the next, and so on."""
        return HOLD

    def end_episode(self) -> None:
        """Hear that the ball is lost."""


class RandomKeeper(Keeper):
    """Takes each choice equally often."""

    def choose(self, state: State) -> int:
        return int(self.rng.random() * self.choices)


class RuleKeeper(Keeper):
    """Holds until a taker is near, and then passes if a teammate is open enough."""

    def choose(self, state: State) -> int:
        near, weight, enough = self.model.rule
        if state["K1_to_T1"] > near:
            return HOLD
        mates = self.model.match.mates
        scores = [weight * state[f"{mate}_to_taker"] + state[f"{mate}_angle"] for mate in mates]
        return 1 + scores.index(max(scores)) if max(scores) > enough else HOLD


class StackKeeper(Keeper):
    """Follows the team's stack."""

    def choose(self, state: State) -> int:
        return best_choice(self.model.stack, options(state, self.model.match.mates))


class LearningKeeper(Keeper):
    """Is paid for each choice with the ticks that pass until its next, or until the end."""

    def __init__(self, space: Any, model: Keepaway, keepers: int) -> None:
        super().__init__(space, model, keepers)
        names = variable_names(keepers, keepers - 1)
        self.learner = LEARNERS[model.policy](keepers, rng=model.rng, features=names)
        self._chose_at: int | None = None

    def choose(self, state: State) -> int:
        self._get_paid(last=False)
        self._chose_at = self.model.match.ticks
        return self.learner.act([*state.values()])

    def end_episode(self) -> None:
        self._get_paid(last=True)
        self._chose_at = None

    def _get_paid(self, last: bool) -> None:
        if self._chose_at is not None:
            self.learner.reward(self.model.match.ticks - self._chose_at, last=last)
