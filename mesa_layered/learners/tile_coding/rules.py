"""How a table learner acts and learns: epsilon-greedy Q-learning on a sum of tile weights."""

import numpy as np

from mesa_layered._core.kernels import Memory, Record, Vector, kernel, rare_kernel, record
from mesa_layered._core.layouts import Array, Layout, as_vector, opener
from mesa_layered._core.streams import scramble, uniform
from mesa_layered.learners._action_values import (
    VALUE_MEMBERS,
    begin_decision,
    best_action,
    rescale_feature,
    update_feature_statistics,
)
from mesa_layered.learners._masks import Mask, draw_allowed, pick_allowed
from mesa_layered.learners._rewards import LEARNING_REWARD, REFUSED, REFUSED_REWARD, take_reward
from mesa_layered.learners._running_stats import Tolerance
from mesa_layered.learners.tile_coding.baseline import update_baseline
from mesa_layered.learners.tile_coding.exact_entries import (
    exact_part,
    exact_share,
    exploration_bonus,
    update_exact_entry,
)
from mesa_layered.learners.tile_coding.table import (
    QUEUE,
    add_to_weight,
    open_table,
    prefetch_weight,
    reserve_queued,
    weight_of,
)
from mesa_layered.learners.tile_coding.tiles import NO_KEY, find_exact_keys, find_keys

_TOLERANCE = Tolerance(growth=4.0, shrinkage=8.0, shift=np.inf)  # tiles go on without end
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
    log_learning_rate_factor="f8",  # this and the next are genes, which the settings include
    log_epsilon_factor="f8",
    has_pending_update="?",  # whether the last action's value has yet to be corrected
    pending_reward="f8",
    # For a truncation: the best action's value less the pending one's, and the best one's bonus.
    pending_gap="f8",
    pending_bonus="f8",
    frozen_decisions="u8",
    round="i8",  # the last in which the learner put an update in the table's queue
    z_scores=Array("f8"),  # of each feature
    keys=Array("u8", ndim=2),  # of each action's tiles, in this situation
    weights=Array("f8", ndim=2),  # of those tiles
    exact_keys=Array("u8"),  # of each action
    bonuses=Array("f8"),  # the part of each action's value that is there to make it explore
    pending_keys=Array("u8"),
    pending_exact_key="u8",
)
_open_learner = opener(LEARNER)


@kernel
def act(
    memory: Memory, table_memory: Memory, situation: Vector | bytes | None, allowed: Mask
) -> int:
    """Choose an action for a situation.

    Returns:
        The action, or -1 with nothing changed if the input is not valid or the table needs
        more memory.
    """
    learner, table = _open_learner(memory), open_table(table_memory)
    values = as_vector(situation)
    if not reserve_queued(table_memory) or not begin_decision(learner, values, allowed):
        return REFUSED
    if not learner.frozen:
        _prepare_to_learn(learner, table)
    _evaluate(learner, table, allowed)
    if learner.frozen:
        _explore_while_frozen(learner, allowed)
    else:
        _learn_and_explore(learner, table, allowed)
    _set_parts(learner, table)
    return learner.action


@kernel
def reward(
    memory: Memory, table_memory: Memory, amount: float, is_last: bool, is_truncated: bool
) -> bool:
    """Take a reward.

    Returns:
        False, with nothing changed, if no decision awaits a reward, the amount is not finite or the
        table needs more memory.
    """
    learner, table = _open_learner(memory), open_table(table_memory)
    is_complete = is_last or is_truncated or learner.settings.discount == 0  # whatever comes next
    if is_complete and not reserve_queued(table_memory):
        return False
    taken = take_reward(learner, amount)
    if taken == LEARNING_REWARD and learner.has_pending_update:
        if not learner.settings.labels:
            amount = update_baseline(table, amount, is_last, learner.settings.discount)
        learner.pending_reward = amount
        if is_complete:
            next_value = next_bonus = 0.0
            if is_truncated and not is_last:  # this situation stands in for the unknown next one
                next_value = _pending_values(learner, table)[1] + learner.pending_gap
                next_bonus, table.has_time_limit = learner.pending_bonus, True
            _queue_td_error(learner, table, next_value, next_bonus)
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
def _evaluate(learner: Record, table: Record, allowed: Mask) -> None:
    """Find the keys of the learner's situation, and choose the action of the highest value."""
    find_keys(learner, table)
    if not learner.settings.labels:
        find_exact_keys(learner, table)
    keys, slots = learner.keys, table.slots
    for action in range(len(keys)):
        for tiling in range(keys.shape[1]):
            prefetch_weight(slots, keys[action, tiling])
    _choose_greedily(learner, table, allowed)


@kernel
def _choose_greedily(learner: Record, table: Record, allowed: Mask) -> None:
    keys, weights, slots = learner.keys, learner.weights, table.slots
    for action in range(len(keys)):
        value, bonus, exact_key = table.baseline, 0.0, learner.exact_keys[action]
        for tiling in range(keys.shape[1]):
            weights[action, tiling] = weight = weight_of(slots, keys[action, tiling])
            value += weight
        if exact_key != NO_KEY:
            share = exact_share(table, exact_key)
            if learner.settings.epsilon and not learner.frozen:
                bonus = exploration_bonus(table, value, share)
            value = (1 - share) * value + exact_part(table, exact_key, share) + bonus
        learner.values[action], learner.bonuses[action] = value, bonus
    learner.action, learner.explored = best_action(learner, allowed), False


@kernel
def _set_parts(learner: Record, table: Record) -> None:
    """Split the chosen action's value into that of each tile, its bonus and its exact entry."""
    parts, action = learner.parts, learner.action
    share = exact_share(table, learner.exact_keys[action])
    for tiling in range(len(parts) - 2):
        parts[tiling] = (1 - share) * learner.weights[action, tiling]
    parts[0] += (1 - share) * table.baseline
    parts[-2], parts[-1] = (
        learner.bonuses[action],
        exact_part(table, learner.exact_keys[action], share),
    )


@kernel
def _decay(learner: Record, table: Record) -> float:
    """Return the share that is left of the learning rate and of epsilon."""
    rounds = table.round - table.first_round
    return 1 / (1 + _HALVING * rounds / learner.settings.half_life) ** 2


@kernel
def _explore_while_frozen(learner: Record, allowed: Mask) -> None:
    """Perhaps act at random. The stream stays where it is, so that freezing leaves no trace."""
    learner.frozen_decisions += np.uint64(1)
    bits = scramble(learner.stream.state ^ learner.frozen_decisions)
    if np.int64(bits >> np.uint64(32)) < learner.settings.frozen_epsilon * 2.0**32:
        learner.action, learner.explored = pick_allowed(bits, allowed, len(learner.values)), True


@kernel
def _prepare_to_learn(learner: Record, table: Record) -> None:
    """Bring the scales of the features and a team's weights up to date."""
    if not learner.settings.labels and update_feature_statistics(table, learner.situation):
        for feature in range(len(table.feature_stats)):
            if rescale_feature(table, feature, _TOLERANCE):
                table.first_round = table.round
    _end_round_if_due(learner, table)


@kernel
def _learn_and_explore(learner: Record, table: Record, allowed: Mask) -> None:
    if learner.has_pending_update:
        bonus = learner.bonuses[learner.action]
        _queue_td_error(learner, table, learner.values[learner.action] - bonus, bonus)
        if not table.queued:  # the update is made, and may have changed these values
            _choose_greedily(learner, table, allowed)
    epsilon = learner.settings.epsilon * _decay(learner, table)
    learner.pending_gap, learner.pending_bonus = 0.0, learner.bonuses[learner.action]
    if uniform(learner.stream) < epsilon:
        best_value = learner.values[learner.action] - learner.pending_bonus
        action = draw_allowed(learner.stream, allowed, len(learner.values))
        learner.pending_gap = best_value - (learner.values[action] - learner.bonuses[action])
        learner.action, learner.explored = action, True
    for tiling in range(len(learner.pending_keys)):
        learner.pending_keys[tiling] = learner.keys[learner.action, tiling]
    learner.pending_exact_key = learner.exact_keys[learner.action]
    learner.has_pending_update, learner.pending_reward = True, 0.0


@kernel
def _end_round_if_due(learner: Record, table: Record) -> None:
    """Make a team's updates when one of its members comes a second time, or the queue is full."""
    if learner.round == table.round or table.queued == QUEUE:
        _apply_td_errors(table)


@kernel
def _pending_values(learner: Record, table: Record) -> tuple[float, float]:
    """Return what the tiles make of the pending action, and its value with its exact entry."""
    of_tiles, exact_key = table.baseline, learner.pending_exact_key
    for tiling in range(len(learner.pending_keys)):
        of_tiles += weight_of(table.slots, learner.pending_keys[tiling])
    share = exact_share(table, exact_key)
    return of_tiles, (1 - share) * of_tiles + exact_part(table, exact_key, share)


@kernel
def _queue_td_error(learner: Record, table: Record, next_value: float, next_bonus: float) -> None:
    """Queue the pending action's TD error. For a learner without teammates, apply it at once."""
    _end_round_if_due(learner, table)
    settings, place = learner.settings, table.queued
    for tiling, key in enumerate(learner.pending_keys):
        table.queue[place, tiling] = key
    update = table.exact_queue[place]
    update.of_tiles, update.value = _pending_values(learner, table)
    update.key, update.bonus = learner.pending_exact_key, settings.discount * next_bonus
    table.error_sum += learner.pending_reward + settings.discount * next_value - update.value
    table.step_sizes[place] = settings.learning_rate * _decay(learner, table) / len(table.tilings)
    table.queued, learner.round, learner.has_pending_update = place + 1, table.round, False
    if not table.has_mates:
        _apply_td_errors(table)


@rare_kernel
def _apply_td_errors(table: Record) -> None:
    """Move the entries of all the queued actions by their mean error: a team learns as one."""
    mean_error = table.error_sum / max(table.queued, 1)
    for place in range(table.queued):
        # Teammates often correct the same entries, which a large team would overshoot.
        step_size = table.step_sizes[place] * min(1.0, 4 / table.queued)
        update, error = table.exact_queue[place], mean_error
        if update.key != NO_KEY:
            target, learning_rate = update.value + mean_error, step_size * len(table.tilings)
            update_exact_entry(table, update.key, target + update.bonus, mean_error, learning_rate)
            error = target - update.of_tiles
        for key in table.queue[place]:
            add_to_weight(table, key, step_size * error)
    table.queued, table.error_sum, table.round = 0, 0.0, table.round + 1
