"""How a rule learner acts and learns between two fits.

It takes the action with the highest upper confidence bound, as LinUCB does, and corrects its
weights after each reward by recursive least squares.
"""

import numpy as np

from mesa_layered._core.kernels import Floats, Memory, Record, Vector, kernel
from mesa_layered._core.layouts import as_vector
from mesa_layered._core.streams import normal, scramble, uniform
from mesa_layered.learners._action_values import begin_decision
from mesa_layered.learners._masks import Mask, draw_allowed, is_allowed, is_valid_mask
from mesa_layered.learners._outliers import clip_outlier
from mesa_layered.learners._rewards import LEARNING_REWARD, REFUSED, REFUSED_REWARD, take_reward
from mesa_layered.learners._validation import is_valid_situation
from mesa_layered.learners.rules.drift import watch_for_drift
from mesa_layered.learners.rules.memory import (
    add_case,
    keep_newest,
    link_case,
    merge_with_mates_case,
)
from mesa_layered.learners.rules.returns import horizon
from mesa_layered.learners.rules.storage import (
    count_terms,
    group_of,
    open_learner,
    open_rule_base,
    output_of,
    widen_for_team,
)
from mesa_layered.learners.rules.terms import (
    in_reward_units,
    is_censored,
    predict,
    set_row,
    set_terms,
    uncertainty,
)
from mesa_layered.learners.rules.vectors import add_multiple

FIT_IS_DUE = -2
"""What a kernel returns in place of an action if it has changed nothing, and needs `refit`."""

_CONFIDENCE, _CONFIDENCE_WITH_DISCOUNT = 0.64, 0.2  # standard deviations
_EXTRA_NOISE = 0.068
_MISFIT = 0.32  # over the root of an action's cases: the uncertainty from rules yet to be found
_NEGLECT = 0.028  # times the root of all cases, over those of an action: lest it never be retried
_LONGEST_IDLE = 300  # decisions for each action, after which one is retried: it may have changed
_FEW_VISITS = 20
_SETBACK = 1.3  # the z-score by which a reward falls short of its value
_SETBACK_MARGIN = 0.25  # by which one makes the next more likely, if they come in runs
_JITTER = 0.14  # on each bonus, or learners with the same cases would move as a herd
_EPSILON, _EPSILON_HALF_LIFE = 0.02, 300  # times the root of the horizon; and in horizons
_LONGEST_REPEAT = 0.45  # horizons


@kernel
def act(
    memory: Memory, base_memory: Memory, situation: Vector | bytes | None, allowed: Mask
) -> int:
    """Choose an action. Return it, `FIT_IS_DUE`, or -1 if the input is not valid."""
    learner, base, values = open_learner(memory), open_rule_base(base_memory), as_vector(situation)
    n_actions = len(learner.values)
    if n_actions != (len(base.levels) or len(base.weights)):  # it chooses among options
        return REFUSED
    if not is_valid_situation(values, base.n_features) or not is_valid_mask(allowed, n_actions):
        return REFUSED
    if is_fit_due(learner, base):
        return FIT_IS_DUE
    begin_decision(learner, values, allowed)
    learner.n_options = 0
    _decide(learner, base, learner.situation, n_actions, allowed, learner.values)
    _note_decision(learner, base)
    return learner.action


@kernel
def choose(memory: Memory, base_memory: Memory, options: Vector | bytes, out: Floats) -> int:
    """Choose among options, whose features lie end to end. Return as `act` does.

    ``out`` gets the value of each option, unless it is empty.
    """
    learner, base, values = open_learner(memory), open_rule_base(base_memory), as_vector(options)
    width = base.n_features
    count = len(values) // max(width, 1)
    if len(base.levels) or len(base.weights) > 1 or not count:
        return REFUSED
    if not is_valid_situation(values, count * width):
        return REFUSED
    if is_fit_due(learner, base):
        return FIT_IS_DUE
    learner.n_options, learner.has_option_values = count, len(out) > 0
    _decide(learner, base, values, count, None, out)
    begin_decision(learner, values[learner.action * width : (learner.action + 1) * width], None)
    _note_decision(learner, base)
    return learner.action


@kernel
def choose_row(memory: Memory, base_memory: Memory, options: Floats) -> int:
    """Call `choose` with a table that has a row for each option."""
    if options.shape[1] != open_rule_base(base_memory).n_features:
        return REFUSED
    return choose(memory, base_memory, options, open_learner(memory).values[:0])


@kernel
def reward(
    memory: Memory, base_memory: Memory, amount: float, is_last: bool, is_truncated: bool
) -> bool:
    """Take a reward.

    Returns:
        False, with nothing changed, if no decision awaits a reward, the amount is not finite or the
        rule base needs more memory.
    """
    learner, base = open_learner(memory), open_rule_base(base_memory)
    if base.n_cases == len(base.actions) < base.capacity and not learner.frozen:
        return False
    taken = take_reward(learner, amount)
    if taken == LEARNING_REWARD and learner.has_pending_update:
        _learn(learner, base, amount, is_last, is_truncated)
    return taken != REFUSED_REWARD


@kernel
def is_fit_due(learner: Record, base: Record) -> bool:
    """Tell whether the rule base must be fitted before the learner's next decision."""
    return base.n_seen >= base.next_fit and base.n_cases > 0 and not learner.frozen


@kernel
def _decide(
    learner: Record, base: Record, features: Vector, count: int, allowed: Mask, out: Floats
) -> None:
    """Set the learner's action to the best of some actions or options, or to one that explores."""
    stride = base.n_features if learner.n_options else 0
    explores = not learner.frozen and learner.settings.exploration > 0
    forced = _random_action(learner, base, count, allowed) if explores else REFUSED
    best, chosen, highest_bound, highest_lot = -np.inf, 0.0, -np.inf, np.uint64(0)
    for option in range(count):
        if option == 0 or len(base.weights) == 1:
            set_row(base, features, option * stride, option)
            set_terms(base)
        score = predict(base, output_of(base, option))
        if len(out):
            out[option] = in_reward_units(base, score)
        if not is_allowed(allowed, option):
            continue
        best, bound = max(best, score), score
        if option == forced:
            bound = np.inf
        elif explores:
            bound += _bonus(learner, base, option)
        # Ties break at random with no draw made, so that a frozen learner leaves no trace.
        lot = scramble(learner.stream.state + np.uint64(option))
        if bound > highest_bound or (bound == highest_bound and lot >= highest_lot):
            learner.action, chosen, highest_bound, highest_lot = option, score, bound, lot
    learner.explored = forced != REFUSED or chosen < best
    if not learner.frozen:
        learner.pending_gap = (best - chosen) * base.target.scale


@kernel
def _bonus(learner: Record, base: Record, option: int) -> float:
    """Return how much better than its value an option may well be, as a z-score."""
    group = group_of(base, option)
    visits, idle = 1.0 + base.visits[group], base.n_seen - base.last_tried[group]
    if not base.is_fitted or idle > _LONGEST_IDLE * len(base.visits):  # each is tried in turn
        return 1e200 * (1 + uniform(learner.stream)) / 4.0 ** min(visits, 100.0)
    variance = uncertainty(base, output_of(base, option)) + _MISFIT / np.sqrt(visits)
    variance = variance * (base.noise + _EXTRA_NOISE) + _NEGLECT * np.sqrt(base.n_cases) / visits
    confidence = _CONFIDENCE_WITH_DISCOUNT if learner.settings.discount else _CONFIDENCE
    jitter = 1 + _JITTER * normal(learner.stream)
    return learner.settings.exploration * confidence * jitter * np.sqrt(variance)


@kernel
def _random_action(learner: Record, base: Record, count: int, allowed: Mask) -> int:
    """Return an action to take whatever its value, or -1.

    A learner acts at random after two setbacks, if those tend to come in runs. Agents that see the
    same and decide alike would otherwise stay together for good, and take each other's rewards.

    With a discount, a learner must also find situations that it has never been in. It is then
    epsilon-greedy. Until it has met both a reward and the end of an episode, it repeats a random
    action for a while, as in "Temporally-Extended epsilon-Greedy Exploration", by Dabney, Ostrovski
    and Barreto.
    """
    come_in_runs = base.setbacks.rate_after_one > base.setbacks.rate + _SETBACK_MARGIN
    if come_in_runs and learner.setbacks >= 2:
        return draw_allowed(learner.stream, allowed, count)
    if not learner.settings.discount:
        return REFUSED
    if learner.repeats and is_allowed(allowed, learner.pending_action):
        learner.repeats -= 1
        return learner.pending_action
    steps = horizon(learner.settings.discount)
    epsilon = _EPSILON * np.sqrt(steps) / (1 + base.n_seen / (_EPSILON_HALF_LIFE * steps))
    learner.repeats = 0
    if uniform(learner.stream) >= learner.settings.exploration * epsilon:
        return REFUSED
    is_lost = not base.has_ended or not (base.axes[-1].unit or base.axes[-1].origin)
    if is_lost and not learner.n_options:
        learner.repeats = int(min(1 / (1 - uniform(learner.stream)) - 1, _LONGEST_REPEAT * steps))
    return draw_allowed(learner.stream, allowed, count)


@kernel
def _note_decision(learner: Record, base: Record) -> None:
    """Keep the parts of the chosen value for `explain`, and the decision for its reward."""
    if len(base.weights) == 1:
        set_row(base, learner.situation, 0, learner.action)
        set_terms(base)
    output, parts = output_of(base, learner.action), learner.parts
    learner.version = base.version
    parts[0] = in_reward_units(base, predict(base, output))
    for term in range(1, min(count_terms(base), len(parts))):
        parts[term] = base.target.scale * base.weights[output, term] * base.terms[term]
    if not learner.frozen:
        base.last_tried[group_of(base, learner.action)] = base.n_seen
        learner.has_pending_update = True
        learner.pending_action = 0 if learner.n_options else learner.action
        for feature in range(len(learner.situation)):
            learner.pending_situation[feature] = learner.situation[feature]
        for action in range(len(learner.values)):
            learner.pending_allowed[action] = not learner.is_masked or learner.allowed[action]


@kernel
def _learn(learner: Record, base: Record, amount: float, is_last: bool, is_truncated: bool) -> None:
    action = learner.pending_action
    if base.n_cases == len(base.actions):  # a large team is rewarded faster than it is fitted
        keep_newest(base, base.n_cases * 7 // 8)
    amount -= base.target.level
    if base.n_cases:
        amount = clip_outlier(base.outliers, amount, base.mean_reward)
    elif not base.is_fitted:
        base.target.mean = amount
    learner.has_pending_update = False
    if is_last or is_truncated:
        learner.repeats = 0
    if base.has_mates and merge_with_mates_case(base, learner, amount):
        learner.last_case_at = base.n_seen
        return
    set_row(base, learner.pending_situation, 0, action)
    add_case(base, action, amount)
    learner.tally.new_cases += 1
    if base.has_mates and learner.last_case_at:
        widen_for_team(base, base.n_seen - learner.last_case_at)
    if base.has_links:
        link_case(base, learner, is_last, is_truncated)
    if not learner.settings.discount:  # or else the return is not known yet
        _count_setback(learner, base.setbacks, _correct_weights(learner, base, amount) < -_SETBACK)
    learner.last_case_at = base.n_seen


@kernel
def _count_setback(learner: Record, rates: Record, is_setback: bool) -> None:
    outcome = 1.0 if is_setback else 0.0
    rates.rate += (outcome - rates.rate) / 100
    if learner.setbacks:
        rates.rate_after_one += (outcome - rates.rate_after_one) / 15
    learner.setbacks = learner.setbacks + 1 if is_setback else 0


@kernel
def _correct_weights(learner: Record, base: Record, amount: float) -> float:
    """Take a step of recursive least squares for ``base.row``, and return its error's z-score."""
    set_terms(base)
    output, group = output_of(base, learner.pending_action), group_of(base, learner.pending_action)
    n_terms, gains, variance = count_terms(base), base.gains, uncertainty(base, output)
    target = (amount - base.target.mean) / base.target.scale
    error = max(-1e6, min(target - predict(base, output), 1e6))  # until a fit finds its scale
    if is_censored(base, target, error):
        error = 0.0
    else:
        add_multiple(base.weights[output], gains, error / (1 + variance), 0, n_terms)
        for term in range(n_terms):
            row = base.covariances[output, term]
            add_multiple(row, gains, -gains[term] / (1 + variance), 0, n_terms)
    if not base.is_fitted:
        return 0.0
    score = error / np.sqrt(base.noise * (1 + variance))
    # Teammates' errors of one round may have one cause, so the tests see one error a round.
    if not base.has_mates or base.drift.last_case_at <= learner.last_case_at:
        watch_for_drift(base, output, score, variance)
    if base.visits[group] < _FEW_VISITS and score > 3:
        base.last_tried[group] = 0  # an action that is seldom taken has done well: try it again
    return score
