"""The fields of every built-in learner, and how each reward is matched to the pending action.

An action that is taken while frozen does not cancel a pending update from before the freeze.
"""

import math
from typing import Any

from mesa_layered._core.kernels import Record, kernel, record
from mesa_layered._core.streams import STREAM
from mesa_layered.learners._masks import MASK_MEMBERS, Mask
from mesa_layered.learners._validation import LARGEST
from mesa_layered.learners.base import TALLY

LEARNER_FIELDS: dict[str, Any] = {
    "stream": STREAM,
    "tally": TALLY,
    "frozen": "?",
    # Whether an action awaits its reward: one that was taken while learning, and one while frozen.
    "pending": record(learning="?", frozen="?"),
    "last_reward": "f8",
    **MASK_MEMBERS,
}

SHORT_HORIZON = 0.75
"""The largest discount with which a learner can tell drifting rewards from its own progress."""

REFUSED = -1
"""What a kernel returns in place of an action if it has changed nothing."""

REFUSED_REWARD, IGNORED_REWARD, LEARNING_REWARD = range(3)


@kernel
def expect_reward(learner: Record, allowed: Mask) -> None:
    """Note that a decision has been made, and under which mask."""
    learner.is_masked = allowed is not None
    if allowed is not None:
        for action in range(len(allowed)):
            learner.allowed[action] = allowed[action] != 0
    learner.pending.frozen = learner.frozen
    learner.pending.learning |= not learner.frozen
    learner.last_reward = math.nan


@kernel
def take_reward(learner: Record, amount: float) -> int:
    """Count a reward, and return whether it is refused, ignored or to be learned from."""
    pending = learner.pending
    if not abs(amount) <= LARGEST or not (pending.learning or pending.frozen):
        return REFUSED_REWARD
    is_for_frozen_action = pending.frozen if learner.frozen else not pending.learning
    pending.learning &= is_for_frozen_action
    pending.frozen, learner.last_reward = False, amount
    if is_for_frozen_action or learner.frozen:
        return IGNORED_REWARD
    learner.tally.rewards += 1
    learner.tally.reward_sum += amount
    return LEARNING_REWARD
