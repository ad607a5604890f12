"""What all built-in learners share: each is a checked view of one row of a record array."""

import math
import struct
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.calls import calls_for
from mesa_layered._core.kernels import Records
from mesa_layered._core.streams import draw_seed, split
from mesa_layered._core.supervision import Supervised, current_supervisor, prepare_all
from mesa_layered.learners._action_values import REFUSED
from mesa_layered.learners._validation import (
    as_values,
    check_situation,
    feature_names,
    require_alike,
)
from mesa_layered.learners.base import Tally, refuse_reward
from mesa_layered.learners.tile_coding.team import Team

WHEREABOUTS = struct.Struct("qq")
"""The number of a learner's shape and its address, in bytes so that many are quick to gather."""

_PLAIN = (list, tuple)


class RowLearner(Supervised):
    """A `Learner` whose record has the fields ``stream``, ``tally`` and ``frozen``.

    A subclass gives the record's type, a module with the kernels ``act`` and ``reward``, and what
    birth does.
    """

    # Slots make it impossible to patch a method on one learner, which compiled loops would miss.
    __slots__ = (
        "__weakref__",
        "_calls",
        "_features",
        "_n_actions",
        "_per_action",
        "_pooled",
        "_preset",
        "_row",
        "_rows",
        "_situation",
        "_team",
        "_whereabouts",
    )

    _rows: Records
    _situation: Any  # a buffer
    _rules: ClassVar[str]
    _moves: ClassVar[int] = 0  # of any learner, after which addresses must be read again

    def __init__(
        self,
        n_actions: int,
        rng: np.random.Generator | int,
        features: Sequence[str] | int | None,
        per_action: bool,
        preset: Any,
    ) -> None:
        self._n_actions, self._preset = n_actions, preset
        self._per_action = checks.flag("per_action", per_action)
        self._team: Any = None  # a `Team`, if it has tables
        names = () if features is None else feature_names(features)
        self._allocate(names, draw_seed(checks.generator(rng)))
        self._report_birth()
        if current_supervisor().keeps_frozen:
            self.frozen = True

    def act(self, situation: Iterable[Any]) -> int:
        """Choose an action for a situation: any sequence of finite numbers.

        With ``per_action`` it is a row of them for each action.

        Raises:
            ValueError: The situation has the wrong length, or holds NaN or infinity.
            TypeError: It is not a sequence of numbers.
        """
        if self._prepared_in != current_supervisor().token:
            current_supervisor().prepare(self)
        if self._per_action:
            situation = self._end_to_end(situation)
        elif type(situation) not in _PLAIN:
            situation = as_values(situation, self._features)
        calls, buffer = self._calls, self._situation
        try:
            calls.pack(buffer, 0, *situation)
        except (struct.error, TypeError, OverflowError):
            return self._act_slowly(situation)
        if team := self._team:
            action = calls.act(self._rows, self._row, team.tables, team.place, buffer)
        else:
            action = calls.act(self._rows, self._row, buffer)
        return self._act_slowly(situation) if action == REFUSED else action

    def reward(self, amount: float, *, last: bool = False) -> None:
        """Say what the last action was worth, and with ``last`` that it ended an episode.

        More is better, in any unit.

        Raises:
            ValueError: No action awaits a reward, or the amount is NaN or infinite.
            TypeError: The amount is not a number.
        """
        if type(amount) is not float:
            try:
                amount = math.ldexp(amount, 0)  # unlike float(), this refuses text
            except (TypeError, OverflowError):
                refuse_reward(amount)
        if not self._features:
            taken = False
        elif self._team:
            taken = self._calls.reward(*self.storage, amount, bool(last))
        else:
            taken = self._calls.reward(self._rows, self._row, amount, bool(last))
        if not taken:
            refuse_reward(amount)

    @property
    def frozen(self) -> bool:
        """While true, it does its best, learns nothing and is left alone by GAs.

        In an ablation without learning, and in the test of a trained policy, it is always true.
        """
        return bool(self._rows["frozen"].item(self._row))

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        frozen = checks.flag("frozen", frozen) or current_supervisor().keeps_frozen
        self._rows["frozen"][self._row] = frozen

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
        return tuple.__new__(Tally, self._rows["tally"].item(self._row))

    @property
    def storage(self) -> tuple[Any, ...]:
        """What its compiled rules take first: the record array, the row, and any tables."""
        if team := self._team:
            return self._rows, self._row, team.tables, team.place
        return self._rows, self._row

    def offspring(self, *mates: Self, learned: bool = True) -> Self:
        """Return a learner for a newborn, which inherits from this one and from any mates."""
        self._require_kin(mates)
        child = self._newborn()
        child.inherit(self, *mates, learned=learned)
        child.frozen, child._prepared_in = self.frozen, 0
        return child

    def inherit(self, *parents: Self, learned: bool = True) -> None:
        """Forget everything and start again as the child of ``parents``.

        Args:
            *parents: Learners with the same actions and features. It may be among them.
            learned: Whether they pass on what they know now, or only what they were born with.
        """
        checks.flag("learned", learned)
        self._require_kin(parents)
        for parent in parents:
            self._fix_features(parent._features)
        if self._features:
            self._be_born([parent for parent in parents if parent._features], learned)
            self._rows["tally"]["births"][self._row] += 1

    def forget(self) -> None:
        """Drop all that it knows, and all that it was born with."""
        if self._features:
            self._be_born([], False)

    def copy(self) -> Self:
        """Return a learner in the same state, random stream included, with its own memory."""
        twin = self._alias()
        twin._move_to(self._own.copy(), 0)
        twin._team = self._team and Team(self._team.own.copy())
        twin._situation, twin._pooled = self._situation.copy(), False
        return twin

    def restore(self, earlier: Self) -> None:
        """Go back to the state of a `copy` made earlier."""
        self._require_kin([earlier])
        if earlier._features != self._features and not self._pooled:
            self._allocate(earlier._features, 0)
        if earlier._rows.dtype == self._rows.dtype:
            self._preset, self._own[:] = earlier._preset, earlier._own
        else:  # the copy had seen no situation, and a pool keeps the shape
            self.forget()
            self._keep_life_of(earlier._own)
        self.frozen = earlier.frozen

    @classmethod
    def _merge_rows(cls, learners: Sequence[Self]) -> Records:
        """Move learners into the rows of one record array, and return it. See `pool`."""
        if not all(learner._features for learner in learners):
            raise ValueError("To pool learners, make each with features=...")
        if len({learner._calls for learner in learners}) > 1:
            raise ValueError(
                "Pooled learners must have the same number of features and cap, or other sizes."
            )
        if len(set(learners)) < len(learners) or any(learner._pooled for learner in learners):
            raise ValueError("A learner can be in one pool, once. Pool a copy() of it instead.")
        prepare_all(list(learners))
        rows = np.zeros(len(learners), learners[0]._rows.dtype)
        for row, learner in enumerate(learners):
            rows[row] = learner._rows[learner._row]
            learner._move_to(rows, row)
            learner._pooled = True
        return rows

    def __copy__(self) -> Self:
        return self.copy()

    def __setstate__(self, state: Any) -> None:
        for name, value in ((state[0] or {}) | state[1]).items():
            object.__setattr__(self, name, value)
        self._made_in = current_supervisor().note_new_learner()
        # joblib hands large arrays to its workers read-only, and compiled code would not notice.
        if not self._rows.flags.writeable:
            self._rows, self._row, self._pooled = np.array(self._own), 0, False
        if (team := self._team) and not team.tables.flags.writeable:
            team.tables, team.place, team.pooled = np.array(team.own), 0, False
        self._situation = np.require(self._situation, requirements="W")
        self._move_to(self._rows, self._row)

    def _move_to(self, rows: Records, row: int) -> None:
        """Take a record as its own. Compiled code trusts the address, so this is the only way."""
        self._rows, self._row = rows, row
        shape = self._calls.number if "_rules" in vars(type(self)) else 0  # not for a subclass
        self._whereabouts = WHEREABOUTS.pack(shape, rows.ctypes.data + row * rows.itemsize)
        RowLearner._moves += 1

    def _record_type(self) -> np.dtype[np.void]:
        raise NotImplementedError

    def _prepare(self) -> None:
        """Make a record of zeros that of a blank learner."""
        raise NotImplementedError

    def _be_born(self, parents: Sequence[Self], learned: bool) -> None:
        raise NotImplementedError

    def _design(self) -> dict[str, Any]:
        """Return what, besides its actions and features, a parent must share with it."""
        return {"per_action": self._per_action}

    def _alias(self) -> Self:
        """Return another object on the same memory."""
        twin = object.__new__(type(self))
        twin.__setstate__(self.__getstate__())
        return twin

    def _newborn(self) -> Self:
        child = self._alias()
        child._team = None
        child._allocate(self._features, self._split())
        return child

    def _split(self) -> int:
        return int(split(self._rows["stream"], self._row))

    @property
    def _own(self) -> Records:
        return self._rows[self._row : self._row + 1]

    @property
    def _views(self) -> int:
        return self._n_actions if self._per_action else 1

    @property
    def _situation_shape(self) -> tuple[int, ...]:
        return (self._n_actions,) * self._per_action + (len(self._features),)

    def _allocate(self, features: tuple[str, ...], seed: int) -> None:
        self._features, self._pooled = features, False
        self._rows, self._row = np.zeros(1, self._record_type()), 0
        self._rows["stream"]["state"] = seed
        self._situation = np.zeros(len(features) * self._views)
        layout = tuple(part.dtype for part in self.storage[::2])
        self._calls = calls_for(self._rules, len(self._situation), layout)
        self._move_to(self._rows, 0)
        self._prepare()

    def _fix_features(self, features: tuple[str, ...]) -> None:
        if features and not self._features:
            before = self._own
            self._allocate(features, before["stream"]["state"].item())
            self._keep_life_of(before, ("tally", "frozen"))

    def _keep_life_of(
        self, record: Records, names: Sequence[str] = ("stream", "tally", "frozen")
    ) -> None:
        for name in names:
            self._own[name] = record[name]

    def _act_slowly(self, values: Any) -> int:
        """Either name a situation's fault, or take it as the first, which sets the length."""
        checked = check_situation(values, self._features * self._views or None)
        self._fix_features(feature_names(len(checked) // self._views))
        return RowLearner.act(self, np.reshape(checked, self._situation_shape))

    def _end_to_end(self, situation: Any) -> list[Any]:
        rows = [
            as_values(x if np.ndim(x) else [x], self._features)
            for x in as_values(situation, self._features)
        ]
        if len(rows) != self._n_actions or len(set(map(len, rows))) > 1:
            raise ValueError(
                f"With per_action, a situation is {self._n_actions} rows of one length, got "
                f"the lengths {list(map(len, rows))}."
            )
        return [value for row in rows for value in row]

    def _require_kin(self, parents: Sequence[Self]) -> None:
        for parent in parents:
            if getattr(parent, "_rules", None) != self._rules:
                raise TypeError(
                    f"A parent must be a {type(self).__name__}, such as agent.learner, "
                    f"got {parent!r}."
                )
            if parent._design() != self._design():
                raise ValueError(f"A parent must have {self._design()}, not {parent._design()}.")
        if any(
            (kin._n_actions, kin._features) != (self._n_actions, self._features) for kin in parents
        ):
            require_alike([(kin._n_actions, kin._features) for kin in (self, *parents)])
