"""Learners side by side in one array, so that a compiled loop can treat every kind alike."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mesa_layered._core.addresses import prefetch
from mesa_layered._core.kernels import Floats, Records, Vector, dispatched, kernel
from mesa_layered.learners._action_values import REFUSED
from mesa_layered.learners.case_based import rules as case_rules
from mesa_layered.learners.case_based.learner import CaseLearner
from mesa_layered.learners.case_based.storage import prefetch_all, prefetch_cases
from mesa_layered.learners.esp import rules as network_rules
from mesa_layered.learners.esp.learner import NetworkLearner
from mesa_layered.learners.tile_coding import rules as table_rules
from mesa_layered.learners.tile_coding.learner import TableLearner
from mesa_layered.learners.tile_coding.team import merge, require_unpooled

_LARGEST_PREFETCHED = 16_384  # bytes


class CasePool(NamedTuple):
    """Pooled case learners."""

    rows: Records

    @kernel
    def act(self, row: int, situation: Vector) -> int:
        """Let a learner choose. For a row or a situation that is not fit, return -1."""
        return case_rules.act(self.rows, row, situation)

    @kernel
    def reward(self, row: int, amount: float, last: bool) -> bool:
        """Reward a learner. Return False if no action awaits it, or it is not finite."""
        return case_rules.reward(self.rows, row, amount, last)

    @kernel
    def prefetch(self, deciding: bool) -> None:
        """Ask for the memory that the first learner needs for a decision, or for a reward."""
        if deciding:
            prefetch_all(self.rows[0])
        else:
            prefetch_cases(self.rows[0])


class TablePool(NamedTuple):
    """Pooled table learners, the tables of each team among them, and the team of each."""

    rows: Records
    tables: Records
    teams: NDArray[np.int64]

    @kernel
    def act(self, row: int, situation: Vector) -> int:
        """See `CasePool`."""
        if not 0 <= row < len(self.rows):
            return REFUSED
        return table_rules.act(self.rows, row, self.tables, self.teams[row], situation)

    @kernel
    def reward(self, row: int, amount: float, last: bool) -> bool:
        """See `CasePool`."""
        if not 0 <= row < len(self.rows):
            return False
        return table_rules.reward(self.rows, row, self.tables, self.teams[row], amount, last)


class NetworkPool(NamedTuple):
    """Pooled network learners."""

    rows: Records

    @kernel
    def act(self, row: int, situation: Vector) -> int:
        """See `CasePool`."""
        return network_rules.act(self.rows, row, situation)

    @kernel
    def reward(self, row: int, amount: float, last: bool) -> bool:
        """See `CasePool`."""
        return network_rules.reward(self.rows, row, amount, last)

    @kernel
    def steer(self, row: int, situation: Vector, controls: Floats) -> bool:
        """Let a network set ``controls``, one for each action. Return False if it refuses."""
        return network_rules.steer(self.rows, row, situation, controls)

    @kernel
    def prefetch(self, deciding: bool) -> None:
        """See `CasePool`."""
        prefetch(self.rows, min(deciding, _LARGEST_PREFETCHED // self.rows.itemsize))


Pool: TypeAlias = CasePool | TablePool | NetworkPool
"""What `pool` returns."""

act: Callable[[Any, int, Vector], int] = dispatched(CasePool.act)
"""``act(pool, row, situation)`` returns the action, or -1 if it refuses."""

reward: Callable[[Any, int, float, bool], bool] = dispatched(CasePool.reward)
"""``reward(pool, row, amount, last)`` returns whether it was taken."""

steer: Callable[[Any, int, Vector, Floats], bool] = dispatched(NetworkPool.steer)
"""``steer(pool, row, situation, controls)`` returns whether the controls were set."""


def pool(learners: Iterable[Any]) -> Pool:
    """Move learners of one kind and shape into one array, for a compiled loop.

    They go on working from Python, on the same memory. Their order gives their rows.

    Raises:
        ValueError: They differ in shape, do not know their features, or are pooled already.
        TypeError: They are not all of one built-in kind.
    """
    listed = list(learners)
    if not listed:
        raise ValueError("To pool learners, give at least one.")
    kinds = {type(learner) for learner in listed}
    if kinds == {TableLearner}:
        teams = [learner._team for learner in listed]
        require_unpooled(teams)
        return TablePool(TableLearner._merge_rows(listed), *merge(teams))
    if kinds == {CaseLearner}:
        return CasePool(CaseLearner._merge_rows(listed))
    if kinds == {NetworkLearner}:
        return NetworkPool(NetworkLearner._merge_rows(listed))
    raise TypeError(
        f"Cannot pool {sorted(kind.__name__ for kind in kinds)}. Give each agent's learner: "
        "only CaseLearners, only TableLearners or only NetworkLearners, and no subclass."
    )
