"""Learners side by side in one array, so that a compiled loop can treat every kind alike."""

import collections
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mesa_layered._core.addresses import addresses_of, memory_at, prefetch_header
from mesa_layered._core.blocks import move_to_rows
from mesa_layered._core.kernels import Floats, Records, Vector, dispatched, kernel
from mesa_layered._core.supervision import prepare_all
from mesa_layered.learners._masks import Mask
from mesa_layered.learners._rewards import REFUSED
from mesa_layered.learners._team_learner import SharedBlock, TeamLearner
from mesa_layered.learners.case_based import rules as case_rules
from mesa_layered.learners.case_based.learner import CaseLearner
from mesa_layered.learners.case_based.storage import open_case_base, prefetch_all, prefetch_cases
from mesa_layered.learners.esp import rules as network_rules
from mesa_layered.learners.esp.learner import NetworkLearner
from mesa_layered.learners.rules import decisions as rule_decisions
from mesa_layered.learners.rules.fitting import refit_if_due
from mesa_layered.learners.rules.learner import RuleLearner
from mesa_layered.learners.tile_coding import rules as table_rules
from mesa_layered.learners.tile_coding.learner import TableLearner

_FEWEST_IN_A_BATCH = 100  # for fewer learners, a call for each is quicker


class CasePool(NamedTuple):
    """Pooled case learners. ``rows`` leads to the block of each: see `memory_at`."""

    rows: Records

    @kernel
    def act(self, row: int, situation: Vector | None = None, allowed: Mask = None) -> int:
        """Let a learner choose. Return -1 for a row, a situation or a mask that is not valid."""
        if not 0 <= row < len(self.rows):
            return REFUSED
        return case_rules.act(memory_at(self.rows, row), situation, allowed)

    @kernel
    def reward(self, row: int, amount: float, last: bool, truncated: bool = False) -> bool:
        """Reward a learner. Return False if no action awaits it, or it is not finite."""
        if not 0 <= row < len(self.rows):
            return False
        return case_rules.reward(memory_at(self.rows, row), amount, last, bool(truncated))

    @kernel
    def prefetch(self, row: int, deciding: bool) -> None:
        """Ask for the arrays that a learner needs for a decision, or for a reward."""
        base = open_case_base(memory_at(self.rows, row))
        if deciding:
            prefetch_all(base)
        else:
            prefetch_cases(base)


class TablePool(NamedTuple):
    """Pooled table learners, their tables, and the row of each learner's table."""

    rows: Records
    tables: Records
    table_rows: Records

    @kernel
    def act(self, row: int, situation: Vector | None = None, allowed: Mask = None) -> int:
        """See `CasePool`."""
        if not 0 <= row < len(self.rows):
            return REFUSED
        table = memory_at(self.tables, self.table_rows[row])
        return table_rules.act(memory_at(self.rows, row), table, situation, allowed)

    @kernel
    def reward(self, row: int, amount: float, last: bool, truncated: bool = False) -> bool:
        """See `CasePool`."""
        if not 0 <= row < len(self.rows):
            return False
        table = memory_at(self.tables, self.table_rows[row])
        return table_rules.reward(memory_at(self.rows, row), table, amount, last, bool(truncated))

    @kernel
    def prefetch(self, row: int, deciding: bool) -> None:
        """See `CasePool`."""
        prefetch_header(memory_at(self.tables, self.table_rows[row]))


class RulePool(NamedTuple):
    """Pooled rule learners, their rule bases, and the row of each learner's rule base."""

    rows: Records
    bases: Records
    base_rows: Records

    @kernel
    def act(self, row: int, situation: Vector | None = None, allowed: Mask = None) -> int:
        """See `CasePool`."""
        if not 0 <= row < len(self.rows):
            return REFUSED
        memory, base = memory_at(self.rows, row), memory_at(self.bases, self.base_rows[row])
        refit_if_due(memory, base)
        return rule_decisions.act(memory, base, situation, allowed)

    @kernel
    def choose(self, row: int, options: Floats) -> int:
        """Let a learner choose a row of a table. Return -1 for input that is not valid."""
        if not 0 <= row < len(self.rows):
            return REFUSED
        memory, base = memory_at(self.rows, row), memory_at(self.bases, self.base_rows[row])
        refit_if_due(memory, base)
        return rule_decisions.choose_row(memory, base, options)

    @kernel
    def reward(self, row: int, amount: float, last: bool, truncated: bool = False) -> bool:
        """See `CasePool`."""
        if not 0 <= row < len(self.rows):
            return False
        memory, base = memory_at(self.rows, row), memory_at(self.bases, self.base_rows[row])
        return rule_decisions.reward(memory, base, amount, last, bool(truncated))

    @kernel
    def prefetch(self, row: int, deciding: bool) -> None:
        """See `CasePool`."""
        prefetch_header(memory_at(self.bases, self.base_rows[row]))


class NetworkPool(NamedTuple):
    """Pooled network learners."""

    rows: Records

    @kernel
    def act(self, row: int, situation: Vector | None = None, allowed: Mask = None) -> int:
        """See `CasePool`."""
        if not 0 <= row < len(self.rows):
            return REFUSED
        return network_rules.act(memory_at(self.rows, row), situation, allowed)

    @kernel
    def reward(self, row: int, amount: float, last: bool, truncated: bool = False) -> bool:
        """See `CasePool`."""
        if not 0 <= row < len(self.rows):
            return False
        return network_rules.reward(memory_at(self.rows, row), amount, last, bool(truncated))

    @kernel
    def steer(self, row: int, situation: Vector, controls: Floats) -> bool:
        """Let a network set ``controls``, one for each action. Return False if it refuses."""
        if not 0 <= row < len(self.rows):
            return False
        return network_rules.steer(memory_at(self.rows, row), situation, controls)

    @kernel
    def prefetch(self, row: int, deciding: bool) -> None:
        """See `CasePool`."""
        if deciding:
            network_rules.prefetch_network(memory_at(self.rows, row))


_POOLS: dict[type, Any] = {
    RuleLearner: RulePool,
    CaseLearner: CasePool,
    TableLearner: TablePool,
    NetworkLearner: NetworkPool,
}
_prefetch = dispatched(CasePool.prefetch)

Pool: TypeAlias = RulePool | CasePool | TablePool | NetworkPool
"""What `pool` returns."""

act: Callable[..., int] = dispatched(CasePool.act)
"""``act(pool, row, situation=None, allowed=None)`` returns the action, or -1 if it refuses."""

reward: Callable[..., bool] = dispatched(CasePool.reward)
"""``reward(pool, row, amount, last, truncated=False)`` returns whether it was taken."""

choose: Callable[[Any, int, Floats], int] = dispatched(RulePool.choose)
"""``choose(pool, row, options)`` returns a row of the table ``options``, or -1 if it refuses."""

steer: Callable[[Any, int, Vector, Floats], bool] = dispatched(NetworkPool.steer)
"""``steer(pool, row, situation, controls)`` returns whether the controls were set."""


def pool(learners: Iterable[Any]) -> Pool:
    """Move learners of one kind into one array, for a compiled loop.

    They go on working from Python, on the same memory. Their order gives their rows.

    Raises:
        ValueError: They differ in their features, do not know them, or are pooled already.
        TypeError: They are not all of one built-in kind.
    """
    listed = list(learners)
    if not listed:
        raise ValueError("To pool learners, give at least one.")
    kinds = {type(learner) for learner in listed}
    if len(kinds) > 1 or not kinds <= _POOLS.keys():
        raise TypeError(
            f"Cannot pool {sorted(kind.__name__ for kind in kinds)}. Give each agent's learner: "
            f"only one of {', '.join(kind.__name__ for kind in _POOLS)}, and no subclass."
        )
    if any(learner._features is None for learner in listed):
        raise ValueError("To pool learners, make each with features=..., or 0 for no situation.")
    if len({learner._situation_length for learner in listed}) > 1:
        raise ValueError("Pooled learners must have the same number of features.")
    if len(set(listed)) < len(listed) or any(x._block.rows is not None for x in listed):
        raise ValueError("A learner can be in one pool, once. Pool a copy() of it instead.")
    prepare_all(listed)
    is_shared = isinstance(listed[0], TeamLearner)
    shared = _pool_shared([learner._shared for learner in listed]) if is_shared else ()
    size = max(learner._largest_size() for learner in listed)
    return _POOLS[kinds.pop()](move_to_rows([x._block for x in listed], size), *shared)


def _pool_shared(blocks: Sequence[SharedBlock]) -> tuple[Any, Records]:
    """Move tables or rule bases into one array, unless they are one team's that is there."""
    users = collections.Counter(blocks)
    if all(block.rows is None for block in users):
        move_to_rows(list(users), max(block.prepare_to_pool(n) for block, n in users.items()))
    elif len(users) > 1:  # a loop may be using them
        raise ValueError("A team of these is in one pool already. Pool a copy() of the learner.")
    return blocks[0].rows, np.array([block.row for block in blocks])


class Batch(NamedTuple):
    """A pool that reaches learners where they are, for one call of a kernel.

    Their blocks cannot grow in that call. A learner that needs to grow refuses its turn.

    Attributes:
        pool: What kernels take.
        memories: What must stay alive meanwhile.
    """

    pool: Pool
    memories: tuple[Any, ...]


def can_batch(learners: Sequence[Any]) -> bool:
    """Tell whether learners are many and of one built-in class. A subclass may have overrides."""
    if len(learners) < _FEWEST_IN_A_BATCH or type(learners[0]) not in _POOLS:
        return False
    return operator.countOf(map(type, learners), type(learners[0])) == len(learners)


def batch_of(learners: Sequence[Any]) -> Batch:
    """Return learners that `can_batch` accepts as a batch."""
    memories = tuple([learner._block.memory for learner in learners])
    kind = _POOLS[type(learners[0])]
    if not isinstance(learners[0], TeamLearner):
        return Batch(kind(addresses_of(memories)), memories)
    shared = tuple([learner._shared.memory for learner in learners])
    arrays = addresses_of(memories), addresses_of(shared), np.arange(len(shared))
    return Batch(kind(*arrays), (memories, shared))


@kernel
def prefetch_ahead(learners: Any, row: int, deciding: bool) -> None:
    """Ask for the learners whose turns come soon: a header first, as it leads to the arrays."""
    last = len(learners.rows) - 1
    prefetch_header(memory_at(learners.rows, min(row + 4, last)))
    _prefetch(learners, min(row + 2, last), deciding)
