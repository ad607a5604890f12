"""How a table learner acts and learns: epsilon-greedy Q-learning on a sum of tile weights."""

import functools

import numpy as np

from mesa_layered._core.kernels import Record, Records, Vector, kernel, record
from mesa_layered._core.streams import below, scramble, uniform
from mesa_layered.learners._action_values import (
    REFUSED,
    begin_decision,
    best_action,
    choice_fields,
    feature_statistics_field,
    update_feature_statistics,
)
from mesa_layered.learners._rewards import LEARNING_REWARD, REFUSED_REWARD, take_reward
from mesa_layered.learners.tile_coding.tiles import find_keys, tilings_field

QUEUE = 16
"""The most teammates whose errors are averaged at once."""

_SETTINGS = record(
    discount="f8",
    step="f8",
    exploration="f8",
    half_life="f8",
    whim="f8",
    per_action="?",
    labels="?",
)
_GENES = record(step="f8", exploration="f8")  # the logarithms of factors on the settings
_HALVING = np.sqrt(2) - 1


@functools.cache
def learner_type(n_actions: int, length: int, entries: int) -> np.dtype[np.void]:
    """Return the record of one learner. A value is the sum of so many entries."""
    return record(
        **choice_fields(n_actions, length, entries),
        settings=_SETTINGS,
        genes=_GENES,
        slots=("u4", (n_actions, entries)),  # those of each action, in this situation
        taken=("u4", (entries,)),  # those of the action whose value has yet to be corrected
        is_open="?",  # whether such an update is pending
        frozen_decisions="u8",
        owed="f8",  # the reward of the pending update
        round="i8",  # the last in which it put an error in the queue
    )


@functools.cache
def tables_type(n_features: int, entries: int, capacity: int) -> np.dtype[np.void]:
    """Return the record of what a learner knows, or a team."""
    return record(
        units=feature_statistics_field(n_features),
        tilings=tilings_field(entries),
        used="i8",
        rewards=record(count="f8", mean="f8", share_last="f8"),
        usual="f8",  # the baseline, which every value starts from
        round="i8",
        queued="i8",
        errors="f8",  # the sum of those in the queue
        steps=("f8", (QUEUE,)),
        queue=("u4", (QUEUE, entries)),
        weights=("f4", (capacity,)),
    )


@kernel
def act(rows: Records, row: int, tables: Records, team: int, situation: Vector) -> int:
    """Choose an action, or return -1 for a row or a situation that is not fit."""
    if not begin_decision(rows, row, situation):
        return REFUSED
    learner, table, last = rows[row], tables[team], rows[row].last
    if not learner.frozen and not learner.settings.labels:
        update_feature_statistics(table.units, last.situation)
    find_keys(learner, table)
    for action in range(len(last.values)):
        last.values[action] = _value(table, learner.slots[action])
    last.action, last.explored = best_action(learner), False
    if learner.frozen:
        _explore_while_frozen(learner)
    else:
        _learn_and_explore(learner, table)
    for entry in range(len(last.parts)):
        last.parts[entry] = table.weights[learner.slots[last.action, entry]]
    last.parts[0] += table.usual
    return last.action


@kernel
def reward(
    rows: Records, row: int, tables: Records, team: int, amount: float, is_last: bool
) -> bool:
    """Take a reward. Return False if no decision awaits one, or it is not finite."""
    taken = take_reward(rows, row, amount)
    if taken == LEARNING_REWARD and rows[row].is_open:
        learner, table = rows[row], tables[team]
        learner.owed = amount
        if not learner.settings.labels:
            _update_baseline(learner, table, amount, is_last)
        if is_last:
            _queue_td_error(learner, table, 0.0)
    return taken != REFUSED_REWARD


@kernel
def settle(tables: Records) -> None:
    """Make the corrections that wait in the queue."""
    if tables[0].queued:
        _apply_td_errors(tables[0])


@kernel
def _update_baseline(learner: Record, table: Record, amount: float, is_last: bool) -> None:
    """Set the baseline to the return of the mean reward, so that an offset does no harm."""
    rewards = table.rewards
    rewards.count += 1
    rewards.mean += (amount - rewards.mean) / rewards.count
    rewards.share_last += (is_last - rewards.share_last) / rewards.count
    table.usual = rewards.mean / max(1 - learner.settings.discount * (1 - rewards.share_last), 1e-3)


@kernel
def _value(table: Record, slots: Records) -> float:
    total = table.usual
    for slot in slots:
        total += table.weights[slot]
    return total


@kernel
def _decay(learner: Record, table: Record) -> float:
    """Return the share that is left of the learning rate and of epsilon."""
    return 1 / (1 + _HALVING * table.round / learner.settings.half_life) ** 2


@kernel
def _explore_while_frozen(learner: Record) -> None:
    """Perhaps act at random. The stream stays where it is, so that freezing leaves no trace."""
    learner.frozen_decisions += np.uint64(1)
    bits, last = scramble(learner.stream.state ^ learner.frozen_decisions), learner.last
    if np.int64(bits >> np.uint64(32)) < learner.settings.whim * 2.0**32:
        last.action, last.explored = bits % np.uint64(len(last.values)), True


@kernel
def _learn_and_explore(learner: Record, table: Record) -> None:
    last, settings = learner.last, learner.settings
    if learner.is_open:
        _queue_td_error(learner, table, settings.discount * last.values[last.action])
    epsilon = settings.exploration * np.exp(learner.genes.exploration) * _decay(learner, table)
    if uniform(learner.stream) < epsilon:
        last.action, last.explored = below(learner.stream, len(last.values)), True
    for entry in range(len(learner.taken)):
        learner.taken[entry] = learner.slots[last.action, entry]
    learner.is_open, learner.owed = True, 0.0


@kernel
def _queue_td_error(learner: Record, table: Record, future: float) -> None:
    """Queue the pending action's TD error. A round ends when a learner comes a second time."""
    if learner.round == table.round or table.queued == QUEUE:
        _apply_td_errors(table)
    place = table.queued
    table.errors += learner.owed + future - _value(table, learner.taken)
    learning_rate = min(1.0, learner.settings.step * np.exp(learner.genes.step)) * _decay(
        learner, table
    )
    table.steps[place] = learning_rate / len(learner.taken)
    for entry in range(len(learner.taken)):
        table.queue[place, entry] = learner.taken[entry]
    table.queued, learner.round, learner.is_open = place + 1, table.round, False


@kernel
def _apply_td_errors(table: Record) -> None:
    """Move the entries of all the queued actions by their mean error: a team learns as one."""
    error = table.errors / max(table.queued, 1)
    for place in range(table.queued):
        # Teammates often correct the same entries, which a large team would overshoot.
        change = error * table.steps[place] * min(1.0, 4 / table.queued)
        for slot in table.queue[place]:
            before = table.weights[slot]
            table.weights[slot] = min(max(before + change, -1e37), 1e37)
            table.used += np.int64(table.weights[slot] != 0) - np.int64(before != 0)
    table.queued, table.errors, table.round = 0, 0.0, table.round + 1
