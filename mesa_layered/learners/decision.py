"""A case learner's account of its last decision."""

import math
from dataclasses import dataclass
from enum import IntEnum

from mesa_layered.learners.cases import Case


class Reason(IntEnum):
    """Why a case learner took an action."""

    MATCHED = 1
    """The nearest case was close enough."""
    NEW = 2
    """No case was close enough, so the situation became a new case."""
    EXPLORED = 3
    """A rival of the nearest case was tried, since less is known about it."""
    GUESSED = 4
    """The learner was frozen and had no cases."""
    BLENDED = 5
    """The fuzzy cases around the situation favoured it."""


@dataclass(frozen=True, kw_only=True)
class CaseDecision:
    """What a case learner did and why. ``str()`` gives it as a sentence.

    Attributes:
        features: The names of the situation's values.
        situation: What the learner was shown.
        action: What it chose.
        reason: Which rule chose it.
        nearest: The fittest of the nearest cases as it stood then, if there was any case.
        distance: How far that case was.
        threshold: How far it could have been and still applied.
        reward: What the action earned, or None before `reward`.
        votes: With fuzzy cases, what those around expected of each action.
    """

    features: tuple[str, ...]
    situation: tuple[float, ...]
    action: int
    reason: Reason
    nearest: Case | None
    distance: float
    threshold: float
    reward: float | None
    votes: tuple[float, ...] = ()

    def __str__(self) -> str:
        earned = "" if self.reward is None else f" It earned {self.reward:.4g}."
        return f"Action {self.action} in {self._named(self.situation)}: {self._why()}.{earned}"

    def _why(self) -> str:
        case = self.nearest
        if case is None:
            return "a random action, since there were no cases yet"
        record = f"fitness {case.fitness:.4g} over {case.uses} uses" if case.uses else "untried"
        nearest = (
            f"the nearest case, {self._named(tuple(case.situation))} -> {case.action} ({record}), "
            f"was at distance {self.distance:.3g}"
        )
        if self.reason is Reason.BLENDED:
            votes = ", ".join(f"{vote:.3g}" for vote in self.votes)
            return f"the cases around it expected {votes} of the actions; {nearest}"
        if self.reason is Reason.NEW:
            return f"a new case, since {nearest}, beyond its threshold of {self.threshold:.3g}"
        if self.reason is Reason.EXPLORED:
            return f"{nearest}, but this action had been tried less there"
        if math.isfinite(self.threshold):
            return f"{nearest}, within its threshold of {self.threshold:.3g}"
        return nearest

    def _named(self, situation: tuple[float, ...]) -> str:
        pairs = zip(self.features, situation, strict=True)
        return "(" + ", ".join(f"{name}={value:.4g}" for name, value in pairs) + ")"
