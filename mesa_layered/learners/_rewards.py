"""Matching each reward to the action that is pending.

An action that is taken while frozen does not cancel a pending update from before the freeze.
"""

from mesa_layered._core.kernels import Record, Records, kernel, record
from mesa_layered.learners._validation import LARGEST

DUE = record(learning="?", frozen="?")
"""Whether an action is pending: one that was taken while learning, and one while frozen."""

REFUSED_REWARD, IGNORED_REWARD, LEARNING_REWARD = range(3)


@kernel
def expect_reward(learner: Record) -> None:
    """Note that a decision has been made."""
    learner.due.frozen = learner.frozen
    learner.due.learning |= not learner.frozen


@kernel
def take_reward(rows: Records, row: int, amount: float) -> int:
    """Count a reward, and return whether it is refused, ignored or to be learned from."""
    if not 0 <= row < len(rows) or not abs(amount) <= LARGEST:
        return REFUSED_REWARD
    learner, due = rows[row], rows[row].due
    if not (due.learning or due.frozen):
        return REFUSED_REWARD
    is_for_frozen_action = due.frozen if learner.frozen else not due.learning
    due.learning &= is_for_frozen_action
    due.frozen, learner.last.reward = False, amount
    if is_for_frozen_action or learner.frozen:
        return IGNORED_REWARD
    learner.tally.rewards += 1
    learner.tally.reward_sum += amount
    return LEARNING_REWARD
