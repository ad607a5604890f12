"""One step of the GA inside a case base, as compiled rules."""

from typing import Any, NamedTuple

from mesa_layered._core.addresses import memory_at
from mesa_layered._core.kernels import Memory, Record, Records, dispatched, kernel
from mesa_layered._core.streams import below, uniform
from mesa_layered.learners.case_based.maintenance import cull_if_full, insert_case
from mesa_layered.learners.case_based.storage import (
    NO_CASE,
    add_case,
    nearest_situation,
    open_case_base,
    remove_case,
    reserve_case,
    rival_with,
)
from mesa_layered.learners.pools import prefetch_ahead


class Operators(NamedTuple):
    """The paper's operators, with their settings at one step of the model."""

    tournament: int
    mutation_rate: float

    @kernel
    def prepare(self, memory: Memory) -> bool:
        """Tell whether the base can breed, and if so make room for the offspring."""
        base = open_case_base(memory)
        if base.frozen or base.n_cases < 2:
            return False
        cull_if_full(base)
        base.tally.bred += 1
        return True

    @kernel
    def select(self, memory: Memory) -> int:
        """Return the fittest of a few cases drawn at random."""
        base = open_case_base(memory)
        winner = below(base.stream, base.n_cases)
        for _ in range(self.tournament - 1):
            challenger = below(base.stream, base.n_cases)
            fitter = base.cases[challenger].fitness > base.cases[winner].fitness
            winner = challenger if fitter else winner
        return winner

    @kernel
    def cross(self, memory: Memory, mother: int, father: int) -> int:
        """Join the two situations at one point, and return the action of either parent."""
        base = open_case_base(memory)
        cut = 1 + below(base.stream, len(base.offspring) - 1)
        for feature in range(len(base.offspring)):
            parent = base.cases[mother if feature < cut else father]
            base.offspring[feature] = base.situations[feature, parent.situation]
        return int(base.cases[mother if below(base.stream, 2) else father].action)

    @kernel
    def mutate(self, memory: Memory, action: int) -> int:
        """Return the action or, at the mutation rate, a random one."""
        base = open_case_base(memory)
        if uniform(base.stream) < self.mutation_rate:
            return below(base.stream, base.settings.n_actions)
        return action

    @kernel
    def place(self, memory: Memory, action: int) -> None:
        """Put the offspring in place of the most similar case if that is less fit, else beside it.

        In an adaptive base, the offspring proposes its action to the most similar situation,
        since a situation that crossover made up may never arise.
        """
        base = open_case_base(memory)
        untried = base.settings.offspring_fitness
        nearest, _ = nearest_situation(base, base.offspring)
        if base.settings.adaptive:
            has_room = base.n_cases < base.settings.kept  # a proposal is not worth a cull
            if has_room and rival_with(base, nearest, action) == NO_CASE:
                add_case(base, nearest, action, untried, 0)
        else:
            similar = base.fittest[nearest]
            _replace(base, similar if base.cases[similar].fitness < untried else NO_CASE, action)


_prepare = dispatched(Operators.prepare)
_select = dispatched(Operators.select)
_cross = dispatched(Operators.cross)
_mutate = dispatched(Operators.mutate)
_place = dispatched(Operators.place)


@kernel
def breed(operators: Any, memory: Memory) -> bool:
    """Breed one offspring case. Return False, with nothing changed, if the base needs more memory.

    ``operators`` come from `operators_at`. The offspring's situation is passed from one
    operator to the next in the base's scratch space.
    """
    if not reserve_case(memory):
        return False
    if _prepare(operators, memory):
        mother = _select(operators, memory)
        father = _select(operators, memory)
        action = _cross(operators, memory, mother, father)
        action = _mutate(operators, memory, action)
        _place(operators, memory, action)
    return True


@kernel
def replace(memory: Memory, victim: int, action: int) -> None:
    """Store the offspring in place of case ``victim``, or of none if that is ``NO_CASE``."""
    _replace(open_case_base(memory), victim, action)


@kernel
def _replace(base: Record, victim: int, action: int) -> None:
    if victim != NO_CASE and victim != base.fired:
        remove_case(base, victim)
    insert_case(base, base.offspring, action, base.settings.offspring_fitness, 0)


@kernel
def operators_at(step: int, tournament: int, rate: float, half_life: int) -> Operators:
    """Return the operators for a step of the model. The mutation rate falls as time goes by."""
    return Operators(tournament, rate / (1.0 + step / half_life))


@kernel
def breed_one(memory: Memory, tournament: int, mutation_rate: float) -> bool:
    """Call `breed` for Python, where passing a named tuple costs more than the breeding."""
    return breed(Operators(tournament, mutation_rate), memory)


@kernel
def breed_each(learners: Any, operators: Operators, done: Records) -> None:
    """Call `breed` for each learner of a pool, and note its result."""
    for row in range(len(done)):
        prefetch_ahead(learners, row, True)
        done[row] = breed(operators, memory_at(learners.rows, row))
