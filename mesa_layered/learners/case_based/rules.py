"""How a case base decides and learns."""

import numpy as np

from mesa_layered._core.kernels import Memory, Record, Vector, kernel
from mesa_layered._core.layouts import as_vector
from mesa_layered._core.streams import below, scramble, uniform
from mesa_layered.learners._masks import (
    Mask,
    count_allowed,
    draw_allowed,
    is_allowed,
    is_valid_mask,
    nth_allowed,
    pick_allowed,
)
from mesa_layered.learners._outliers import clip_outlier
from mesa_layered.learners._rewards import (
    LEARNING_REWARD,
    REFUSED,
    REFUSED_REWARD,
    SHORT_HORIZON,
    expect_reward,
    take_reward,
)
from mesa_layered.learners._running_stats import (
    Tolerance,
    limit_count,
    observe,
    observe_winsorized,
    restart_if_outdated,
    sample_situation,
)
from mesa_layered.learners._validation import LARGEST, is_valid_situation
from mesa_layered.learners.case_based.cases import Reason
from mesa_layered.learners.case_based.drift import follow_drift
from mesa_layered.learners.case_based.maintenance import cull_if_full, insert_case
from mesa_layered.learners.case_based.selection import (
    add_blind_rival,
    has_action_to_try,
    select_fuzzy_ucb,
    select_ucb,
)
from mesa_layered.learners.case_based.storage import (
    NO_CASE,
    add_case,
    add_situation,
    fittest_allowed,
    nearest_allowed,
    nearest_situation,
    open_case_base,
    reserve_case,
    rival_with,
    search,
    set_fitness,
)

_EPSILON_STARTS_AT, _EPSILON_FALLS_FROM = 100, 5000  # decisions; it falls as 1 / sqrt(decisions)
_INSERTION_CHANCE = 0.3  # for plain cases, which would otherwise try new actions all at once
_TOLERANCE = Tolerance(growth=4.0, shrinkage=3.0, shift=3.0)
_REMEMBERED_REWARDS, _REMEMBERED_ERRORS = 1000.0, 300.0


@kernel
def act(memory: Memory, values: Vector | bytes | None, allowed: Mask) -> int:
    """Choose an action for a situation.

    Returns:
        The action, or -1 with nothing changed if the input is not valid or the base needs
        more memory.
    """
    base, situation = open_case_base(memory), as_vector(values)
    if allowed is not None and not is_valid_mask(allowed, base.settings.n_actions):
        return REFUSED
    if not is_valid_situation(situation, len(base.last_situation)) or not reserve_case(memory):
        return REFUSED
    if base.frozen:
        _decide_frozen(base, situation, allowed)
    else:
        _decide_and_learn(base, situation, allowed)
    expect_reward(base, allowed)
    return base.last.action


@kernel
def reward(memory: Memory, amount: float, is_last: bool, is_truncated: bool) -> bool:
    """Add a reward to the mean of the case that fired last, or keep it until the next decision.

    Returns:
        False, with nothing changed, if no decision awaits a reward or the amount is not finite.
    """
    base = open_case_base(memory)
    taken = take_reward(base, amount)
    if taken == LEARNING_REWARD:
        bootstraps = base.settings.discount > 0 and not is_last
        base.has_pending_update = bootstraps and not is_truncated
        base.pending_reward = amount
        if not base.has_pending_update and base.fired != NO_CASE:
            # After a truncation, this situation stands in for the unknown next one.
            _credit(base, _td_target(base, base.best_value) if bootstraps else amount)
            base.fired = NO_CASE
    return taken != REFUSED_REWARD


@kernel
def _decide_frozen(base: Record, situation: Vector, allowed: Mask) -> None:
    """Decide without learning: follow the nearest case, however far it is."""
    last = base.last
    last.threshold = np.inf
    nearest = _retrieve(base, situation, allowed)
    if nearest == NO_CASE:
        # The stream stays where it is, so that freezing leaves no trace on later learning.
        last.guesses += np.uint64(1)
        bits = scramble(base.stream.state ^ last.guesses)
        guess = pick_allowed(bits, allowed, base.settings.n_actions)
        last.reason, last.action = Reason.GUESSED, guess
    elif base.settings.bandwidth:
        last.reason, last.action = Reason.BLENDED, select_fuzzy_ucb(base, nearest, allowed)
    else:
        last.reason, last.action = Reason.MATCHED, last.nearest.action


@kernel
def _decide_and_learn(base: Record, situation: Vector, allowed: Mask) -> None:
    """Fire the nearest case if it is within its threshold, and a new one if not."""
    if not base.has_pending_update:
        base.fired = NO_CASE
    cull_if_full(base)
    if base.settings.adaptive:
        _update_scales(base, situation)
        # By chance, so that agents who all see the same do not store the same, and act as a herd.
        growth = 2 * uniform(base.stream) * base.settings.growth
        base.insertion_budget += growth / np.sqrt(base.sampler.situations)
    nearest = _retrieve(base, situation, allowed)
    last = base.last
    if base.has_pending_update:
        _apply_pending_update(base, _best_value(base, nearest, allowed))
    base.best_value = _best_value(base, nearest, allowed)
    last.threshold = _threshold(base, last.nearest.fitness) if nearest != NO_CASE else 0.0

    is_near = last.distance <= last.threshold
    base.drift.is_random = is_near and _explores_at_random(base, nearest, allowed)
    if base.drift.is_random:
        last.reason, base.fired = Reason.RANDOM, _random_rival(base, nearest, allowed)
    elif base.settings.bandwidth and nearest != NO_CASE:
        last.reason, base.fired = Reason.BLENDED, _blended_case(base, situation, nearest, allowed)
    elif last.distance > last.threshold:
        last.reason, base.fired = Reason.NEW, _new_case(base, situation, nearest, allowed)
    else:
        base.fired = fittest = fittest_allowed(base, nearest, allowed)
        if base.settings.adaptive:
            base.fired = select_ucb(base, nearest, allowed)
        elif len(situation) == 0 and has_action_to_try(base, nearest, allowed):
            # The paper's rules try other actions only in new situations, and here none comes.
            base.fired = add_blind_rival(base, nearest, allowed)
        last.reason = Reason.MATCHED if base.fired == fittest else Reason.EXPLORED
    last.action = base.cases[base.fired].action
    base.visits[base.cases[base.fired].situation] += 1.0
    base.tally.decisions += 1


@kernel
def _update_scales(base: Record, situation: Vector) -> None:
    for feature in range(len(situation)):
        observe_winsorized(base.feature_stats[feature], situation[feature])
    if sample_situation(base, situation):
        for feature, stats in enumerate(base.feature_stats):
            if restart_if_outdated(stats, base.feature_samples[feature], _TOLERANCE, 50.0):
                base.sampler.restarts += 1


@kernel
def _explores_at_random(base: Record, nearest: int, allowed: Mask) -> bool:
    """Draw whether to take a random action, which is rare, and rarer still in a long life."""
    settings, age = base.settings, base.sampler.situations
    if settings.epsilon == 0 or age < _EPSILON_STARTS_AT:
        return False
    if count_allowed(allowed, settings.n_actions) == 1:
        return False
    if allowed is not None and fittest_allowed(base, nearest, allowed) != base.fittest[nearest]:
        return False  # the test for a change sets a random action against the fittest of all
    draw = uniform(base.stream) / settings.epsilon
    return draw < 1 and draw**2 * age < _EPSILON_FALLS_FROM


@kernel
def _random_rival(base: Record, situation_index: int, allowed: Mask) -> int:
    """Return the case of a random action other than the fittest one, adding it if need be."""
    fittest = base.cases[base.fittest[situation_index]]
    rank = below(base.stream, count_allowed(allowed, base.settings.n_actions) - 1)
    action = nth_allowed(allowed, rank)
    if action >= fittest.action:
        action = nth_allowed(allowed, rank + 1)
    rival = rival_with(base, situation_index, action)
    if rival != NO_CASE:
        return rival
    base.tally.new_cases += 1
    return add_case(base, situation_index, action, base.settings.offspring_fitness, 0)


@kernel
def _retrieve(base: Record, situation: Vector, allowed: Mask) -> int:
    """Find the nearest situation, and copy what explains the decision before it can change."""
    fuzzy = base.settings.bandwidth > 0  # then every distance is needed
    nearest, distance = search(base, situation) if fuzzy else nearest_situation(base, situation)
    case = NO_CASE if nearest == NO_CASE else base.fittest[nearest]
    if allowed is not None and case != NO_CASE and not is_allowed(allowed, base.cases[case].action):
        # An adaptive base that learns can add an allowed action there. Others must look further.
        if not fuzzy and (base.frozen or not base.settings.adaptive):
            nearest, distance = nearest_allowed(base, situation, allowed)
        if nearest != NO_CASE and fittest_allowed(base, nearest, allowed) != NO_CASE:
            case = fittest_allowed(base, nearest, allowed)
    last = base.last
    last.distance = distance
    for feature in range(len(situation)):
        base.last_situation[feature] = situation[feature]
    if nearest != NO_CASE:
        last.nearest = base.cases[case]
        for feature in range(len(situation)):
            base.last_nearest_situation[feature] = base.situations[feature, nearest]
    return nearest


@kernel
def _threshold(base: Record, fitness: float) -> float:
    """Return how far from its situation a case still applies."""
    settings = base.settings
    if not settings.adaptive:
        return settings.threshold_slope * fitness + settings.threshold  # equation 1
    if base.insertion_budget < 1.0:
        return np.inf
    if not settings.bandwidth and uniform(base.stream) > _INSERTION_CHANCE:
        return np.inf
    return settings.threshold / base.insertion_budget


@kernel
def _new_case(base: Record, situation: Vector, nearest: int, allowed: Mask) -> int:
    base.tally.new_cases += 1
    action = draw_allowed(base.stream, allowed, base.settings.n_actions)
    if base.settings.adaptive and nearest != NO_CASE:
        if is_allowed(allowed, base.last.nearest.action):
            action = base.last.nearest.action
        base.insertion_budget -= 1.0
    return insert_case(base, situation, action, base.settings.offspring_fitness, 0)


@kernel
def _blended_case(base: Record, situation: Vector, nearest: int, allowed: Mask) -> int:
    """Return the case that is to learn from the blended action, adding it if need be."""
    action = select_fuzzy_ucb(base, nearest, allowed)
    is_new = base.last.distance > base.last.threshold
    case = NO_CASE if is_new else rival_with(base, nearest, action)
    if case == NO_CASE:
        base.tally.new_cases += 1
        if is_new:
            base.insertion_budget -= 1.0
            nearest = add_situation(base, situation)
        case = add_case(base, nearest, action, base.settings.offspring_fitness, 0)
    return case


@kernel
def _best_value(base: Record, nearest: int, allowed: Mask) -> float:
    """Return the best fitness of an allowed action in a situation, or the mean if none is tried."""
    case = NO_CASE if nearest == NO_CASE else fittest_allowed(base, nearest, allowed)
    is_tried = case != NO_CASE and base.cases[case].uses > 0
    return base.cases[case].fitness if is_tried else base.reward_stats.mean


@kernel
def _td_target(base: Record, next_value: float) -> float:
    return min(max(base.pending_reward + base.settings.discount * next_value, -LARGEST), LARGEST)


@kernel
def _apply_pending_update(base: Record, next_value: float) -> None:
    """Credit the previous case with its reward plus the discounted value of this situation."""
    if base.fired != NO_CASE:
        _credit(base, _td_target(base, next_value))
    base.has_pending_update = False


@kernel
def _credit(base: Record, amount: float) -> None:
    case = base.cases[base.fired]
    if base.settings.adaptive:
        if base.settings.discount <= SHORT_HORIZON:
            follow_drift(base, amount)
            limit_count(base.reward_stats, _REMEMBERED_REWARDS)
            limit_count(base.error_stats, _REMEMBERED_ERRORS)
        if base.reward_stats.count:
            expected = case.fitness if case.uses else base.reward_stats.mean
            amount = clip_outlier(base.outliers, amount, expected)
        observe(base.reward_stats, amount, 1.0)
        if case.uses:
            observe(base.error_stats, amount - case.fitness, 1.0)
    case.uses, case.is_stale = 1 if case.is_stale else case.uses + 1, False
    mean = amount
    if case.uses > 1:
        mean = case.fitness + (amount - case.fitness) / min(case.uses, base.settings.memory)
    set_fitness(base, base.fired, mean)
