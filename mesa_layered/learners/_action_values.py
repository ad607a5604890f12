"""Choosing the action of the highest value, for learners that value each one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mesa_layered._core.kernels import Record, Vector, kernel
from mesa_layered._core.layouts import Array
from mesa_layered._core.streams import scramble
from mesa_layered.learners._rewards import LEARNER_FIELDS, expect_reward
from mesa_layered.learners._running_stats import (
    observe_winsorized,
    restart_if_outdated,
    sample_situation,
)
from mesa_layered.learners._validation import is_valid_situation

VALUE_MEMBERS: dict[str, Any] = LEARNER_FIELDS | {
    "has_decided": "?",
    "explored": "?",
    "action": "i8",
    "situation": Array("f8"),
    "values": Array("f8"),
    "parts": Array("f8"),  # the terms whose sum is the chosen action's value
}
"""What the block of such a learner starts with. It describes the last decision."""

# What is learned depends on the scales, so after so many situations they change only if they must.
_FIXED_AFTER = 200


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


@kernel
def begin_decision(learner: Record, situation: Vector) -> bool:
    """Start a decision. Return False, with nothing changed, if the situation is not valid."""
    if not is_valid_situation(situation, len(learner.situation)):
        return False
    for index in range(len(situation)):
        learner.situation[index] = situation[index]
    learner.has_decided = True
    expect_reward(learner)
    if not learner.frozen:
        learner.tally.decisions += 1
    return True


@kernel
def update_feature_statistics(owner: Record, situation: Vector) -> bool:
    """Add a situation, or each of its rows, to young statistics, and perhaps to the sample.

    Returns:
        Whether the sample is full, so that it is time for `rescale_feature`.
    """
    stats = owner.feature_stats
    if owner.sampler.situations < _FIXED_AFTER:
        for index in range(len(situation)):
            if stats[index % len(stats)].count < _FIXED_AFTER:
                observe_winsorized(stats[index % len(stats)], situation[index])
    return sample_situation(owner, situation)


@kernel
def rescale_feature(owner: Record, feature: int, shift: float) -> bool:
    """Give a feature a new scale if its sample clearly calls for that. Return whether it did."""
    stats = owner.feature_stats[feature]
    is_young = owner.sampler.situations < _FIXED_AFTER
    shrinkage, count = (3.0, min(stats.count, 50.0)) if is_young else (8.0, float(_FIXED_AFTER))
    is_new = restart_if_outdated(stats, owner.feature_samples[feature], shrinkage, shift, count)
    if is_new:
        owner.sampler.restarts += 1
    return is_new


@kernel
def best_action(learner: Record) -> int:
    """Return the action of the highest value. Ties break at random, with no draw made."""
    values, best, highest_lot = learner.values, 0, np.uint64(0)
    for action in range(len(values)):
        if values[action] >= values[best]:
            lot = scramble(learner.stream.state + np.uint64(action))
            if values[action] > values[best] or lot >= highest_lot:
                best, highest_lot = action, lot
    return best
