"""How a case base selects an action: by its upper confidence bound (UCB).

The rivals of a situation are its cases, one for each action. A plain case base looks at the rivals
of the nearest situation. A fuzzy one weighs those of all the situations around it. Bounds are in
standard deviations of the reward, so they do not depend on its scale. Rivals with a forbidden
action take no part.
"""

import numpy as np

from mesa_layered._core.kernels import Record, Records, kernel
from mesa_layered._core.streams import scramble, uniform
from mesa_layered.learners._masks import Mask, count_allowed, draw_allowed, is_allowed
from mesa_layered.learners._rewards import SHORT_HORIZON
from mesa_layered.learners._running_stats import spread
from mesa_layered.learners.case_based.storage import NO_CASE, add_case, fittest_allowed, rival_with

# An untried action is expected to pay what its situation has paid, pulled towards the overall
# mean as if by this many rewards. A first action that pays well is so kept for a while.
_PRIOR_USES = 5.0
_UNTRIED_BONUS_SHARE = 0.5
_PRIOR_VOTES = 0.5  # of the mean reward, for an action that no case around has tried


@kernel
def select_ucb(base: Record, situation_index: int, allowed: Mask) -> int:
    """Return the case to fire in a stored situation. This may add one, so leave room."""
    uses, total, untried = _survey(base, situation_index, allowed)
    if uses == 0:
        if allowed is not None and untried == NO_CASE:
            return add_blind_rival(base, situation_index, allowed)
        return untried
    bonus = base.settings.exploration * np.sqrt(np.log(1.0 + uses)) * _random_factor(base)
    best, best_bound = _best_tried(base, situation_index, bonus * _noise_share(base), allowed)
    untried_bound = total / (uses + _PRIOR_USES) + _UNTRIED_BONUS_SHARE * bonus
    all_paid_alike = base.reward_stats.squares == 0.0
    if untried_bound <= best_bound and not all_paid_alike:
        return best
    # The inner GA's offspring come before an action picked blindly.
    if untried != NO_CASE:
        return untried
    if has_action_to_try(base, situation_index, allowed):
        return add_blind_rival(base, situation_index, allowed)
    return best


@kernel
def has_action_to_try(base: Record, situation_index: int, allowed: Mask) -> bool:
    """Tell whether a situation lacks an allowed action. A cull is no reason to try one again."""
    n_actions = base.settings.n_actions
    has_tries_left = base.tries[situation_index] < n_actions
    if allowed is None:
        return has_tries_left
    lacking, rival = count_allowed(allowed, n_actions), base.fittest[situation_index]
    while has_tries_left and rival != NO_CASE:
        if is_allowed(allowed, base.cases[rival].action):
            lacking -= 1
        rival = base.cases[rival].next_rival
    return has_tries_left and lacking > 0


@kernel
def _random_factor(base: Record) -> float:
    """Draw a factor on the bonus, so that agents with the same experience do not act as a herd."""
    draw = uniform(base.stream)
    if base.settings.discount > SHORT_HORIZON:  # late rewards take more exploration
        return 0.5 + draw
    return 0.3 + draw**2 if base.settings.bandwidth else 0.35 + 1.3 * draw**2


@kernel
def _noise_share(base: Record) -> float:
    """Return the spread of rewards around their cases' fitness, as a share of their spread."""
    errors = base.error_stats
    return np.sqrt((errors.squares / spread(base.reward_stats) ** 2 + 1.0) / (errors.count + 1.0))


@kernel
def _score(base: Record, case: Record) -> float:
    return (case.fitness - base.reward_stats.mean) / spread(base.reward_stats)


@kernel
def _survey(base: Record, situation_index: int, allowed: Mask) -> tuple[int, float, int]:
    """Return a situation's uses, its total score and one untried rival."""
    uses, total, untried = 0, 0.0, NO_CASE
    rival = base.fittest[situation_index]
    while rival != NO_CASE:
        case = base.cases[rival]
        if is_allowed(allowed, case.action):
            if case.uses:
                uses += case.uses
                total += case.uses * _score(base, case)
            else:
                untried = rival  # the last is the oldest
        rival = case.next_rival
    return uses, total, untried


@kernel
def _best_tried(
    base: Record, situation_index: int, bonus: float, allowed: Mask
) -> tuple[int, float]:
    best = rival = fittest_allowed(base, situation_index, allowed)
    best_bound = -np.inf
    while rival != NO_CASE and base.cases[rival].uses:
        case = base.cases[rival]
        bound = _score(base, case) + bonus / np.sqrt(case.uses)
        if bound > best_bound and is_allowed(allowed, case.action):
            best, best_bound = rival, bound
        rival = case.next_rival
    return best, best_bound


@kernel
def add_blind_rival(base: Record, situation_index: int, allowed: Mask) -> int:
    """Add a case with a random allowed action that a situation lacks. There must be one."""
    action = draw_allowed(base.stream, allowed, base.settings.n_actions)
    while rival_with(base, situation_index, action) != NO_CASE:
        action = draw_allowed(base.stream, allowed, base.settings.n_actions)
    base.tally.new_cases += 1
    return add_case(base, situation_index, action, base.settings.offspring_fitness, 0)


@kernel
def select_fuzzy_ucb(base: Record, nearest: int, allowed: Mask) -> int:
    """Return the action with the highest bound. ``base.scratch`` has each situation's distance."""
    actions = base.settings.n_actions
    _count_votes(base, nearest)
    uses = 0.0
    for action in range(actions):
        if is_allowed(allowed, action):
            uses += base.support[action]
    bonus = 0.0
    if not base.frozen:
        bonus = base.settings.exploration * np.sqrt(np.log(2.0 + uses)) * _random_factor(base)
    rewards = base.reward_stats
    best, best_bound = 0, -np.inf
    while not is_allowed(allowed, best):
        best += 1
    first = np.int64(scramble(base.stream.state + np.uint64(base.tally.decisions)) >> np.uint64(33))
    for turn in range(actions):  # from anywhere, so that ties fall at random
        action = (first + turn) % actions
        support = base.support[action] + _PRIOR_VOTES
        base.votes[action] = (base.votes[action] + _PRIOR_VOTES * rewards.mean) / support
        bound = base.votes[action] + bonus * spread(rewards) * _noise_share(base) / np.sqrt(support)
        if bound > best_bound and is_allowed(allowed, action):
            best, best_bound = action, bound
    return best


@kernel
def _count_votes(base: Record, nearest: int) -> None:
    """Add up each action's fitness over the situations around, weighed by fit and by evidence.

    The nearest fits wholly. Fit falls to 0 over ``bandwidth`` times the next nearest distance.
    """
    settings, distances = base.settings, base.scratch[: base.n_situations]
    for action in range(settings.n_actions):
        base.votes[action] = base.support[action] = 0.0
    least, distances[nearest] = distances[nearest], np.inf
    second = np.float64(np.inf).view(np.int64)
    for distance in distances:  # as in the search, only a minimum of integers is vectorised
        second = min(second, np.float64(distance).view(np.int64))
    width = settings.bandwidth * np.int64(second).view(np.float64)
    cases, fittest = base.cases, base.fittest
    _vote(base, cases, fittest[nearest], 1.0, settings.memory)
    for index, distance in enumerate(distances):
        if distance < least + width:
            fit = (1 - (distance - least) / width) ** 2
            _vote(base, cases, fittest[index], fit, settings.max_neighbour_uses)


@kernel
def _vote(base: Record, cases: Records, rival: int, fit: float, most_uses: int) -> None:
    """Add the votes of a situation's cases, from its first rival on."""
    while rival != NO_CASE:
        case = cases[np.uint32(rival)]
        if case.uses:
            weight, action = fit * min(case.uses, most_uses), np.uint32(case.action)
            base.votes[action] += weight * case.fitness
            base.support[action] += weight
        rival = case.next_rival
