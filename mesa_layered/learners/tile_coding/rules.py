"""How a table learner acts and learns: epsilon-greedy Q-learning on a sum of tile weights."""

import numpy as np

from mesa_layered._core.kernels import Memory, Record, Records, Vector, kernel, record
from mesa_layered._core.layouts import Array, Layout, as_vector, opener
from mesa_layered._core.streams import below, scramble, uniform
from mesa_layered.learners._action_values import (
    VALUE_MEMBERS,
    begin_decision,
    best_action,
    update_feature_statistics,
)
from mesa_layered.learners._rewards import LEARNING_REWARD, REFUSED, REFUSED_REWARD, take_reward
from mesa_layered.learners.tile_coding.table import (
    QUEUE,
    add_to_weight,
    open_table,
    prefetch_weight,
    reserve_queued,
    weight_of,
)
from mesa_layered.learners.tile_coding.tiles import find_keys

_HALVING = np.sqrt(2) - 1

LEARNER = Layout(
    **VALUE_MEMBERS,
    settings=record(
        discount="f8",
        learning_rate="f8",
        epsilon="f8",
        half_life="f8",
        frozen_epsilon="f8",
        per_action="?",
        labels="?",
    ),
    log_learning_rate_factor="f8",  # this and the next are the learner's genes
    log_epsilon_factor="f8",
    has_pending_update="?",  # whether the last action's value has yet to be corrected
    pending_reward="f8",
    frozen_decisions="u8",
    round="i8",  # the last in which the learner put an update in the table's queue
    keys=Array("u8", ndim=2),  # of each action's tiles, in this situation
    weights=Array("f8", ndim=2),  # of those tiles
    pending_keys=Array("u8"),
)
_open_learner = opener(LEARNER)


@kernel
def act(memory: Memory, table_memory: Memory, situation: Vector | bytes) -> int:
    """Choose an action for a situation.

    Returns:
        The action, or -1 with nothing changed if the situation is not valid or the table needs
        more memory.
    """
    learner, table = _open_learner(memory), open_table(table_memory)
    if not reserve_queued(table_memory) or not begin_decision(learner, as_vector(situation)):
        return REFUSED
    if not learner.frozen and not learner.settings.labels:
        update_feature_statistics(table.feature_stats, learner.situation)
    find_keys(learner, table)
    _look_up_values(learner, table)
    learner.action, learner.explored = best_action(learner), False
    if learner.frozen:
        _explore_while_frozen(learner)
    else:
        _learn_and_explore(learner, table)
    for tiling in range(len(learner.parts)):
        learner.parts[tiling] = learner.weights[learner.action, tiling]
    learner.parts[0] += table.baseline
    return learner.action


@kernel
def reward(memory: Memory, table_memory: Memory, amount: float, is_last: bool) -> bool:
    """Take a reward.

    Returns:
        False, with nothing changed, if no decision awaits a reward, the amount is not finite or the
        table needs more memory.
    """
    learner, table = _open_learner(memory), open_table(table_memory)
    if is_last and not reserve_queued(table_memory):
        return False
    taken = take_reward(learner, amount)
    if taken == LEARNING_REWARD and learner.has_pending_update:
        learner.pending_reward = amount
        if not learner.settings.labels:
            _update_baseline(learner, table, amount, is_last)
        if is_last:
            _queue_td_error(learner, table, 0.0)
    return taken != REFUSED_REWARD


@kernel
def empty_queue(table_memory: Memory) -> bool:
    """Make the updates that wait in a table's queue. Return False if it needs more memory."""
    table = open_table(table_memory)
    has_room = reserve_queued(table_memory)
    if has_room and table.queued:
        _apply_td_errors(table)
    return has_room


@kernel
def _update_baseline(learner: Record, table: Record, amount: float, is_last: bool) -> None:
    """Set the baseline to the return of the mean reward, so that an offset does no harm."""
    rewards = table.rewards
    rewards.count += 1
    rewards.mean += (amount - rewards.mean) / rewards.count
    rewards.share_last += (is_last - rewards.share_last) / rewards.count
    table.baseline = rewards.mean / max(
        1 - learner.settings.discount * (1 - rewards.share_last), 1e-3
    )


@kernel
def _look_up_values(learner: Record, table: Record) -> None:
    keys, weights, slots = learner.keys, learner.weights, table.slots
    for action in range(len(keys)):
        for tiling in range(keys.shape[1]):
            prefetch_weight(slots, keys[action, tiling])
    for action in range(len(keys)):
        total = table.baseline
        for tiling in range(keys.shape[1]):
            weights[action, tiling] = weight = weight_of(slots, keys[action, tiling])
            total += weight
        learner.values[action] = total


@kernel
def _value(table: Record, keys: Records) -> float:
    total = table.baseline
    for key in keys:
        total += weight_of(table.slots, key)
    return total


@kernel
def _decay(learner: Record, table: Record) -> float:
    """Return the share that is left of the learning rate and of epsilon."""
    return 1 / (1 + _HALVING * table.round / learner.settings.half_life) ** 2


@kernel
def _explore_while_frozen(learner: Record) -> None:
    """Perhaps act at random. The stream stays where it is, so that freezing leaves no trace."""
    learner.frozen_decisions += np.uint64(1)
    bits = scramble(learner.stream.state ^ learner.frozen_decisions)
    if np.int64(bits >> np.uint64(32)) < learner.settings.frozen_epsilon * 2.0**32:
        learner.action, learner.explored = bits % np.uint64(len(learner.values)), True


@kernel
def _learn_and_explore(learner: Record, table: Record) -> None:
    settings = learner.settings
    if learner.has_pending_update:
        _queue_td_error(learner, table, settings.discount * learner.values[learner.action])
    epsilon = settings.epsilon * np.exp(learner.log_epsilon_factor) * _decay(learner, table)
    if uniform(learner.stream) < epsilon:
        learner.action, learner.explored = below(learner.stream, len(learner.values)), True
    for tiling in range(len(learner.pending_keys)):
        learner.pending_keys[tiling] = learner.keys[learner.action, tiling]
    learner.has_pending_update, learner.pending_reward = True, 0.0


@kernel
def _queue_td_error(learner: Record, table: Record, future: float) -> None:
    """Queue the pending action's TD error. A round ends when a learner comes a second time."""
    if learner.round == table.round or table.queued == QUEUE:
        _apply_td_errors(table)
    place = table.queued
    table.error_sum += learner.pending_reward + future - _value(table, learner.pending_keys)
    learning_rate = min(
        1.0, learner.settings.learning_rate * np.exp(learner.log_learning_rate_factor)
    ) * _decay(learner, table)
    table.step_sizes[place] = learning_rate / len(learner.pending_keys)
    for tiling in range(len(learner.pending_keys)):
        table.queue[place, tiling] = learner.pending_keys[tiling]
    table.queued, learner.round, learner.has_pending_update = place + 1, table.round, False


@kernel
def _apply_td_errors(table: Record) -> None:
    """Move the entries of all the queued actions by their mean error: a team learns as one."""
    error = table.error_sum / max(table.queued, 1)
    for place in range(table.queued):
        # Teammates often correct the same entries, which a large team would overshoot.
        change = error * table.step_sizes[place] * min(1.0, 4 / table.queued)
        for key in table.queue[place]:
            add_to_weight(table, key, change)
    table.queued, table.error_sum, table.round = 0, 0.0, table.round + 1
