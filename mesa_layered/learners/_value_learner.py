"""What the table learner and the network learner share: each gives every action a value."""

import dataclasses
import math
from typing import Any, ClassVar

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.blocks import SavedKeys
from mesa_layered.learners._action_values import ValueDecision
from mesa_layered.learners._masks import forbidden_in
from mesa_layered.learners._record_learner import RecordLearner
from mesa_layered.learners._validation import features_to_data, fitting_features, saved_features

MAX_ACTIONS = 1000

_STREAM_AND_TALLY = {"stream": "stream", "tally": "tally"}


class ValueLearner(RecordLearner):
    """A learner whose block has the members `VALUE_MEMBERS`."""

    __slots__ = ()

    _knowledge: ClassVar[SavedKeys]
    """What any `load_data` takes on."""
    _progress: ClassVar[SavedKeys]
    """What only a resumed life takes on."""

    def explain(self) -> ValueDecision:
        """Give an account of the last decision."""
        block = self._block
        if not block["has_decided"]:
            raise ValueError("There is no decision to explain yet. Call act() first.")
        action, earned = int(block["action"]), float(block["last_reward"])
        rows = block["situation"].reshape(self._situation_rows, -1)
        return ValueDecision(
            features=self.features,
            situation=tuple(rows[action if self._has_rows else 0].tolist()),
            action=action,
            values=tuple(block["values"].tolist()),
            explored=bool(block["explored"]),
            parts=self._named_parts(block["parts"].tolist()),
            reward=None if math.isnan(earned) else earned,
            forbidden=forbidden_in(block),
        )

    @property
    def preset(self) -> Any:
        """The settings. Those that give the learner its shape are fixed once it has features."""
        return self._preset

    @preset.setter
    def preset(self, preset: Any) -> None:
        checks.subclass("The class of preset", type(preset), type(self._preset))
        twin = self._alias()
        twin._preset = preset
        if self._features is not None and twin._structure() != self._structure():
            raise ValueError(
                f"A learner keeps its shape once it knows its features: {self._structure()}."
            )
        before, self._preset = self._preset, preset
        try:
            self._write_settings()
        except ValueError:  # a pool has no room for what the settings need
            self._preset = before
            raise

    def to_data(self) -> dict[str, Any]:
        """Describe all that the learner knows in what JSON can hold."""
        return {
            "learner": self._kind,
            "n_actions": self._n_actions,
            "features": features_to_data(self._features),
            "design": self._structure(),
            "rules": {name: np.asarray(x).item() for name, x in vars(self._preset).items()},
            **self._block.to_data({**self._knowledge, **self._progress, **_STREAM_AND_TALLY}),
        }

    def load_data(self, data: dict[str, Any], *, whole: bool = False) -> None:
        """Take on what `to_data` described. With ``whole``, its random stream and tally too."""
        features = fitting_features(data, self._kind, self._n_actions, self._features)
        if data["design"] != self._structure():
            raise ValueError(f"it was made with {data['design']}, not {self._structure()}.")
        twin = self.copy()
        twin._fix_features(features)
        twin.preset = dataclasses.replace(self._preset, **data["rules"])
        twin.forget()
        if saved_features(data) is not None:
            twin._read(data, whole)
        if whole:
            twin._block.load_data(_STREAM_AND_TALLY, data)
        self.restore(twin)

    def _named_parts(self, amounts: list[float]) -> dict[str, float]:
        """Name the terms whose sum is the chosen action's value."""
        raise NotImplementedError

    def _settings(self) -> dict[str, Any]:
        """Return the values for the block's ``settings``, by field."""
        raise NotImplementedError

    def _value_shapes(self, n_parts: int) -> dict[str, int]:
        of_actions = dict.fromkeys(("values", "allowed"), self._n_actions)
        return {"situation": self._situation_length, "parts": n_parts, **of_actions}

    def _read(self, data: dict[str, Any], whole: bool) -> None:
        self._block.load_data(self._knowledge, data)
        if whole:
            self._block.load_data(self._progress, data)

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(self._split_stream())

    def _initialize(self) -> None:
        self._write_settings()
        self.forget()

    def _write_settings(self) -> None:
        settings, values = self._block["settings"], self._settings()
        settings[...] = tuple(values[name] for name in settings.dtype.names or ())
