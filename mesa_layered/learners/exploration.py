"""How an adaptive case base chooses among rivals: the action with the best upper bound.

Everything here is in standard deviations of the reward, which makes it free of scale.
"""

import numpy as np

from mesa_layered.kernels import Record, kernel
from mesa_layered.learners.case_base import NO_CASE, add_case, rival_with
from mesa_layered.learners.scales import noise_share, spread
from mesa_layered.streams import below

# An untried action is expected to pay what its situation has paid, pulled towards the overall
# mean as if by this many rewards. A first action that pays well is so kept for a while.
_PRIOR_USES = 5.0
_UNTRIED_DOUBT = 0.5


@kernel
def most_hopeful_rival(base: Record, situation_index: int) -> int:
    """Return the case to fire in a stored situation. This may add one, so leave room."""
    uses, total, n_rivals, untried = _survey(base, situation_index)
    if uses == 0:
        return untried
    doubt = base.settings.exploration * np.sqrt(np.log(1.0 + uses))
    best, hope = _best_tried(base, situation_index, doubt * noise_share(base))
    untried_hope = total / (uses + _PRIOR_USES) + _UNTRIED_DOUBT * doubt
    all_paid_alike = base.scales.rewards.squares == 0.0
    if untried_hope <= hope and not all_paid_alike:
        return best
    # The inner GA's offspring come before an action picked blindly.
    if untried != NO_CASE:
        return untried
    if n_rivals < base.settings.n_actions:
        return _add_blind_rival(base, situation_index)
    return best


@kernel
def _score(base: Record, case: Record) -> float:
    return (case.fitness - base.scales.rewards.mean) / spread(base.scales.rewards)


@kernel
def _survey(base: Record, situation_index: int) -> tuple[int, float, int, int]:
    """Return a situation's uses, its total score, its count of rivals and one untried rival."""
    uses, total, n_rivals, untried = 0, 0.0, 0, NO_CASE
    rival = base.fittest[situation_index]
    while rival != NO_CASE:
        case = base.cases[rival]
        n_rivals += 1
        if case.uses:
            uses += case.uses
            total += case.uses * _score(base, case)
        else:
            untried = rival  # the last is the oldest
        rival = case.next_rival
    return uses, total, n_rivals, untried


@kernel
def _best_tried(base: Record, situation_index: int, doubt: float) -> tuple[int, float]:
    best = rival = base.fittest[situation_index]
    hope = -np.inf
    while rival != NO_CASE and base.cases[rival].uses:
        case = base.cases[rival]
        bound = _score(base, case) + doubt / np.sqrt(case.uses)
        if bound > hope:
            best, hope = rival, bound
        rival = case.next_rival
    return best, hope


@kernel
def _add_blind_rival(base: Record, situation_index: int) -> int:
    action = below(base.stream, base.settings.n_actions)
    while rival_with(base, situation_index, action) != NO_CASE:
        action = below(base.stream, base.settings.n_actions)
    base.tally.new_cases += 1
    return add_case(base, situation_index, action, base.settings.offspring_fitness, 0)
