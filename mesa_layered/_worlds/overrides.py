"""Override detection: whether a user has replaced a method that a compiled loop does not call."""

import operator
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

from mesa_layered.activation import SimultaneousActivation
from mesa_layered.evolution import Hooks


class OverrideDetector:
    """Detects overrides of the methods, given by class, that a compiled loop does not call.

    The methods of the schedule and of the hooks are always included.
    """

    def __init__(self, methods: Mapping[type, tuple[str, ...]]) -> None:
        self._by_class = {
            **methods,
            SimultaneousActivation: ("decide", "advance"),
            Hooks: ("step",),
        }
        self._classes = SimpleNamespace(**{kind.__name__: kind for kind in self._by_class})
        self._names = [f"{k.__name__}.{n}" for k, names in self._by_class.items() for n in names]
        self._look_up = operator.attrgetter(*self._names)
        self._originals = self.methods()

    def methods(self) -> tuple[Any, ...]:
        """Return the current methods, including any patches."""
        return self._look_up(self._classes)

    def overridden(self, model: Any, agents: Iterable[tuple[type, Any]]) -> str | None:
        """Describe the first patch or subclass found, or return None.

        ``agents`` holds pairs of a built-in class and an object that should be of that class.
        """
        for name, method, original in zip(
            self._names, self.methods(), self._originals, strict=True
        ):
            if method is not original:
                return f"{name} has been patched"
        for kind, part in (*agents, (SimultaneousActivation, model.schedule), (Hooks, model.hooks)):
            if type(part) is not kind:
                return f"{type(part).__name__} is a subclass written in Python"
            for name in self._by_class[kind]:
                if name in vars(part):
                    return f"{name} has been patched on one {kind.__name__}"
        return None


def describe_engine(why_python: str | None) -> str:
    """Return the text of ``model.engine``: which loop runs, and why."""
    return (
        f"python: {why_python}" if why_python else "compiled: every part of the cycle is built in"
    )
