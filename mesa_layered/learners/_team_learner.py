"""What the table learner and the rule learner share: teammates can have one body of knowledge."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.blocks import Block
from mesa_layered._core.streams import draw_seed
from mesa_layered.learners._validation import Features, numbered
from mesa_layered.learners._value_learner import ValueLearner


class SharedBlock(Block):
    """A block with what one learner knows, or a whole team. It has the field ``has_mates``."""

    __slots__ = ()

    @property
    def has_mates(self) -> bool:
        """Whether a team shares the block."""
        return bool(self["has_mates"])

    @property
    def n_features(self) -> int | None:
        """The number of features, or None until a learner of the block knows them."""
        raise NotImplementedError

    def prepare_to_pool(self, n_learners: int) -> int:
        """Get ready to serve so many learners in a pool. Return the bytes that it can then fill."""
        raise NotImplementedError

    def copy(self) -> Self:
        """Return a block with the same content, which no team shares."""
        twin = super().copy()
        twin["has_mates"] = False
        return twin

    def assign(self, other: Block) -> None:
        """Take on the content of another block, for all who share this one."""
        has_mates = self.has_mates
        super().assign(other)
        self["has_mates"] = has_mates


class TeamLearner(ValueLearner):
    """A learner that keeps its knowledge in a `SharedBlock`, apart from its own last decision."""

    __slots__ = ("_shared",)

    _shared: Any

    def teammate(self, *, rng: np.random.Generator | int) -> Self:
        """Return a learner that shares this one's knowledge, and adds to it.

        A teammate's child joins the team. No member's birth or `forget` touches what they share.
        """
        seed, mate = draw_seed(checks.generator(rng)), self._alias()
        self._shared["has_mates"] = True
        mate._allocate(self._features, seed)
        mate.frozen = self.frozen
        return mate

    def copy(self) -> Self:
        """Return a learner in the same state, with its own memory. It is in no team."""
        self._take_teams_features()
        twin = super().copy()
        twin._shared = self._shared.copy()
        return twin

    def restore(self, earlier: Self) -> None:
        """Go back to the state of a `copy` made earlier. What a team shares goes back too."""
        self._require_compatible([earlier])
        shared, n_features = self._shared, earlier._shared.n_features
        self._require_teams_features(n_features, shared)
        if n_features is not None or not (shared.has_mates or shared.rows is not None):
            shared.assign(earlier._shared)
        else:  # the copy had seen no situation, and teammates or a pool rely on the shape
            shared.assign(self._new_shared(shared.n_features))
        super().restore(earlier)

    def to_data(self) -> dict[str, Any]:
        """Describe all that the learner knows in what JSON can hold."""
        self._take_teams_features()
        return super().to_data()

    def _take_teams_features(self) -> None:
        """Let a learner that has not acted know what its teammates have found out by acting."""
        if self._features is None and self._shared.n_features is not None:
            self._fix_features(numbered(self._shared.n_features))

    def _require_compatible(self, parents: Sequence[Self]) -> None:
        for parent in parents:
            if isinstance(parent, TeamLearner):
                parent._take_teams_features()
        super()._require_compatible(parents)

    def _new_shared(self, n_features: int | None) -> Any:
        """Return a `SharedBlock` with no knowledge."""
        raise NotImplementedError

    def _newborn(self) -> Self:
        if self._shared.has_mates:
            return self.teammate(rng=self._generator())
        child = self._alias()
        child._shared = self._new_shared(None)
        child._allocate(self._features, self._split_stream())
        return child

    def _allocate(self, features: Features, seed: int) -> None:
        """Make a new block, and the shared one too unless a teammate has made it."""
        shared = self._shared
        self._require_teams_features(None if features is None else len(features), shared)
        if features is not None and shared.has_mates and shared.n_features is None:
            shared.assign(self._new_shared(len(features)))
        super()._allocate(features, seed)

    @staticmethod
    def _require_teams_features(count: int | None, shared: SharedBlock) -> None:
        known = shared.n_features if shared.has_mates else None
        if None not in (known, count) and known != count:
            raise ValueError(f"Its teammates have {known} features, and it has {count}.")


def backup_of(learner: Any, copies: dict[SharedBlock, SharedBlock]) -> Any:
    """Return a copy of any learner, only to restore. ``copies`` lets a team's be copied once."""
    if type(learner).copy is not TeamLearner.copy:
        return learner.copy()
    twin = ValueLearner.copy(learner)
    if learner._shared not in copies:
        copies[learner._shared] = learner._shared.copy()
    twin._shared = copies[learner._shared]
    return twin
