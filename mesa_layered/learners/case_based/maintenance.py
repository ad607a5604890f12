"""How cases enter and leave a case base: insertion, the cap, seeding and inheritance."""

import numpy as np

from mesa_layered._core.kernels import Floats, Memory, Record, Records, Vector, kernel, rare_kernel
from mesa_layered._core.streams import uniform
from mesa_layered.learners._running_stats import observe, spread
from mesa_layered.learners.case_based.storage import (
    NO_CASE,
    add_case,
    add_situation,
    is_stored_at,
    nearest_situation,
    open_case_base,
    remove_case,
    rival_with,
    set_fitness,
)

_LARGE_PRIME = 2_654_435_761


@kernel
def insert_case(base: Record, situation: Vector, action: int, fitness: float, uses: int) -> int:
    """Add a case to a base that is below its cap, and return its index.

    An adaptive base holds one case for a situation and an action, so it merges a repeat.
    """
    index, _ = nearest_situation(base, situation)
    if index == NO_CASE or not is_stored_at(base, index, situation):
        index = add_situation(base, situation)
    twin = rival_with(base, index, action) if base.settings.adaptive else NO_CASE
    if twin == NO_CASE:
        return add_case(base, index, action, fitness, uses)
    if uses:
        case = base.cases[twin]
        if case.uses:
            fitness += (case.fitness - fitness) * case.uses / (case.uses + uses)
        # Not their sum: two parents often hold the same evidence, from a common ancestor.
        case.uses = max(case.uses, uses)
        set_fitness(base, twin, fitness)
    return twin


@kernel
def cull_if_full(base: Record) -> None:
    """Cull the base if it has reached its cap."""
    if base.n_cases >= base.settings.cap:
        _cull(base)
        for index in range(base.n_situations):
            base.visits[index] *= 0.5


@rare_kernel
def _cull(base: Record) -> None:
    """Drop the cases of least worth, sparing one that awaits its reward."""
    excess = base.n_cases - base.settings.kept
    if excess <= 0:
        return
    worth = base.scratch[: base.n_cases]
    _rate(base, worth)
    cutoff, ties = _cutoff(worth, excess)
    # Backwards, so that a case that moves into a gap has been judged already.
    for index in range(len(worth) - 1, -1, -1):
        tied = ties > 0 and worth[index] == cutoff
        if tied or worth[index] < cutoff:
            if tied:
                ties -= 1
            remove_case(base, index)
    base.tally.culled += excess


@kernel
def _rate(base: Record, worth: Floats) -> None:
    """Rate each case: by fitness or, if adaptive, by how often its situation has arisen lately.

    Culling by fitness forgets every situation in which even the best action pays badly.
    """
    scale = spread(base.reward_stats)
    for index in range(base.n_cases):
        case = base.cases[index]
        if not base.settings.adaptive:
            worth[index] = case.fitness
        elif base.fittest[case.situation] == index:
            worth[index] = 1.01 * base.visits[case.situation]  # outlasts its rivals
        elif case.uses:  # of one situation's rivals, the least fit goes first
            gap = base.cases[base.fittest[case.situation]].fitness - case.fitness
            worth[index] = base.visits[case.situation] * (1 - 0.01 * gap / (gap + scale))
        else:
            worth[index] = -1.0
    if base.fired != NO_CASE:
        worth[base.fired] = np.inf


@kernel
def _cutoff(values: Floats, count: int) -> tuple[float, int]:
    """Return the highest of the ``count`` lowest values, and how many of those equal it.

    This does the work of ``np.partition``, which takes Numba five seconds to compile.
    """
    low, high = -np.inf, np.inf
    for turn in range(len(values)):
        guess = values[turn * _LARGE_PRIME % len(values)]  # shuffled, lest they be sorted
        if low < guess < high:
            smaller = equal = 0
            for index in range(len(values)):
                smaller += values[index] < guess
                equal += values[index] == guess
            if smaller >= count:
                high = guess
            elif smaller + equal < count:
                low = guess
            else:
                return guess, count - smaller
    return low, 0


@kernel
def copy_cases(
    memory: Memory, situations: Floats, actions: Records, fitness: Floats, uses: Records
) -> None:
    """Fill the columns of a `Cases` that has a row for each case."""
    base = open_case_base(memory)
    for index in range(base.n_cases):
        case = base.cases[index]
        actions[index], fitness[index], uses[index] = case.action, case.fitness, case.uses
        for feature in range(len(base.situations)):
            situations[index, feature] = base.situations[feature, case.situation]


@kernel
def adopt(
    memory: Memory,
    situations: Floats,
    actions: Records,
    means: Floats,
    counts: Records,
    inherited: bool,
) -> None:
    """Add the columns of a checked `Cases` to a base that has room for them, up to its cap.

    With the paper's preset, each inherited case is taken by chance.
    """
    base = open_case_base(memory)
    settings = base.settings
    culled = base.tally.culled
    for index in range(len(actions)):
        uses = counts[index]
        fitness = means[index] if uses else settings.offspring_fitness
        chance = settings.inheritance_slope * fitness  # equation 2
        if inherited and not settings.adaptive and uniform(base.stream) >= chance:
            continue
        if base.n_cases >= settings.cap:
            _cull(base)
        case = insert_case(base, situations[index], actions[index], fitness, uses)
        if settings.adaptive:
            base.visits[base.cases[case].situation] += max(min(uses, settings.memory), 1)
            base.sampler.situations += max(uses, 1)
            for feature, value in enumerate(situations[index]):
                observe(base.feature_stats[feature], value, max(uses, 1))
            if uses:
                observe(base.reward_stats, fitness, uses)
    if inherited:
        _cull(base)
        base.tally.culled = culled
        base.tally.inherited += base.n_cases
        # A fraction of a situation, so that a line of short lives grows like one long life.
        base.insertion_budget = uniform(base.stream)
