"""How a case base is stored and searched.

A case base is one block. It keeps each distinct situation once, by column, so that a search
is a few vectorised passes. The cases that share a situation are *rivals*, linked from the
fittest to the least fit. A hash table of hints finds a situation seen before without any search.
"""

import numpy as np

from mesa_layered._core.addresses import prefetch
from mesa_layered._core.blocks import Block
from mesa_layered._core.kernels import Memory, Record, Vector, kernel, record
from mesa_layered._core.layouts import Array, Layout, grow, opener
from mesa_layered.learners._masks import Mask, is_allowed
from mesa_layered.learners._outliers import OUTLIER_FILTER
from mesa_layered.learners._rewards import LEARNER_FIELDS
from mesa_layered.learners._running_stats import FEATURE_MEMBERS, MOMENTS, feature_shapes, spread
from mesa_layered.learners.case_based.drift import DRIFT

NO_CASE = -1
MAX_FUZZY_ACTIONS = 32

_FIRST_ROOM = 32  # cases
_HINTS_PER_CASE = 4
_FEW = 64  # situations, which are searched sooner than a hint is fetched
_MOST_PREFETCHED = 256  # cases, of which a decision reads only a few

_CASE = record(fitness="f8", uses="i8", action="i4", situation="i4", next_rival="i4", is_stale="?")

SETTINGS = record(
    n_actions="i8",
    cap="i8",
    kept="i8",  # how many cases a cull leaves
    adaptive="?",
    threshold="f8",
    threshold_slope="f8",
    offspring_fitness="f8",  # that of any untried case
    inheritance_slope="f8",
    exploration="f8",
    epsilon="f8",
    growth="f8",
    memory="i8",  # the uses after which a fitness is a moving average
    discount="f8",
    bandwidth="f8",  # the preset's reach; above 0 for fuzzy cases
    max_neighbour_uses="i8",  # the preset's lent
)

_CASE_BASE = Layout(
    **LEARNER_FIELDS,
    **FEATURE_MEMBERS,
    settings=SETTINGS,
    n_cases="i8",
    n_situations="i8",
    reward_stats=MOMENTS,
    error_stats=MOMENTS,  # an error is a reward less the fitness of its case
    outliers=OUTLIER_FILTER,
    drift=DRIFT,
    insertion_budget="f8",  # how many new situations an adaptive base may store now
    fired="i8",  # the case that the next reward goes to
    has_pending_update="?",  # whether that case has its reward, and waits for the next situation
    pending_reward="f8",
    best_value="f8",  # of the situation in which that case fired, for a truncation
    last=record(
        reason="i8", guesses="u8", action="i8", distance="f8", threshold="f8", nearest=_CASE
    ),
    last_situation=Array("f8"),
    last_nearest_situation=Array("f8"),
    offspring=Array("f8"),  # the situation that the inner GA is breeding
    votes=Array("f8"),  # of the last decision, if it was blended
    support=Array("f8"),
    cases=Array(_CASE, grows=True),
    fittest=Array("i4", grows=True),  # for each situation, the first of its rivals
    visits=Array("f8", grows=True),  # for each situation, how often it has arisen of late
    tries=Array("i4", grows=True),  # for each situation, how many cases it has ever had
    scratch=Array("f8", grows=True),
    situations=Array("f8", ndim=2, grows=True),  # a row for each feature
    hints=Array("i4", grows=True),
)
open_case_base = opener(_CASE_BASE)


def new_case_base(n_features: int, n_actions: int) -> Block:
    """Return a block of zeros with room for a few cases."""
    return Block(
        _CASE_BASE,
        **feature_shapes(n_features),
        **dict.fromkeys(("last_situation", "last_nearest_situation", "offspring"), n_features),
        **dict.fromkeys(("votes", "support"), min(n_actions, MAX_FUZZY_ACTIONS)),
        **dict.fromkeys(("cases", "fittest", "visits", "tries", "scratch"), _FIRST_ROOM),
        situations=(n_features, _FIRST_ROOM),
        hints=_HINTS_PER_CASE * _FIRST_ROOM,
        allowed=n_actions,
    )


@kernel
def reserve_case(memory: Memory) -> bool:
    """Grow a base that is below its cap and has no room for a case. Return False if it cannot."""
    base = open_case_base(memory)
    return base.n_cases < len(base.cases) or base.n_cases >= base.settings.cap or grow(memory)


@kernel
def _feature_weight(base: Record, feature: int) -> float:
    """Weigh a feature so that an adaptive distance is a mean of standard deviations."""
    if not base.settings.adaptive:
        return 1.0
    return 1.0 / (spread(base.feature_stats[feature]) * len(base.feature_stats))


@kernel
def prefetch_cases(base: Record) -> None:
    """Ask for what a reward may read."""
    prefetch(base.fittest, base.n_situations)
    prefetch(base.cases, min(base.n_cases, _MOST_PREFETCHED))


@kernel
def prefetch_all(base: Record) -> None:
    """Ask for what a decision may read."""
    count = min(base.n_situations + 1, _MOST_PREFETCHED)
    prefetch(base.tries, count)
    prefetch(base.scratch, count)
    for feature in range(len(base.situations)):
        prefetch(base.situations[feature], count)
    prefetch_cases(base)
    prefetch(base.visits, count)


@kernel
def nearest_situation(base: Record, situation: Vector) -> tuple[int, float]:
    """Return the nearest stored situation and its distance; the fittest case breaks a tie.

    An empty base gives ``(NO_CASE, inf)``.
    """
    if base.n_situations <= _FEW:
        return search(base, situation)
    slot = _hint_slot(base, situation)
    hinted = base.hints[slot]
    if hinted < base.n_situations and is_stored_at(base, hinted, situation):
        return hinted, 0.0
    nearest, distance = search(base, situation)
    if distance == 0.0:
        base.hints[slot] = nearest
    return nearest, distance


@kernel
def nearest_allowed(base: Record, situation: Vector, allowed: Mask) -> tuple[int, float]:
    """Do as `nearest_situation` would if the cases with forbidden actions were not there."""
    search(base, situation)
    nearest, least, best = NO_CASE, np.inf, -np.inf
    for index in range(base.n_situations):
        distance = base.scratch[index]
        case = fittest_allowed(base, index, allowed) if distance <= least else NO_CASE
        if case != NO_CASE and (distance < least or base.cases[case].fitness > best):
            nearest, least, best = index, distance, base.cases[case].fitness
    return nearest, least


@kernel
def fittest_allowed(base: Record, situation_index: int, allowed: Mask) -> int:
    """Return the fittest case of a stored situation whose action is allowed, or ``NO_CASE``."""
    rival = base.fittest[situation_index]
    if allowed is not None:
        while rival != NO_CASE and not is_allowed(allowed, base.cases[rival].action):
            rival = base.cases[rival].next_rival
    return rival


@kernel
def is_stored_at(base: Record, index: int, situation: Vector) -> bool:
    """Tell whether stored situation ``index`` equals ``situation``."""
    same = True
    for feature in range(len(situation)):
        same &= base.situations[feature, index] == situation[feature]
    return same


@kernel
def _hint_slot(base: Record, situation: Vector) -> int:
    # A stale or clashing hint only costs a search, so hints are never cleared.
    mixed = np.uint64(0)
    for feature in range(len(situation)):
        bits = np.float64(situation[feature]).view(np.uint64)
        mixed = (mixed ^ bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return int(np.int64(mixed >> np.uint64(40))) & (len(base.hints) - 1)


@kernel
def search(base: Record, situation: Vector) -> tuple[int, float]:
    """Put the distance to each stored situation in ``base.scratch``, and pick the nearest."""
    count = np.uint64(base.n_situations)  # unsigned indexes need no check for wrapping around
    distances, situations = base.scratch, base.situations
    if len(situation) == 0:  # then at most one is stored
        distances[0] = 0.0
        return (0, 0.0) if count else (NO_CASE, np.inf)
    value, weight = situation[0], _feature_weight(base, 0)
    for index in range(count):
        distances[index] = abs(situations[0, index] - value) * weight
    for feature in range(1, len(situation)):
        value, weight = situation[feature], _feature_weight(base, feature)
        for index in range(count):
            distances[index] += abs(situations[feature, index] - value) * weight

    # Distances order as their bits do, and only a minimum of integers is vectorised.
    least = np.float64(np.inf).view(np.int64)
    for index in range(count):
        least = min(least, np.float64(distances[index]).view(np.int64))
    distance = np.int64(least).view(np.float64)

    nearest, best = NO_CASE, -np.inf
    for index in range(count):
        if distances[index] == distance:
            fitness = base.cases[base.fittest[index]].fitness
            if (nearest == NO_CASE) | (fitness > best):
                nearest, best = int(np.int64(index)), fitness
    return nearest, distance


@kernel
def add_situation(base: Record, situation: Vector) -> int:
    """Store a new situation, to which the caller must add a case."""
    index = base.n_situations
    base.n_situations += 1
    base.fittest[index], base.visits[index], base.tries[index] = NO_CASE, 0.0, 0
    for feature in range(len(situation)):
        base.situations[feature, index] = situation[feature]
    base.hints[_hint_slot(base, situation)] = index
    return index


@kernel
def add_case(base: Record, situation_index: int, action: int, fitness: float, uses: int) -> int:
    """Store a case for a stored situation, in a base that is below its cap."""
    index = base.n_cases
    base.n_cases += 1
    case = base.cases[index]
    case.situation, case.action, case.fitness, case.uses = situation_index, action, fitness, uses
    case.is_stale = False
    base.tries[situation_index] += 1
    _link(base, index)
    return index


@kernel
def rival_with(base: Record, situation_index: int, action: int) -> int:
    """Return the fittest case that takes ``action`` in a stored situation, or ``NO_CASE``."""
    rival = base.fittest[situation_index]
    while rival != NO_CASE and base.cases[rival].action != action:
        rival = base.cases[rival].next_rival
    return rival


@kernel
def set_fitness(base: Record, index: int, fitness: float) -> None:
    """Change a case's fitness, and its rank among its rivals."""
    case = base.cases[index]
    _redirect(base, index, case.next_rival)
    case.fitness = fitness
    _link(base, index)


@kernel
def remove_case(base: Record, index: int) -> None:
    """Remove a case. The last case takes its index, and the last situation may move too."""
    case = base.cases[index]
    _redirect(base, index, case.next_rival)
    if base.fittest[case.situation] == NO_CASE:
        _remove_situation(base, case.situation)

    base.n_cases -= 1
    last = base.n_cases
    if index != last:
        _redirect(base, last, index)
        base.cases[index] = base.cases[last]
    if base.fired == index:
        base.fired = NO_CASE
    elif base.fired == last:
        base.fired = index


@kernel
def _remove_situation(base: Record, index: int) -> None:
    base.n_situations -= 1
    last = base.n_situations
    for feature in range(len(base.situations)):
        base.situations[feature, index] = base.situations[feature, last]
    base.visits[index], base.tries[index] = base.visits[last], base.tries[last]
    rival = base.fittest[index] = base.fittest[last]
    while rival != NO_CASE:
        base.cases[rival].situation = index
        rival = base.cases[rival].next_rival


@kernel
def _link(base: Record, index: int) -> None:
    """Put a case before the first of its rivals that is no fitter."""
    case = base.cases[index]
    before, after = NO_CASE, base.fittest[case.situation]
    while after != NO_CASE and base.cases[after].fitness > case.fitness:
        before, after = after, base.cases[after].next_rival
    case.next_rival = after
    if before == NO_CASE:
        base.fittest[case.situation] = index
    else:
        base.cases[before].next_rival = index


@kernel
def _redirect(base: Record, index: int, target: int) -> None:
    """Make the link that leads to case ``index`` lead to ``target``."""
    situation = base.cases[index].situation
    rival = base.fittest[situation]
    if rival == index:
        base.fittest[situation] = target
        return
    while base.cases[rival].next_rival != index:
        rival = base.cases[rival].next_rival
    base.cases[rival].next_rival = target
