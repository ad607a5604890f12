"""The panel that explains a predator's move."""

import dataclasses
import functools
import itertools
from typing import Any

from mesa_layered.learners import CaseLearner, TableLearner, ValueDecision
from mesa_layered.pursuit.agents import move_of
from mesa_layered.ui.case_tables import all_cases, decision_table
from mesa_layered.ui.markup import render
from mesa_layered.ui.pursuit.chase import Chase

_ARROWS = ("↑", "←", "↓", "→")
_STEPS = ((0, 1), (-1, 0), (0, -1), (1, 0))
_SEEN = range(-2, 3)


class Inspector:
    """Explains the moves of one predator in a `Chase`."""

    def __init__(self, chase: Chase, predator: int) -> None:
        self._chase, self._predator = chase, predator
        self._learner: Any = chase.model.predators[predator].learner
        if isinstance(self._learner, TableLearner):  # the map of moves must not explore
            self._learner.preset = dataclasses.replace(self._learner.preset, whim=0)

    def describe(self, cycle: int) -> str:
        """Render the next move, its reasons, and the move for each position of the prey."""
        name = f"Predator {self._predator + 1}"
        if self._learner is None:
            return render("learner", name, "It follows a script, and has learned nothing.")
        if (decision := self._chase.decision(self._predator, cycle)) is None:
            return render("learner", name, "The chase ends here, and everyone is scattered.")
        if not self._learner.size:
            return render("learner", name, "It has learned nothing yet, and moves at random.")
        moves = self.moves(cycle)
        if isinstance(decision, ValueDecision):
            prey = self._chase.prey_offset(self._predator, cycle)
            reasons = render("values_table", decision, _ARROWS)
        else:  # the offset is clipped, so a distant prey appears at the edge of the map
            prey = decision.situation[:2]
            reasons = decision_table(decision, self._learner.arrays(), _ARROWS)
        moves[prey] = decision.action  # a tie may have been broken differently
        rows = [[_cell(x, y, moves.get((x, y)), prey) for x in _SEEN] for y in reversed(_SEEN)]
        return render("predator", name, _ARROWS[decision.action], rows, reasons)

    def moves(self, cycle: int) -> dict[tuple[int, int], int]:
        """Return the predator's move for each offset of the prey, with other bodies unmoved."""
        offsets = itertools.product(_SEEN, _SEEN)
        seen = self._chase.situations_at(self._predator, cycle, offsets)
        return {offset: move_of(self._learner, situation) for offset, situation in seen}

    def warm_up(self) -> None:
        """Compile what `describe` calls, so that the first click is answered at once."""
        if self._learner is not None:
            self.moves(0)

    @functools.cached_property
    def cases(self) -> str:
        """The table of all the predator's cases, as HTML."""
        return all_cases(self._learner, _ARROWS) if isinstance(self._learner, CaseLearner) else ""


def _cell(x: int, y: int, move: int | None, prey: tuple[float, ...]) -> tuple[str, str]:
    """Return the text and the CSS classes of the cell for one position of the prey."""
    if x == y == 0:
        return "●", "ml-self"
    if move is None:
        return "", "ml-self"
    across, up = _STEPS[move]
    towards = "ml-towards" if across * x + up * y > 0 else ""
    return _ARROWS[move], f"{towards} ml-now" if (x, y) == prey else towards
