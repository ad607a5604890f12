"""Why a predator moves as it does."""

import functools
import itertools
from typing import Any

from mesa_layered.learners import CaseLearner
from mesa_layered.ui.case_tables import all_cases, decision_table
from mesa_layered.ui.markup import render
from mesa_layered.ui.pursuit.chase import Chase

_ARROWS = ("↑", "←", "↓", "→")
_STEPS = ((0, 1), (-1, 0), (0, -1), (1, 0))
_SEEN = range(-2, 3)  # a prey further away is seen as at the edge


class Inspector:
    """One predator of a chase."""

    def __init__(self, chase: Chase, predator: int) -> None:
        self._chase, self._predator = chase, predator
        self._learner: Any = chase.model.predators[predator].learner
        self._maps: dict[tuple[float, ...], dict[tuple[int, int], int]] = {}

    def describe(self, cycle: int) -> str:
        """Tell its next move, the case behind it, and its move for every place of the prey."""
        name = f"Predator {self._predator + 1}"
        if self._learner is None:
            return render("learner", name, "It follows a script, and has no cases.")
        if (decision := self._chase.decision(self._predator, cycle)) is None:
            return render("learner", name, "The chase ends here, and everyone is scattered.")
        if not self._learner.size:
            return render("learner", name, "It has no cases yet, and moves at random.")
        prey, teammate = decision.situation[:2], decision.situation[2:]
        moves = self._moves(teammate) | {prey: decision.action}  # a tie may have gone either way
        rows = [[_cell(x, y, moves[x, y], prey) for x in _SEEN] for y in reversed(_SEEN)]
        cases = decision_table(decision, self._learner.arrays(), _ARROWS)
        return render("predator", name, prey, teammate, _ARROWS[decision.action], rows, cases)

    def warm_up(self) -> None:
        """Compile what `describe` calls, so that the first click is answered at once."""
        if self._learner is not None:
            twin = self._learner.copy()
            twin.frozen = False
            twin.act([0, 0, 0, 0])
            twin.arrays()

    @functools.cached_property
    def cases(self) -> str:
        """All its cases."""
        return all_cases(self._learner, _ARROWS) if isinstance(self._learner, CaseLearner) else ""

    def _moves(self, teammate: tuple[float, ...]) -> dict[tuple[int, int], int]:
        if teammate not in self._maps:
            twin = self._learner.copy()
            places = itertools.product(_SEEN, _SEEN)
            self._maps[teammate] = {(x, y): twin.act([x, y, *teammate]) for x, y in places}
        return self._maps[teammate]


def _cell(x: int, y: int, move: int, prey: tuple[float, ...]) -> tuple[str, str]:
    """Return the text and the classes of one place of the prey."""
    if x == y == 0:
        return "●", "ml-self"
    across, up = _STEPS[move]
    towards = "ml-towards" if across * x + up * y > 0 else ""
    return _ARROWS[move], f"{towards} ml-now" if (x, y) == prey else towards
