"""Choosing the action of the highest value, for learners that value each one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mesa_layered._core.kernels import Record, Records, Vector, kernel, record
from mesa_layered._core.streams import STREAM, scramble
from mesa_layered.learners._rewards import DUE, expect_reward
from mesa_layered.learners._running_stats import MOMENTS, observe
from mesa_layered.learners._validation import LARGEST
from mesa_layered.learners.base import TALLY

REFUSED = -1

# The unit of each feature is then fixed, since what was learned in it would lose its meaning.
_SITUATIONS_FOR_STATISTICS = 200


@dataclass(frozen=True, kw_only=True)
class ValueDecision:
    """What a table learner or a network learner did and why. ``str()`` gives it as a sentence.

    Attributes:
        features: The names of the situation's values.
        situation: What the learner was shown; with ``per_action``, for the chosen action.
        action: What it chose.
        values: What it made of each action.
        explored: Whether it chose at random.
        parts: What the chosen action's value is the sum of.
        reward: What the action earned, or None before `reward`.
    """

    features: tuple[str, ...]
    situation: tuple[float, ...]
    action: int
    values: tuple[float, ...]
    explored: bool
    parts: dict[str, float]
    reward: float | None

    def largest_parts(self, count: int) -> list[tuple[str, float]]:
        """Return the parts that weigh most, for or against."""
        return sorted(self.parts.items(), key=lambda part: -abs(part[1]))[:count]

    def __str__(self) -> str:
        why = "at random, to explore" if self.explored else "as the best"
        values = ", ".join(f"{value:.3g}" for value in self.values)
        parts = "; ".join(f"{name} {amount:+.3g}" for name, amount in self.largest_parts(3))
        earned = "" if self.reward is None else f" It earned {self.reward:.4g}."
        return f"Action {self.action}, {why}, of the values {values}. Mostly from: {parts}.{earned}"


def choice_fields(n_actions: int, length: int, parts: int) -> dict[str, Any]:
    """Return the fields that the record of such a learner starts with."""
    last = record(
        made="?",
        explored="?",
        action="i8",
        reward="f8",
        situation=("f8", (length,)),
        values=("f8", (n_actions,)),
        parts=("f8", (parts,)),
    )
    return {"stream": STREAM, "tally": TALLY, "frozen": "?", "due": DUE, "last": last}


def feature_statistics_field(n_features: int) -> tuple[Any, ...]:
    """Return the field that holds the mean and the spread of each feature."""
    return MOMENTS, (n_features,)


@kernel
def begin_decision(rows: Records, row: int, situation: Vector) -> bool:
    """Start a decision, unless the row does not exist or the situation is not fit for it."""
    if not 0 <= row < len(rows) or len(situation) != len(rows[row].last.situation):
        return False
    learner, finite = rows[row], True
    for index in range(len(learner.last.situation)):
        finite &= abs(situation[index]) <= LARGEST
    if finite:
        for index in range(len(learner.last.situation)):
            learner.last.situation[index] = situation[index]
        learner.last.made, learner.last.reward = True, np.nan
        expect_reward(learner)
        learner.tally.decisions += not learner.frozen
    return finite


@kernel
def update_feature_statistics(units: Records, situation: Vector) -> None:
    """Add a situation, or each of its rows, to the moments of the features while they are young."""
    if units[0].count < _SITUATIONS_FOR_STATISTICS:
        for index in range(len(situation)):
            observe(units[index % len(units)], situation[index], 1.0)


@kernel
def best_action(learner: Record) -> int:
    """Return the action of the highest value. A tie falls by lot, with no draw from the stream."""
    values, best, highest_lot = learner.last.values, 0, np.uint64(0)
    for action in range(len(values)):
        if values[action] >= values[best]:
            lot = scramble(learner.stream.state + np.uint64(action))
            if values[action] > values[best] or lot >= highest_lot:
                best, highest_lot = action, lot
    return best
