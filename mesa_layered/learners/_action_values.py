"""Choosing the action of the highest value, for learners that value each one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mesa_layered._core.kernels import Record, Vector, kernel
from mesa_layered._core.layouts import Array
from mesa_layered._core.streams import scramble
from mesa_layered.learners._masks import Mask, is_allowed, is_valid_mask, list_values
from mesa_layered.learners._rewards import LEARNER_FIELDS, expect_reward
from mesa_layered.learners._running_stats import (
    FEATURE_MEMBERS,
    SAVED_SAMPLE,
    Tolerance,
    feature_shapes,
    observe_winsorized,
    restart_if_outdated,
    sample_situation,
    spread,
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

SCALE_MEMBERS: dict[str, Any] = FEATURE_MEMBERS | {"feature_ranges": Array("f8", ndim=2)}
"""What a block needs for its scales. A range is the recent extremes of a feature."""

SAVED_SCALES = SAVED_SAMPLE | {"ranges": "feature_ranges"}

# What is learned depends on the scales. After so many situations only `rescale_feature` moves them.
_FIXED_AFTER = 200


def scale_shapes(n_features: int) -> dict[str, Any]:
    """Return the shapes of the arrays in `SCALE_MEMBERS`."""
    return feature_shapes(n_features) | {"feature_ranges": (n_features, 2)}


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
        forbidden: The actions that its mask ruled out, whatever their values.
    """

    features: tuple[str, ...]
    situation: tuple[float, ...]
    action: int
    values: tuple[float, ...]
    explored: bool
    parts: dict[str, float]
    reward: float | None
    forbidden: tuple[int, ...] = ()

    def largest_parts(self, count: int) -> list[tuple[str, float]]:
        """Return the parts that weigh most, for or against."""
        return sorted(self.parts.items(), key=lambda part: -abs(part[1]))[:count]

    def __str__(self) -> str:
        values = list_values(self.values, self.forbidden)
        parts = "; ".join(f"{name} {amount:+.3g}" for name, amount in self.largest_parts(3))
        earned = "" if self.reward is None else f" It earned {self.reward:.4g}."
        return f"{self._choice()}, of the values {values}. Mostly from: {parts}.{earned}"

    def _choice(self) -> str:
        why = "at random, to explore" if self.explored else "as the best"
        return f"Action {self.action}, {why}"


@kernel
def begin_decision(learner: Record, situation: Vector, allowed: Mask) -> bool:
    """Start a decision. Return False, with nothing changed, if the input is not valid."""
    if allowed is not None and not is_valid_mask(allowed, len(learner.values)):
        return False
    if not is_valid_situation(situation, len(learner.situation)):
        return False
    for index in range(len(situation)):
        learner.situation[index] = situation[index]
    learner.has_decided = True
    expect_reward(learner, allowed)
    if not learner.frozen:
        learner.tally.decisions += 1
    return True


@kernel
def update_feature_statistics(owner: Record, situation: Vector) -> bool:
    """Add a situation, or each of its rows, to the statistics that set the scales.

    Returns:
        Whether the sample is full, so that it is time for `rescale_feature`.
    """
    stats, ranges = owner.feature_stats, owner.feature_ranges
    for first in range(0, len(situation), max(len(stats), 1)):
        for feature in range(len(stats)):
            value = situation[first + feature]
            ranges[feature, 0] = min(ranges[feature, 0], value)
            ranges[feature, 1] = max(ranges[feature, 1], value)
            if owner.sampler.situations < _FIXED_AFTER and stats[feature].count < _FIXED_AFTER:
                observe_winsorized(stats[feature], value)
    return sample_situation(owner, situation)


@kernel
def rescale_feature(owner: Record, feature: int, tolerance: Tolerance) -> bool:
    """Give a feature a new scale if its sample clearly calls for that. Return whether it did."""
    stats, sample = owner.feature_stats[feature], owner.feature_samples[feature]
    extremes, scale = owner.feature_ranges[feature], spread(stats)
    width = (extremes[1] - extremes[0]) / scale
    # The range fades over a few samples, as an episode can outlast one.
    reach = min(width, 6.0) * scale / 3 if stats.squares else 0.0
    extremes[0], extremes[1] = sample[-1] - reach / 2, sample[-1] + reach / 2
    is_in_place = abs(sample[-1] - stats.mean) < tolerance.shift * scale
    if stats.squares and is_in_place and 4 / tolerance.shrinkage < width < 4 * tolerance.growth:
        return False  # a feature that is calm most of the time still needs its scale for the rest
    is_young = owner.sampler.situations < _FIXED_AFTER
    count = min(stats.count, 50.0) if is_young else float(_FIXED_AFTER)
    is_new = restart_if_outdated(stats, sample, tolerance, count)
    if is_new:
        owner.sampler.restarts += 1
    return is_new


@kernel
def best_action(learner: Record, allowed: Mask) -> int:
    """Return the allowed action of the highest value. Ties break at random, with no draw made."""
    values, best, highest_lot = learner.values, 0, np.uint64(0)
    while not is_allowed(allowed, best):
        best += 1
    for action in range(len(values)):
        if values[action] >= values[best] and is_allowed(allowed, action):
            lot = scramble(learner.stream.state + np.uint64(action))
            if values[action] > values[best] or lot >= highest_lot:
                best, highest_lot = action, lot
    return best
