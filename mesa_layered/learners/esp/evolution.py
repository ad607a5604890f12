"""The evolution in ESP, where each hidden unit of a network has a subpopulation of its own.

A trial plays a network that has one member of each subpopulation. Every member of that network gets
the trial's reward.
"""

import numpy as np

from mesa_layered._core.kernels import Floats, Record, kernel
from mesa_layered._core.streams import below, uniform

EVER, _RECENT = 0, 1
"""With ``patience``, the best network of all is kept, and the best since the last restart."""

_PROGRESS = 0.02
_MUTATION_SIZE = 0.3
LARGEST_WEIGHT = 30.0


@kernel
def member_on_trial(learner: Record, unit: int) -> int:
    """Return which member of a unit's subpopulation is in the network now."""
    return learner.turns[unit, learner.trials % learner.turns.shape[1]]


@kernel
def end_trial(learner: Record) -> None:
    """Credit the members on trial, and breed once each has had all its trials."""
    hidden, members = learner.turns.shape
    for unit in range(hidden):
        learner.scores[unit, member_on_trial(learner, unit)] += learner.trial_reward
    if learner.settings.patience:
        _keep_if_best(learner)
    learner.trial_reward, learner.trial_steps, learner.trial_episodes = 0.0, 0, 0
    learner.trials += 1
    if learner.trials % members == 0:
        for unit in range(hidden):
            _shuffle_turns(learner, unit)
        if learner.trials >= members * learner.settings.repeats:
            for unit in range(hidden):
                _sort(learner.subpopulations[unit], learner.scores[unit])
                _breed(learner, unit)
            learner.trials = 0
            if learner.settings.patience:
                _burst_mutate(learner)


@kernel
def is_progress(fitness: float, best: float, initial_fitness: float) -> bool:
    """Return True if the gain exceeds 2% of the total gain since the last restart."""
    return fitness - best > _PROGRESS * (fitness - initial_fitness)


@kernel
def _keep_if_best(learner: Record) -> None:
    """Keep the network on trial if it is the best since the last restart, or of all."""
    reward = learner.trial_reward
    if not learner.has_best[_RECENT]:
        learner.initial_fitness = reward
    elif is_progress(reward, learner.best_rewards[_RECENT], learner.initial_fitness):
        learner.stagnation = 0
    for best in (EVER, _RECENT):
        if reward > learner.best_rewards[best] or not learner.has_best[best]:
            learner.best_rewards[best], learner.has_best[best] = reward, True
            for unit, genes in enumerate(learner.best_genes[best]):
                for gene in range(len(genes)):
                    genes[gene] = learner.subpopulations[unit, member_on_trial(learner, unit), gene]


@kernel
def _burst_mutate(learner: Record) -> None:
    """Refill stagnant subpopulations around the recent best network, or else restart them."""
    learner.stagnation += 1
    if learner.stagnation % learner.settings.patience:
        return
    is_restart = learner.stagnation > learner.settings.patience
    for unit, genes in enumerate(learner.best_genes[_RECENT]):
        for member in learner.subpopulations[unit]:
            for gene in range(len(genes)):
                centre, size = (0.0, 1.0) if is_restart else (genes[gene], _MUTATION_SIZE)
                member[gene] = _with_cauchy_noise(centre, size, learner.stream)
    if is_restart:
        learner.has_best[_RECENT], learner.stagnation = False, 0


@kernel
def restart(learner: Record) -> None:
    """Give every member new weights, and forget the best networks."""
    for members in learner.subpopulations:
        for genes in members:
            for gene in range(len(genes)):
                genes[gene] = np.sqrt(3) * (2 * uniform(learner.stream) - 1)  # of variance 1
    learner.has_best[EVER] = learner.has_best[_RECENT] = False
    learner.stagnation = 0


@kernel
def _with_cauchy_noise(weight: float, size: float, stream: Record) -> float:
    noise = size * np.tan(np.pi * (uniform(stream) - 0.5))
    return min(max(weight + noise, -LARGEST_WEIGHT), LARGEST_WEIGHT)


@kernel
def _shuffle_turns(learner: Record, unit: int) -> None:
    turns = learner.turns[unit]
    for place in range(len(turns) - 1, 0, -1):
        other = below(learner.stream, place + 1)
        turns[place], turns[other] = turns[other], turns[place]


@kernel
def _sort(members: Floats, scores: Floats) -> None:
    """Put the fittest members first. Equals keep their order."""
    for start in range(1, len(scores)):
        place = start
        while place and scores[place] > scores[place - 1]:
            scores[place], scores[place - 1] = scores[place - 1], scores[place]
            upper, lower = members[place - 1], members[place]
            for gene in range(len(upper)):
                upper[gene], lower[gene] = lower[gene], upper[gene]
            place -= 1


@kernel
def _breed(learner: Record, unit: int) -> None:
    """Replace the weaker half by children of the fittest quarter: one cut, and Cauchy noise."""
    members, stream = learner.subpopulations[unit], learner.stream
    parents, genes = max(2, len(members) // 4), members.shape[1]
    for child in members[(len(members) + 1) // 2 :]:
        mother, father = members[below(stream, parents)], members[below(stream, parents)]
        cut = below(stream, genes)
        for gene in range(genes):
            child[gene] = mother[gene] if gene < cut else father[gene]
            if uniform(stream) < learner.settings.mutation:
                child[gene] = _with_cauchy_noise(child[gene], _MUTATION_SIZE, stream)
        learner.tally.bred += 1
    for member in range(len(members)):
        learner.scores[unit, member] = 0.0
