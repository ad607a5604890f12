"""Which decision a reward answers. One made while frozen does not displace one that awaits its."""

from mesa_layered.kernels import Record, Records, kernel, record
from mesa_layered.learners.cases import LARGEST

DUE = record(lesson="?", idle="?")
"""Whether a decision awaits its reward: one made while learning, and one made while frozen."""

REFUSED_REWARD, IDLE_REWARD, LESSON = range(3)


@kernel
def expect_reward(learner: Record) -> None:
    """Note that a decision has been made."""
    learner.due.idle = learner.frozen
    learner.due.lesson |= not learner.frozen


@kernel
def take_reward(rows: Records, row: int, amount: float) -> int:
    """Note a reward, and say whether it is refused, teaches nothing or is a lesson."""
    if not 0 <= row < len(rows) or not abs(amount) <= LARGEST:
        return REFUSED_REWARD
    learner, due = rows[row], rows[row].due
    if not (due.lesson or due.idle):
        return REFUSED_REWARD
    is_idle = due.idle if learner.frozen else not due.lesson
    due.lesson &= is_idle
    due.idle, learner.last.reward = False, amount
    if is_idle or learner.frozen:
        return IDLE_REWARD
    learner.tally.rewards += 1
    learner.tally.reward_sum += amount
    return LESSON
