"""The remembered cases: adding one, linking it to the one before, and forgetting some."""

import numpy as np

from mesa_layered._core.kernels import Memory, Record, Singles, kernel, rare_kernel
from mesa_layered._core.streams import uniform
from mesa_layered.learners.rules.storage import (
    NO_SUCCESSOR,
    TERMINAL,
    group_of,
    open_rule_base,
)

FARTHEST = 1e30
"""The largest size of a value as the cases hold it."""

_RARITY = 1.0  # a case's life grows by this for each squared z-score of its value, up to 4
_STRETCH = 32  # linked cases that share a lot, so that what is kept of an episode hangs together


@kernel
def add_case(base: Record, action: int, reward: float) -> None:
    """Remember the option in ``base.row``, with its reward. There must be room."""
    were_equal = not base.axes[-1].unit
    for column in range(len(base.axes)):
        _store(base, column, base.row[column] if column < len(base.row) else reward)
    base.actions[base.n_cases] = action
    base.visits[group_of(base, action)] += 1
    base.n_merged[group_of(base, action)] = 1
    base.n_cases, base.n_seen = base.n_cases + 1, base.n_seen + 1
    base.mean_reward += (reward - base.mean_reward) / min(base.n_seen, 100)
    if base.is_fitted and were_equal and base.axes[-1].unit:  # the first reward that differs
        base.next_fit = base.n_seen


@kernel
def merge_with_mates_case(base: Record, learner: Record, reward: float) -> bool:
    """Average a reward into a teammate's case of the same round, situation and action.

    Teammates that all see the same weather would else fill the memory with a few situations. What
    follows the case is what follows for the teammate, which is a fair sample.

    Returns:
        Whether there was such a case.
    """
    action, group = learner.pending_action, group_of(base, learner.pending_action)
    in_this_round = min(base.n_seen - learner.last_case_at, base.n_cases)
    for case in range(base.n_cases - 1, base.n_cases - 1 - in_this_round, -1):
        for feature in range(base.n_features):
            axis, value = base.axes[feature], learner.pending_situation[feature]
            if (
                value != axis.newest
                or base.cases[feature, case] != base.cases[feature, base.n_cases - 1]
            ):
                return False
        if base.actions[case] == action and (base.axes[-1].unit or reward == base.axes[-1].origin):
            base.n_merged[group] += 1
            change = as_stored(base.axes[-1], reward) - base.cases[-1, case]
            base.cases[-1, case] += change / base.n_merged[group]
            _link_predecessor(base, learner, case)
            learner.last_serial = 0
            return True
        if group_of(base, base.actions[case]) == group:
            return False
    return False


@kernel
def _store(base: Record, column: int, value: float) -> None:
    axis, values, case = base.axes[column], base.cases[column], base.n_cases
    if not base.n_seen:
        axis.origin = value
    if not axis.unit:
        axis.unit = abs(value - axis.origin)
    values[case] = as_stored(axis, value)
    if case and values[case] == values[case - 1] and abs(value - axis.newest) > 1e-12 * abs(value):
        # The origin is so far away that single precision has lost their difference.
        shift, axis.origin = values[case], value
        for earlier in range(case + 1):
            values[earlier] -= shift
    axis.newest = value


@kernel
def as_stored(axis: Record, value: float) -> float:
    """Return a value as the cases hold it."""
    return max(-FARTHEST, min((value - axis.origin) / axis.unit, FARTHEST)) if axis.unit else 0.0


@kernel
def link_case(base: Record, learner: Record, is_last: bool, is_truncated: bool) -> None:
    """Make the newest case the successor of the learner's case before it."""
    newest = base.n_cases - 1
    base.serials[newest], base.has_ended = base.n_seen, base.has_ended or is_last
    base.successors[newest] = TERMINAL if is_last else NO_SUCCESSOR
    if len(base.gaps):
        base.gaps[newest] = min(learner.pending_gap / (base.axes[-1].unit or np.inf), FARTHEST)
    else:
        for action in range(len(base.forbidden)):
            base.forbidden[action, newest] = not learner.pending_allowed[action]
    _link_predecessor(base, learner, newest)
    learner.last_serial = 0 if is_last or is_truncated else base.n_seen


@kernel
def _link_predecessor(base: Record, learner: Record, case: int) -> None:
    """Make a case the successor of the learner's last one, if that is still remembered."""
    if not (base.has_links and learner.last_serial):
        return
    low, high = max(0, case - (base.n_seen - learner.last_serial)), case
    while low < high:
        middle = (low + high) // 2
        if base.serials[middle] < learner.last_serial:
            low = middle + 1
        else:
            high = middle
    if low < case and base.serials[low] == learner.last_serial:
        base.successors[low] = case


@rare_kernel
def keep_newest(base: Record, count: int) -> None:
    """Forget all but the newest cases."""
    dropped = max(base.n_cases - count, 0)
    for case in range(dropped):
        base.visits[group_of(base, base.actions[case])] -= 1
    base.n_cases -= dropped
    for case in range(base.n_cases):
        _move_case(base, case + dropped, case)
        if base.has_links and base.successors[case] > 0:
            base.successors[case] -= dropped


@kernel
def keep_newest_in(memory: Memory, count: int) -> None:
    """Call `keep_newest` from Python."""
    keep_newest(open_rule_base(memory), count)


@rare_kernel
def thin_out(base: Record, training: Record, stream: Record, count: int) -> None:
    """Forget the oldest cases until at most ``count`` are left, but keep rare ones for longer.

    A learner that has become good seldom fails. If it forgot its failures, it would repeat them.
    Rarity goes by a case's fitted value, since going by its reward would bias the regression.
    """
    ages, lot = training.spare, 1.0
    for case in range(base.n_cases):
        if not base.has_links or case % _STRETCH == 0:
            lot = 0.5 + uniform(stream)
        place = training.places[case]
        value = training.targets[place] - training.residuals[place]
        ages[case] = (base.n_cases - case) * lot / (1 + _RARITY * min(value**2, 4.0))
    limit, new_places, kept = _order_statistic(ages, base.n_cases, count), training.places, 0
    for case in range(base.n_cases):
        new_places[case] = NO_SUCCESSOR
        if ages[case] < limit:
            _move_case(base, case, kept)
            new_places[case], kept = kept, kept + 1
        else:
            base.visits[group_of(base, base.actions[case])] -= 1
    base.n_cases = kept
    for case in range(kept if base.has_links else 0):
        if base.successors[case] > 0:
            base.successors[case] = new_places[base.successors[case]]


@kernel
def _order_statistic(ages: Singles, length: int, count: int) -> float:
    """Return by bisection a limit that nearly ``count`` ages are under, and no more."""
    low, high = np.float32(0), np.float32(2 * length)
    for _ in range(12):
        middle, n_under = (low + high) / np.float32(2), 0
        for index in range(length):
            if ages[index] < middle:
                n_under += 1
        low, high = (low, middle) if n_under > count else (middle, high)
    return float(low)


@kernel
def _move_case(base: Record, source: int, target: int) -> None:
    for column in range(len(base.cases)):
        base.cases[column, target] = base.cases[column, source]
    base.actions[target] = base.actions[source]
    if base.has_links:
        base.serials[target] = base.serials[source]
        base.successors[target] = base.successors[source]
        if len(base.gaps):
            base.gaps[target] = base.gaps[source]
        else:
            for action in range(len(base.forbidden)):
                base.forbidden[action, target] = base.forbidden[action, source]
