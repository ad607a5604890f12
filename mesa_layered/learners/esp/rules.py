"""How a network learner decides, and how it counts the reward of each trial."""

import numpy as np

from mesa_layered._core.addresses import prefetch
from mesa_layered._core.kernels import (
    Floats,
    Memory,
    Record,
    Vector,
    kernel,
    rare_kernel,
    record,
    view,
)
from mesa_layered._core.layouts import Array, Layout, as_vector, opener
from mesa_layered.learners._action_values import (
    SCALE_MEMBERS,
    VALUE_MEMBERS,
    begin_decision,
    best_action,
    rescale_feature,
    update_feature_statistics,
)
from mesa_layered.learners._masks import Mask
from mesa_layered.learners._rewards import LEARNING_REWARD, REFUSED, REFUSED_REWARD, take_reward
from mesa_layered.learners._running_stats import Tolerance, spread
from mesa_layered.learners.esp.evolution import (
    EVER,
    LARGEST_WEIGHT,
    end_trial,
    member_on_trial,
    restart,
)

_TOLERANCE = Tolerance(growth=30.0, shrinkage=30.0, shift=30.0)  # weights can make up for less
_MOST_PREFETCHED = 2048  # weights

_SETTINGS = record(
    trial="i8",
    episodes="i8",
    repeats="i8",
    mutation="f8",
    patience="i8",
    symmetric="?",
    per_action="?",
)

# A hidden unit's genes are a weight for each input, a bias, and a weight for each output. The
# inputs are the features and, in a recurrent network, the hidden units at the decision before.
NETWORK = Layout(
    **VALUE_MEMBERS,
    **SCALE_MEMBERS,
    settings=_SETTINGS,
    trials="i8",  # in this generation
    trial_reward="f8",
    trial_steps="i8",
    trial_episodes="i8",
    initial_fitness="f8",  # the reward of the first trial since the last restart
    stagnation="i8",  # the generations since the recent best network was last beaten
    is_calm=Array("?"),  # for each feature, whether its scale last changed by shrinking
    inputs=Array("f8", ndim=2),  # for each row of the situation
    activations=Array("f8", ndim=2),  # of each hidden unit, for each row
    outputs=Array("f8", ndim=2),  # what each hidden unit adds to the value of each action
    memories=Array("f8", ndim=2),  # the last activations: while learning, and while frozen
    turns=Array("i8", ndim=2),  # for each unit, the order in which its members are tried
    subpopulations=Array("f8", ndim=3),  # the genes of each unit's members, the fittest first
    scores=Array("f8", ndim=2),
    best_genes=Array("f8", ndim=3),  # of two networks: see `EVER`
    best_rewards=Array("f8"),
    has_best=Array("?"),
)
_open_network = opener(NETWORK)


@kernel
def act(memory: Memory, situation: Vector | bytes | None, allowed: Mask) -> int:
    """Choose an action. Return -1, with nothing changed, if the input is not valid."""
    learner = _open_network(memory)
    if not begin_decision(learner, as_vector(situation), allowed):
        return REFUSED
    if not learner.frozen and update_feature_statistics(learner, learner.situation):
        _rescale_features(learner)
    _set_inputs(learner)
    for action in range(len(learner.values)):
        learner.values[action] = 0.0
    for unit in range(len(learner.parts)):
        _run_hidden_unit(learner, unit)
    action = learner.action = best_action(learner, allowed)
    for unit in range(len(learner.parts)):
        learner.parts[unit] = learner.outputs[unit, action]
    for unit in range(learner.memories.shape[1]):
        row = action if learner.settings.per_action else 0
        learner.memories[int(learner.frozen), unit] = learner.activations[unit, row]
    return action


@kernel
def steer(memory: Memory, situation: Vector, controls: Floats) -> bool:
    """Set how strongly to take each action, from -1 to 1. Return False for bad input."""
    values = _open_network(memory).values
    if len(controls) != len(values) or act(memory, situation, None) == REFUSED:
        return False
    for action, value in enumerate(values):
        controls[action] = np.tanh(value)
    return True


@kernel
def reward(memory: Memory, amount: float, is_last: bool, is_truncated: bool) -> bool:
    """Take a reward. Return False if no decision awaits one, or the amount is not finite."""
    learner = _open_network(memory)
    taken, settings = take_reward(learner, amount), learner.settings
    if taken == REFUSED_REWARD:
        return False
    ends_episode = is_last or is_truncated
    if ends_episode:
        learner.memories[int(learner.frozen)].fill(0.0)
    if taken == LEARNING_REWARD:
        learner.trial_reward += amount
        learner.trial_steps += 1
        if ends_episode:
            learner.trial_episodes += 1
        if learner.trial_steps >= settings.trial or 0 < settings.episodes <= learner.trial_episodes:
            end_trial(learner)
    return True


@kernel
def prefetch_network(memory: Memory) -> None:
    """Ask for the weights that a decision may read, unless they are too many."""
    weights = _open_network(memory).subpopulations
    if weights.size <= _MOST_PREFETCHED:
        prefetch(weights, weights.size)


@view
def _genes(learner: Record, unit: int) -> Floats:
    """Return the genes of a hidden unit: those on trial or, when frozen, the fittest."""
    if learner.frozen and learner.has_best[EVER]:
        return learner.best_genes[EVER, unit]
    return learner.subpopulations[unit, 0 if learner.frozen else member_on_trial(learner, unit)]


@rare_kernel
def _rescale_features(learner: Record) -> None:
    """Follow a feature that has changed its scale or its level.

    A network that does well can calm its own inputs. So when a feature shrinks in place, and when
    it grows back, the weights change with its scale, and each network gives the same outputs.
    If half of the features change in any other way, the search starts again.
    """
    changed = 0
    shift_limit = np.inf if learner.settings.symmetric else _TOLERANCE.shift
    tolerance, bias = (
        Tolerance(_TOLERANCE.growth, _TOLERANCE.shrinkage, shift_limit),
        learner.inputs.shape[1],
    )
    for feature, stats in enumerate(learner.feature_stats):
        centre, scale, was_constant = stats.mean, spread(stats), stats.squares == 0.0
        if rescale_feature(learner, feature, tolerance):
            factor, shift = spread(stats) / scale, (stats.mean - centre) / scale
            is_in_place = not was_constant and abs(shift) < 4 * max(factor, 1.0)
            if is_in_place and (factor < 1 or learner.is_calm[feature]):
                _make_up_for(learner.subpopulations, feature, factor, bias, shift)
                _make_up_for(learner.best_genes, feature, factor, bias, shift)
            else:
                changed += 1
            learner.is_calm[feature] = is_in_place and factor < 1
    if 2 * changed >= len(learner.feature_stats):
        restart(learner)


@kernel
def _make_up_for(networks: Floats, feature: int, factor: float, bias: int, shift: float) -> None:
    for group in networks:
        for genes in group:
            moved = genes[bias] + shift * genes[feature]
            genes[bias] = min(max(moved, -LARGEST_WEIGHT), LARGEST_WEIGHT)
            genes[feature] = min(max(genes[feature] * factor, -LARGEST_WEIGHT), LARGEST_WEIGHT)


@kernel
def _set_inputs(learner: Record) -> None:
    """Standardise each row of the situation, and add the remembered activations."""
    inputs, width = learner.inputs, len(learner.feature_stats)
    for feature in range(width):
        stats = learner.feature_stats[feature]
        centre, scale = 0.0 if learner.settings.symmetric else stats.mean, spread(stats)
        for row in range(len(inputs)):
            value = (learner.situation[row * width + feature] - centre) / scale
            inputs[row, feature] = min(max(value, -1e6), 1e6)
    for unit in range(learner.memories.shape[1]):
        for row in range(len(inputs)):
            inputs[row, width + unit] = learner.memories[int(learner.frozen), unit]


@kernel
def _run_hidden_unit(learner: Record, unit: int) -> None:
    """Add a hidden unit's output to the value of each action. Its activation is a softsign."""
    genes, (rows, width) = _genes(learner, unit), learner.inputs.shape
    bias = 0.0 if learner.settings.symmetric else genes[width]
    for row in range(rows):
        total = bias
        for index in range(width):
            total += genes[index] * learner.inputs[row, index]
        learner.activations[unit, row] = total / (1 + abs(total))
    for action in range(len(learner.values)):
        row, output = (action, 0) if learner.settings.per_action else (0, action)
        learner.outputs[unit, action] = learner.activations[unit, row] * genes[width + 1 + output]
        learner.values[action] += learner.outputs[unit, action]
