"""What the table learner and the network learner share: each gives every action a value."""

import dataclasses
import math
from typing import Any, ClassVar

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.records import fill, plain
from mesa_layered.learners._action_values import ValueDecision
from mesa_layered.learners._record_learner import RowLearner
from mesa_layered.learners._validation import fitting_features

MAX_ACTIONS = 1000

_LIFE = ["stream", "tally"]


class ValueLearner(RowLearner):
    """A learner whose record starts with `choice_fields`."""

    __slots__ = ()

    _kind: ClassVar[str]
    _knowledge: ClassVar[list[str]]
    """The fields that are saved in any case."""
    _moment: ClassVar[list[str]]
    """Those that only a resumed life needs."""

    def explain(self) -> ValueDecision:
        """Give an account of the last decision."""
        last = self._rows["last"][self._row]
        if not last["made"]:
            raise ValueError("There is no decision to explain yet. Call act() first.")
        action, earned = int(last["action"]), float(last["reward"])
        seen = last["situation"].reshape(self._views, -1)[action * self._per_action]
        return ValueDecision(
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
        twin = self._alias()
        twin._preset = preset
        if self._features and twin._design() != self._design():
            raise ValueError(
                f"A learner keeps its shape once it knows its features: {self._design()}."
            )
        self._preset = preset
        self._fill_settings()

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

    def _parts(self, amounts: list[float]) -> dict[str, float]:
        """Name what the chosen action's value is the sum of."""
        raise NotImplementedError

    def _read(self, data: dict[str, Any], whole: bool) -> None:
        for name in self._knowledge + self._moment * whole:
            fill(self._own[name], data[name])

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(self._split())

    def _prepare(self) -> None:
        self._fill_settings()
        self.forget()

    def _fill_settings(self) -> None:
        settings = self._own["settings"]
        for name, value in (vars(self._preset) | self._design()).items():
            if name in (settings.dtype.names or ()):
                settings[name] = bool(value) if settings.dtype[name].kind == "b" else value
