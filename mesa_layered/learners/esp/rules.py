"""How a network learner decides, and how it counts the reward of each trial."""

import functools

import numpy as np

from mesa_layered._core.kernels import Floats, Record, Records, Vector, kernel, record, view
from mesa_layered.learners._action_values import (
    REFUSED,
    begin_decision,
    best_action,
    choice_fields,
    feature_statistics_field,
    update_feature_statistics,
)
from mesa_layered.learners._rewards import LEARNING_REWARD, REFUSED_REWARD, take_reward
from mesa_layered.learners._running_stats import spread
from mesa_layered.learners.esp.evolution import EVER, end_trial, member_on_trial

_SETTINGS = record(
    trial="i8",
    episodes="i8",
    repeats="i8",
    mutation="f8",
    patience="i8",
    symmetric="?",
    per_action="?",
)


@functools.cache
def learner_type(
    n_actions: int, n_features: int, per_action: bool, hidden: int, members: int, recurrent: bool
) -> np.dtype[np.void]:
    """Return the record of one learner.

    A hidden unit's genes are a weight for each input, a bias, and a weight for each output. The
    inputs are the features and, if it is recurrent, the hidden units at the decision before.
    """
    inputs = n_features + hidden * recurrent
    genes = inputs + 1 + (1 if per_action else n_actions)
    return record(
        **choice_fields(n_actions, n_features * (n_actions if per_action else 1), hidden),
        settings=_SETTINGS,
        units=feature_statistics_field(n_features),
        subpopulations=("f8", (hidden, members, genes)),  # each with the fittest first
        scores=("f8", (hidden, members)),
        turns=("i8", (hidden, members)),  # the order in which members are tried
        trials="i8",  # in this generation
        trial_reward="f8",
        trial_steps="i8",
        trial_episodes="i8",
        bests=(record(genes=("f8", (hidden, genes)), reward="f8", found="?"), (2,)),  # see `EVER`
        outset="f8",  # the reward of the first trial since the last restart
        stale="i8",  # the generations since the recent best was last beaten
        inputs=("f8", (inputs,)),
        memories=("f8", (2, inputs - n_features)),  # of its life, and of its time spent frozen
        signals=("f8", (n_actions, hidden)),
    )


@kernel
def act(rows: Records, row: int, situation: Vector) -> int:
    """Choose an action, or return -1 for a row or a situation that is not fit."""
    if not begin_decision(rows, row, situation):
        return REFUSED
    learner, last = rows[row], rows[row].last
    width, per_action = len(learner.units), learner.settings.per_action
    if not learner.frozen:
        update_feature_statistics(learner.units, last.situation)
    for action in range(len(last.values)):
        if per_action or action == 0:
            _activate_hidden_units(
                learner, last.situation[action * width :], learner.signals[action]
            )
        last.values[action] = _output_value(learner, action)
    last.action = best_action(learner)
    _output_value(learner, last.action)
    memory = learner.memories[int(learner.frozen)]
    for unit in range(len(memory)):
        memory[unit] = learner.signals[last.action if per_action else 0, unit]
    return last.action


@kernel
def steer(rows: Records, row: int, situation: Vector, controls: Floats) -> bool:
    """Set how strongly to take each action, from -1 to 1. Return False if anything is not fit."""
    if not 0 <= row < len(rows) or len(controls) != len(rows[row].last.values):
        return False
    if act(rows, row, situation) == REFUSED:
        return False
    for action, value in enumerate(rows[row].last.values):
        controls[action] = np.tanh(value)
    return True


@kernel
def reward(rows: Records, row: int, amount: float, is_last: bool) -> bool:
    """Take a reward. Return False if no decision awaits one, or it is not finite."""
    taken = take_reward(rows, row, amount)
    if taken == REFUSED_REWARD:
        return False
    learner, settings = rows[row], rows[row].settings
    if is_last:
        learner.memories[int(learner.frozen)].fill(0.0)
    if taken == LEARNING_REWARD:
        learner.trial_reward += amount
        learner.trial_steps += 1
        learner.trial_episodes += is_last
        if learner.trial_steps >= settings.trial or 0 < settings.episodes <= learner.trial_episodes:
            end_trial(learner)
    return True


@view
def _genes(learner: Record, unit: int) -> Floats:
    """Return the genes of a hidden unit: those on trial or, when frozen, the fittest."""
    if learner.frozen and learner.bests[EVER].found:
        return learner.bests[EVER].genes[unit]
    return learner.subpopulations[unit, 0 if learner.frozen else member_on_trial(learner, unit)]


@kernel
def _activate_hidden_units(learner: Record, values: Floats, signals: Floats) -> None:
    inputs, offsets = learner.inputs, not learner.settings.symmetric
    for feature in range(len(learner.units)):
        moments = learner.units[feature]
        value = values[feature] - moments.mean * offsets
        inputs[feature] = min(max(value / spread(moments), -1e6), 1e6)
    for unit, signal in enumerate(learner.memories[int(learner.frozen)]):
        inputs[len(learner.units) + unit] = signal
    for unit in range(len(signals)):
        genes = _genes(learner, unit)
        total = genes[len(inputs)] * offsets
        for feature in range(len(inputs)):
            total += genes[feature] * inputs[feature]
        signals[unit] = total / (1 + abs(total))


@kernel
def _output_value(learner: Record, action: int) -> float:
    """Return an action's value, and leave each unit's part in it."""
    per_action, parts, total = learner.settings.per_action, learner.last.parts, 0.0
    output, seen = (0, action) if per_action else (action, 0)
    for unit in range(len(parts)):
        parts[unit] = (
            learner.signals[seen, unit] * _genes(learner, unit)[len(learner.inputs) + 1 + output]
        )
        total += parts[unit]
    return total
