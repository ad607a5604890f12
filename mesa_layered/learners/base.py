"""What hooks and worlds ask of any learner."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, NoReturn, Protocol, Self

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.kernels import record
from mesa_layered.learners._validation import LARGEST

SHARED = "shared"
"""The key in a learner's data for what teammates have in common. A file holds that once."""


class Tally(NamedTuple):
    """Running counts of a learner's work. They never restart, not even when it is reborn."""

    decisions: int = 0
    new_cases: int = 0
    rewards: int = 0
    reward_sum: float = 0.0
    bred: int = 0
    culled: int = 0
    births: int = 0
    inherited: int = 0


TALLY = record(**{name: "f8" if name == "reward_sum" else "i8" for name in Tally._fields})


def refuse_reward(amount: float) -> NoReturn:
    """Say why compiled rules did not take a reward."""
    checks.number("The reward", amount, -LARGEST, LARGEST)
    raise ValueError(
        "reward() was called before act(), or twice after it. "
        "Each action takes one reward: add up its parts and call reward() once."
    )


class Learner(Protocol):
    """What an agent carries in order to learn. `check_learner` tests one.

    Ours also take ``act()`` with no situation, ``act(..., allowed=mask)`` and
    ``reward(..., truncated=True)``. Another learner needs those only if its model uses them.
    """

    frozen: bool
    """While true, the learner does its best and nothing changes it."""

    @property
    def tally(self) -> Tally:
        """The counts behind the records of `Hooks`."""

    @property
    def size(self) -> int:
        """How many cases, or other units of knowledge, it holds."""

    def act(self, situation: Sequence[float]) -> int:
        """Choose an action."""

    def reward(self, amount: float, *, last: bool = False) -> None:
        """Learn what the last action was worth, and with ``last`` that it ended an episode."""

    def explain(self) -> object:
        """Give an account of the last decision, which prints as text."""

    def inherit(self, *parents: Self, learned: bool = True) -> None:
        """Start again as the child of ``parents``."""

    def forget(self) -> None:
        """Drop all that it knows."""

    def mutate(self, rate: float, rng: np.random.Generator) -> None:
        """Change a share of its cases, weights or genes at random."""

    def copy(self) -> Self:
        """Return a learner in the same state that shares nothing with this one."""

    def restore(self, earlier: Self) -> None:
        """Go back to the state of a `copy` made earlier."""

    def to_data(self) -> dict[str, Any]:
        """Describe all that it knows in what JSON can hold."""

    def load_data(self, data: dict[str, Any], *, whole: bool = False) -> None:
        """Take on what `to_data` described. With ``whole``, its random state and tally too."""


def missing_members(learner: object) -> list[str]:
    """Return the members of `Learner` that an object lacks."""
    names = ["frozen", *(name for name in vars(Learner) if not name.startswith("_"))]
    return [name for name in names if not hasattr(learner, name)]


def require_members(learners: Iterable[object], *names: str) -> None:
    """Refuse learners that lack one of some members, and name all that they lack."""
    for learner in {type(learner): learner for learner in learners}.values():
        if not all(hasattr(learner, name) for name in names):
            raise TypeError(
                f"{type(learner).__name__} is not a complete learner, as it lacks "
                f"{', '.join(missing_members(learner))}. Derive it from BaseLearner."
            )
