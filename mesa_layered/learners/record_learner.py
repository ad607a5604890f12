"""What the table learner and the network learner share: one record behind a checked interface."""

import copy
import dataclasses
import math
import struct
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from mesa_layered import checks
from mesa_layered.kernels import Records
from mesa_layered.learners.cases import as_values, check_situation
from mesa_layered.learners.choice import REFUSED, Choice
from mesa_layered.learners.features import feature_names
from mesa_layered.learners.kin import fitting_features, require_alike
from mesa_layered.learners.protocol import refuse_reward
from mesa_layered.learners.row_learner import RowLearner
from mesa_layered.records import fill, plain
from mesa_layered.streams import draw_seed, split

MAX_ACTIONS = 1000

_LIFE = ["stream", "tally"]


class RecordLearner(RowLearner):
    """A `Learner` whose state is a row of a record array, with the fields of `choice_fields`.

    A subclass gives the record's type, its compiled rules, and what birth and mutation do.
    """

    __slots__ = ("_per_action", "_preset", "_situation")

    _kind: ClassVar[str]
    _knowledge: ClassVar[list[str]]
    """The fields that are saved in any case."""
    _moment: ClassVar[list[str]]
    """Those that only a resumed life needs."""
    _act: ClassVar[Any]
    _reward: ClassVar[Any]

    def __init__(
        self,
        n_actions: int,
        rng: np.random.Generator | int,
        features: Sequence[str] | int | None,
        per_action: bool,
        preset: Any,
    ) -> None:
        self._n_actions = checks.whole_number("n_actions", n_actions, 1, MAX_ACTIONS)
        self._per_action, self._preset = checks.flag("per_action", per_action), preset
        names = () if features is None else feature_names(features)
        self._allocate(names, draw_seed(checks.generator(rng)))

    def act(self, situation: Iterable[Any]) -> int:
        """Choose an action, given finite numbers: a row for each action if ``per_action``."""
        values: Any = situation
        if self._per_action:
            values = self._end_to_end(situation)
        elif not isinstance(situation, (list, tuple)):
            values = as_values(situation, self._features)
        try:
            struct.pack_into(f"{len(self._situation) or 1}d", self._situation, 0, *values)
        except (struct.error, TypeError, OverflowError):
            action = REFUSED
        else:
            action = self._act(*self.storage, self._situation)
        if action == REFUSED:
            # Either this names the fault, or it is the first situation, which sets the length.
            known = self._features * self._views
            checked = check_situation(values, known or None)
            self._fix_features(feature_names(len(checked) // self._views))
            return RecordLearner.act(self, np.reshape(checked, self._shape))
        return action

    def reward(self, amount: float, *, last: bool = False) -> None:
        """Say what the last action was worth, and with ``last`` that it ended an episode."""
        try:
            amount = math.ldexp(amount, 0)  # unlike float(), this refuses text
        except (TypeError, OverflowError):
            refuse_reward(amount)
        if not self._features or not self._reward(*self.storage, amount, bool(last)):
            refuse_reward(amount)

    def explain(self) -> Choice:
        """Give an account of the last decision."""
        last = self._rows["last"][self._row]
        if not last["made"]:
            raise ValueError("There is no decision to explain yet. Call act() first.")
        action, earned = int(last["action"]), float(last["reward"])
        seen = last["situation"].reshape(self._views, -1)[action * self._per_action]
        return Choice(
            features=self._features,
            situation=tuple(seen.tolist()),
            action=action,
            values=tuple(last["values"].tolist()),
            explored=bool(last["explored"]),
            parts=self._parts(last["parts"].tolist()),
            reward=None if math.isnan(earned) else earned,
        )

    @property
    def preset(self) -> Any:
        """Its settings. Those that give it its shape are fixed once it knows its features."""
        return self._preset

    @preset.setter
    def preset(self, preset: Any) -> None:
        checks.subclass("The class of preset", type(preset), type(self._preset))
        twin = copy.copy(self)
        twin._preset = preset
        if self._features and twin._design() != self._design():
            raise ValueError(
                f"A learner keeps its shape once it knows its features: {self._design()}."
            )
        self._preset = preset
        self._fill_settings()

    def offspring(self, *mates: Self, learned: bool = True) -> Self:
        """Return a learner for a newborn, which inherits from this one and from any mates."""
        child = self._stranger()
        child._allocate(self._features, int(split(self._rows["stream"], self._row)))
        child.inherit(self, *mates, learned=learned)
        child.frozen = self.frozen
        return child

    def inherit(self, *parents: Self, learned: bool = True) -> None:
        """Start again as the child of ``parents``. Unless ``learned``, it gets no knowledge."""
        checks.flag("learned", learned)
        self._require_kin(parents)
        for parent in parents:
            self._fix_features(parent._features)
        if self._features:
            self._be_born([parent for parent in parents if parent._features], learned)
            self._rows["tally"]["births"][self._row] += 1

    def forget(self) -> None:
        """Drop all that it knows."""
        if self._features:
            self._be_born([], False)

    def copy(self) -> Self:
        """Return a learner in the same state, random stream included, with its own memory."""
        twin = self._stranger()
        twin._rows, twin._row = self._own.copy(), 0
        twin._situation, twin._pooled = self._situation.copy(), False
        return twin

    def restore(self, earlier: Self) -> None:
        """Go back to the state of a `copy` made earlier."""
        self._require_kin([earlier])
        self._preset = earlier._preset
        if earlier._features != self._features and not self._pooled:
            self._allocate(earlier._features, 0)
        self._own[:] = earlier._own

    def to_data(self) -> dict[str, Any]:
        """Describe all that it knows in what JSON can hold."""
        return {
            "learner": self._kind,
            "n_actions": self._n_actions,
            "features": list(self._features),
            "design": self._design(),
            "rules": {name: np.asarray(x).item() for name, x in vars(self._preset).items()},
            **plain(self._own[[*self._knowledge, *self._moment, *_LIFE]]),
        }

    def load_data(self, data: dict[str, Any], *, whole: bool = False) -> None:
        """Take on what `to_data` described. With ``whole``, its random stream and tally too."""
        features = fitting_features(data, self._kind, self._n_actions, self._features)
        if data["design"] != self._design():
            raise ValueError(f"it was made with {data['design']}, not {self._design()}.")
        twin = self.copy()
        twin._fix_features(features)
        twin.preset = dataclasses.replace(self._preset, **data["rules"])
        twin.forget()
        if data["features"]:
            twin._read(data, whole)
        for name in _LIFE * whole:
            fill(twin._own[name], data[name])
        self.restore(twin)

    def _stranger(self) -> Self:
        """Return a shallow copy that is in no team."""
        return copy.copy(self)

    def _record_type(self) -> np.dtype[np.void]:
        raise NotImplementedError

    def _design(self) -> dict[str, Any]:
        """Return what, besides its actions and features, another must share to be its like."""
        return {"per_action": self._per_action}

    def _be_born(self, parents: Sequence[Self], learned: bool) -> None:
        raise NotImplementedError

    def _parts(self, amounts: list[float]) -> dict[str, float]:
        """Name what the chosen action's value is the sum of."""
        raise NotImplementedError

    def _read(self, data: dict[str, Any], whole: bool) -> None:
        for name in self._knowledge + self._moment * whole:
            fill(self._own[name], data[name])

    @property
    def _own(self) -> Records:
        return self._rows[self._row : self._row + 1]

    @property
    def _views(self) -> int:
        return self._n_actions if self._per_action else 1

    @property
    def _shape(self) -> tuple[int, ...]:
        return (self._n_actions, -1) if self._per_action else (-1,)

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(int(split(self._rows["stream"], self._row)))

    def _allocate(self, features: tuple[str, ...], seed: int) -> None:
        self._features, self._pooled = features, False
        self._rows, self._row = np.zeros(1, self._record_type()), 0
        self._rows["stream"]["state"] = seed
        self._situation: Any = np.zeros(len(features) * self._views)
        self._fill_settings()
        self.forget()

    def _fill_settings(self) -> None:
        settings = self._own["settings"]
        for name, value in (vars(self._preset) | self._design()).items():
            if name in (settings.dtype.names or ()):
                settings[name] = bool(value) if settings.dtype[name].kind == "b" else value

    def _fix_features(self, features: tuple[str, ...]) -> None:
        if features and not self._features:
            before = self._own
            self._allocate(features, before["stream"]["state"].item())
            for name in ("tally", "frozen"):
                self._rows[name] = before[name]

    def _end_to_end(self, situation: Any) -> list[Any]:
        rows = [
            as_values(x if np.ndim(x) else [x], self._features) for x in as_values(situation, None)
        ]
        if len(rows) != self._n_actions or len(set(map(len, rows))) > 1:
            raise ValueError(
                f"With per_action, a situation is {self._n_actions} rows of one length, got "
                f"the lengths {list(map(len, rows))}."
            )
        return [value for row in rows for value in row]

    def _require_kin(self, parents: Sequence[Self]) -> None:
        for parent in parents:
            if not isinstance(parent, type(self)):
                raise TypeError(f"A parent must be a {type(self).__name__}, got {parent!r}.")
            if parent._design() != self._design():
                raise ValueError(f"A parent must have {self._design()}, not {parent._design()}.")
        require_alike([(kin._n_actions, kin._features) for kin in (self, *parents)])
