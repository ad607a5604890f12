"""What all built-in learners share: each is a view of one row of a record array."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from mesa_layered import checks
from mesa_layered.kernels import Records
from mesa_layered.learners.protocol import Tally


class RowLearner:
    """The members that need only the fields ``frozen`` and ``tally``."""

    # Slots make it impossible to patch a method on one learner, which compiled loops would miss.
    __slots__ = ("__weakref__", "_features", "_n_actions", "_pooled", "_row", "_rows")

    _features: tuple[str, ...]
    _n_actions: int
    _pooled: bool
    _row: int
    _rows: Records

    @property
    def frozen(self) -> bool:
        """While true, it does its best, learns nothing and is left alone by GAs."""
        return bool(self._rows["frozen"].item(self._row))

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        self._rows["frozen"][self._row] = checks.flag("frozen", frozen)

    @property
    def n_actions(self) -> int:
        """The number of actions."""
        return self._n_actions

    @property
    def features(self) -> tuple[str, ...]:
        """The names of a situation's values, or of one action's; empty until they are known."""
        return self._features

    @property
    def tally(self) -> Tally:
        """Running counts of decisions, rewards and so on."""
        return Tally._make(self._rows["tally"].item(self._row))

    @property
    def storage(self) -> tuple[Any, ...]:
        """What its compiled rules take first: the record array and the row."""
        return self._rows, self._row

    @property
    def _layout(self) -> tuple[Any, ...]:
        return tuple(part.dtype for part in self.storage if isinstance(part, np.ndarray))

    @classmethod
    def merge_rows(cls, learners: Sequence[Self]) -> Records:
        """Move learners into the rows of one record array, and return it. See `pool`."""
        if not all(learner._features for learner in learners):
            raise ValueError("To pool learners, make each with features=...")
        if len({learner._layout for learner in learners}) > 1:
            raise ValueError(
                "Pooled learners must have the same number of features and cap, or other sizes."
            )
        if len(set(learners)) < len(learners) or any(learner._pooled for learner in learners):
            raise ValueError("A learner can be in one pool, once. Pool a copy() of it instead.")
        rows = np.zeros(len(learners), learners[0]._rows.dtype)
        for row, learner in enumerate(learners):
            rows[row] = learner._rows[learner._row]
            learner._rows, learner._row, learner._pooled = rows, row, True
        return rows
