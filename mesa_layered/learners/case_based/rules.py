"""How a case base decides and learns."""

import numpy as np

from mesa_layered._core.kernels import Memory, Record, Vector, kernel
from mesa_layered._core.layouts import as_vector
from mesa_layered._core.streams import below, scramble, uniform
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
from mesa_layered.learners.case_based.selection import select_fuzzy_ucb, select_ucb
from mesa_layered.learners.case_based.storage import (
    NO_CASE,
    add_case,
    add_situation,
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
def act(memory: Memory, values: Vector | bytes) -> int:
    """Choose an action for a situation.

    Returns:
        The action, or -1 with nothing changed if the situation is not valid or the base needs
        more memory.
    """
    base, situation = open_case_base(memory), as_vector(values)
    if not is_valid_situation(situation, len(base.last_situation)) or not reserve_case(memory):
        return REFUSED
    if base.frozen:
        _decide_frozen(base, situation)
    else:
        _decide_and_learn(base, situation)
    expect_reward(base)
    return base.last.action


@kernel
def reward(memory: Memory, amount: float, is_last: bool) -> bool:
    """Add a reward to the mean of the case that fired last, or keep it until the next decision.

    Returns:
        False, with nothing changed, if no decision awaits a reward or the amount is not finite.
    """
    base = open_case_base(memory)
    taken = take_reward(base, amount)
    if taken == LEARNING_REWARD:
        base.has_pending_update = base.settings.discount > 0 and not is_last
        base.pending_reward = amount
        if not base.has_pending_update and base.fired != NO_CASE:
            _credit(base, amount)
            base.fired = NO_CASE
    return taken != REFUSED_REWARD


@kernel
def _decide_frozen(base: Record, situation: Vector) -> None:
    """Decide without learning: follow the nearest case, however far it is."""
    last = base.last
    last.threshold = np.inf
    nearest = _retrieve(base, situation)
    if nearest == NO_CASE:
        # The stream stays where it is, so that freezing leaves no trace on later learning.
        last.guesses += np.uint64(1)
        guess = scramble(base.stream.state ^ last.guesses) % np.uint64(base.settings.n_actions)
        last.reason, last.action = Reason.GUESSED, guess
    elif base.settings.bandwidth:
        last.reason, last.action = Reason.BLENDED, select_fuzzy_ucb(base, nearest, False)
    else:
        last.reason, last.action = Reason.MATCHED, last.nearest.action


@kernel
def _decide_and_learn(base: Record, situation: Vector) -> None:
    """Fire the nearest case if it is within its threshold, and a new one if not."""
    if not base.has_pending_update:
        base.fired = NO_CASE
    cull_if_full(base)
    if base.settings.adaptive:
        _update_scales(base, situation)
        # By chance, so that agents who all see the same do not store the same, and act as a herd.
        growth = 2 * uniform(base.stream) * base.settings.growth
        base.insertion_budget += growth / np.sqrt(base.sampler.situations)
    nearest = _retrieve(base, situation)
    last = base.last
    if base.has_pending_update:
        _apply_pending_update(base, nearest)
    last.threshold = _threshold(base, last.nearest.fitness) if nearest != NO_CASE else 0.0

    base.drift.is_random = last.distance <= last.threshold and _explores_at_random(base)
    if base.drift.is_random:
        last.reason, base.fired = Reason.RANDOM, _random_rival(base, nearest)
    elif base.settings.bandwidth and nearest != NO_CASE:
        last.reason, base.fired = Reason.BLENDED, _blended_case(base, situation, nearest)
    elif last.distance > last.threshold:
        last.reason, base.fired = Reason.NEW, _new_case(base, situation, nearest)
    else:
        fittest = base.fittest[nearest]
        base.fired = select_ucb(base, nearest) if base.settings.adaptive else fittest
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
def _explores_at_random(base: Record) -> bool:
    """Draw whether to take a random action, which is rare, and rarer still in a long life."""
    settings, age = base.settings, base.sampler.situations
    if settings.epsilon == 0 or settings.n_actions == 1 or age < _EPSILON_STARTS_AT:
        return False
    draw = uniform(base.stream) / settings.epsilon
    return draw < 1 and draw**2 * age < _EPSILON_FALLS_FROM


@kernel
def _random_rival(base: Record, situation_index: int) -> int:
    """Return the case of a random action other than the fittest one, adding it if need be."""
    fittest = base.cases[base.fittest[situation_index]]
    action = below(base.stream, base.settings.n_actions - 1)
    if action >= fittest.action:
        action += 1
    rival = rival_with(base, situation_index, action)
    if rival != NO_CASE:
        return rival
    base.tally.new_cases += 1
    return add_case(base, situation_index, action, base.settings.offspring_fitness, 0)


@kernel
def _retrieve(base: Record, situation: Vector) -> int:
    """Find the nearest situation, and copy what explains the decision before it can change."""
    fuzzy = base.settings.bandwidth > 0  # then every distance is needed
    nearest, distance = search(base, situation) if fuzzy else nearest_situation(base, situation)
    last = base.last
    last.distance = distance
    for feature in range(len(situation)):
        base.last_situation[feature] = situation[feature]
    if nearest != NO_CASE:
        last.nearest = base.cases[base.fittest[nearest]]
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
def _new_case(base: Record, situation: Vector, nearest: int) -> int:
    base.tally.new_cases += 1
    action = below(base.stream, base.settings.n_actions)
    if base.settings.adaptive and nearest != NO_CASE:
        action = base.last.nearest.action
        base.insertion_budget -= 1.0
    return insert_case(base, situation, action, base.settings.offspring_fitness, 0)


@kernel
def _blended_case(base: Record, situation: Vector, nearest: int) -> int:
    """Return the case that is to learn from the blended action, adding it if need be."""
    action, untried = select_fuzzy_ucb(base, nearest, True), base.settings.offspring_fitness
    is_new = base.last.distance > base.last.threshold
    case = NO_CASE if is_new else rival_with(base, nearest, action)
    if case == NO_CASE:
        base.tally.new_cases += 1
        if is_new:
            base.insertion_budget -= 1.0
            nearest = add_situation(base, situation)
        case = add_case(base, nearest, action, untried, 0)
    return case


@kernel
def _apply_pending_update(base: Record, nearest: int) -> None:
    """Credit the previous case with its reward plus the discounted value of this situation."""
    is_tried = nearest != NO_CASE and base.last.nearest.uses > 0
    next_value = base.last.nearest.fitness if is_tried else base.reward_stats.mean
    if base.fired != NO_CASE:
        _credit(
            base,
            min(max(base.pending_reward + base.settings.discount * next_value, -LARGEST), LARGEST),
        )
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
