"""One step of the GA inside a case base, as compiled rules."""

from typing import Any, NamedTuple

from mesa_layered._core.addresses import moved_to
from mesa_layered._core.kernels import Record, Records, dispatched, kernel
from mesa_layered._core.streams import below, uniform
from mesa_layered.learners.batches import fetch_ahead
from mesa_layered.learners.case_based.maintenance import insert_case, make_room
from mesa_layered.learners.case_based.storage import (
    NO_CASE,
    add_case,
    nearest_situation,
    remove_case,
    rival_with,
)


class Operators(NamedTuple):
    """The paper's operators, with their settings at one step of the model."""

    tournament: int
    mutation_rate: float

    @kernel
    def prepare(self, bases: Records, row: int) -> bool:
        """Tell whether the base can breed, and if so make room for the offspring."""
        if not 0 <= row < len(bases) or bases[row].frozen or bases[row].n_cases < 2:
            return False
        make_room(bases[row])
        bases[row].tally.bred += 1
        return True

    @kernel
    def select(self, bases: Records, row: int) -> int:
        """Return the fittest of a few cases drawn at random."""
        base = bases[row]
        winner = below(base.stream, base.n_cases)
        for _ in range(self.tournament - 1):
            challenger = below(base.stream, base.n_cases)
            fitter = base.cases[challenger].fitness > base.cases[winner].fitness
            winner = challenger if fitter else winner
        return winner

    @kernel
    def cross(self, bases: Records, row: int, mother: int, father: int) -> int:
        """Join the two situations at one point, and return the action of either parent."""
        base = bases[row]
        cut = 1 + below(base.stream, len(base.offspring) - 1)
        for feature in range(len(base.offspring)):
            parent = base.cases[mother if feature < cut else father]
            base.offspring[feature] = base.situations[feature, parent.situation]
        return int(base.cases[mother if below(base.stream, 2) else father].action)

    @kernel
    def mutate(self, bases: Records, row: int, action: int) -> int:
        """Return the action or, at the mutation rate, a random one."""
        base = bases[row]
        if uniform(base.stream) < self.mutation_rate:
            return below(base.stream, base.settings.n_actions)
        return action

    @kernel
    def place(self, bases: Records, row: int, action: int) -> None:
        """Put the offspring in place of the most similar case if that is less fit, else beside it.

        In an adaptive base, the offspring proposes its action to the most similar situation,
        since a situation that crossover made up may never arise.
        """
        base = bases[row]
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
def breed(operators: Any, bases: Records, row: int) -> None:
    """Breed one offspring case in a row of pooled learners.

    ``operators`` come from `operators_at`. The offspring's situation is passed from one
    operator to the next in the base's scratch space.
    """
    if _prepare(operators, bases, row):
        mother = _select(operators, bases, row)
        father = _select(operators, bases, row)
        action = _cross(operators, bases, row, mother, father)
        action = _mutate(operators, bases, row, action)
        _place(operators, bases, row, action)


@kernel
def replace(bases: Records, row: int, victim: int, action: int) -> None:
    """Store the offspring in place of case ``victim``, or of none if that is ``NO_CASE``."""
    _replace(bases[row], victim, action)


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
def breed_one(bases: Records, row: int, tournament: int, mutation_rate: float) -> None:
    """Call `breed` for Python, where passing a named tuple costs more than the breeding."""
    breed(Operators(tournament, mutation_rate), bases, row)


@kernel
def breed_each(like: Any, addresses: Records, tournament: int, mutation_rate: float) -> None:
    """Call `breed` for each learner of a `Batch`."""
    for index, address in enumerate(addresses):
        fetch_ahead(like, addresses, index, True)
        breed(Operators(tournament, mutation_rate), moved_to(like, address).rows, 0)
