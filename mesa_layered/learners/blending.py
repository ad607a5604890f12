"""How a fuzzy case base chooses: every case near the situation has a say, by its degree of fit."""

import numpy as np

from mesa_layered.kernels import Record, kernel
from mesa_layered.learners.case_base import NO_CASE
from mesa_layered.learners.scales import noise_share, spread
from mesa_layered.streams import scramble

_PRIOR_USES = 0.5  # of the mean reward, for an action that no case around has tried


@kernel
def blended_action(base: Record, nearest: int, exploring: bool) -> int:
    """Return the most hopeful action, given the distance of each situation in ``base.scratch``."""
    actions = base.settings.n_actions
    _count_votes(base, nearest)
    uses = 0.0
    for action in range(actions):
        uses += base.support[action]
    doubt = exploring * base.settings.exploration * np.sqrt(np.log(2.0 + uses))
    rewards = base.scales.rewards
    best, hope = 0, -np.inf
    first = np.int64(scramble(base.stream.state + np.uint64(base.tally.decisions)) >> np.uint64(33))
    for turn in range(actions):  # from anywhere, so that ties fall at random
        action = (first + turn) % actions
        support = base.support[action] + _PRIOR_USES
        base.votes[action] = (base.votes[action] + _PRIOR_USES * rewards.mean) / support
        bound = base.votes[action] + doubt * spread(rewards) * noise_share(base) / np.sqrt(support)
        if bound > hope:
            best, hope = action, bound
    return best


@kernel
def _count_votes(base: Record, nearest: int) -> None:
    """Add up each action's fitness over the situations around, weighed by fit and by evidence.

    The nearest fits wholly. Fit falls to 0 over ``reach`` times the distance of the next nearest.
    """
    settings, distances = base.settings, base.scratch[: base.n_situations]
    for action in range(settings.n_actions):
        base.votes[action] = base.support[action] = 0.0
    least, distances[nearest] = distances[nearest], np.inf
    second = np.float64(np.inf).view(np.int64)
    for distance in distances:  # as in the search, only a minimum of integers is vectorised
        second = min(second, np.float64(distance).view(np.int64))
    width = settings.reach * np.int64(second).view(np.float64)
    _vote(base, nearest, 1.0, settings.memory)
    for index, distance in enumerate(distances):
        if distance < least + width:
            _vote(base, index, (1 - (distance - least) / width) ** 2, settings.lent)


@kernel
def _vote(base: Record, situation: int, fit: float, most_uses: int) -> None:
    rival = base.fittest[situation]
    while rival != NO_CASE:
        case = base.cases[rival]
        if case.uses:
            weight = fit * min(case.uses, most_uses)
            base.votes[case.action] += weight * case.fitness
            base.support[case.action] += weight
        rival = case.next_rival
