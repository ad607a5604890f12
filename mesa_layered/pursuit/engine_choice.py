"""Finding out whether anything of the user's takes part in a cycle."""

from __future__ import annotations

import operator
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from mesa_layered.activation import SimultaneousActivation
from mesa_layered.evolution import Hooks, InnerGA, OuterGA
from mesa_layered.learners import CaseLearner
from mesa_layered.pursuit.agents import PredatorAgent, PreyAgent

if TYPE_CHECKING:
    from mesa_layered.pursuit.model import PursuitModel

_STOOD_IN_FOR: dict[type, tuple[str, ...]] = {
    PredatorAgent: ("sense", "decide", "reward", "advance"),
    PreyAgent: ("decide", "advance"),
    CaseLearner: ("act", "reward"),
    SimultaneousActivation: ("decide", "advance"),
    Hooks: ("step",),
    InnerGA: ("run",),
}
_CLASSES = SimpleNamespace(**{kind.__name__: kind for kind in _STOOD_IN_FOR})
_NAMES = [f"{kind.__name__}.{name}" for kind, names in _STOOD_IN_FOR.items() for name in names]
_methods = operator.attrgetter(*_NAMES)
_UNPATCHED = _methods(_CLASSES)

_model_parts = operator.attrgetter("alterations", "schedule", "hooks", "hooks.timetable")


class EngineChoice:
    """What the compiled loop could not run when a model was looked at, and whether that holds.

    Attributes:
        obstacle: Why the cycle needs Python, or None.
        inner_ga: The hook that the compiled loop runs itself. Others run between its stretches.
    """

    def __init__(self, model: PursuitModel, pooled: list[Any]) -> None:
        self._model = model
        self._seen = self._glance()
        self.inner_ga: InnerGA | None = None
        self.obstacle = self._check_classes() or self._check_parts(pooled) or self._check_hooks()

    def is_current(self) -> bool:
        """Tell whether the model is as it was. This is quick enough to ask in every cycle."""
        return self._glance() == self._seen

    def _glance(self) -> tuple[Any, ...]:
        model = self._model
        # Patching a method of one object gives that object one more attribute.
        attributes = len(model.schedule.__dict__) + len(model.hooks.__dict__)
        return _methods(_CLASSES), _model_parts(model), attributes

    def _check_classes(self) -> str | None:
        for name, method, original in zip(_NAMES, _methods(_CLASSES), _UNPATCHED, strict=True):
            if method is not original:
                return f"{name} has been patched"
        return None

    def _check_parts(self, pooled: list[Any]) -> str | None:
        model = self._model
        for kind, part in (
            *((PredatorAgent, agent) for agent in model.predators),
            (PreyAgent, model.prey),
            (SimultaneousActivation, model.schedule),
            (Hooks, model.hooks),
        ):
            if type(part) is not kind:
                return f"{type(part).__name__} is a subclass written in Python"
            for name in _STOOD_IN_FOR[kind]:
                if name in vars(part):
                    return f"{name} has been patched on one {kind.__name__}"
        if [agent.learner for agent in model.predators] != pooled:
            return "a predator has a learner of its own"
        return None

    def _check_hooks(self) -> str | None:
        model = self._model
        if model.hooks.steps != model.cycles:
            return "the hooks have not counted every cycle"
        for position, (hook, every) in enumerate(model.hooks.timetable):
            if isinstance(hook, InnerGA):
                if position > 0 or model.predators[0].learner is None or not _is_built_in(hook):
                    return "an InnerGA is not the built-in one"
                self.inner_ga = hook
            elif every == 1 and not isinstance(hook, OuterGA):
                return f"the hook {getattr(hook, '__name__', hook)} runs in every cycle"
        return None


def _is_built_in(ga: InnerGA) -> bool:
    return (
        type(ga) is InnerGA
        and ga.compiles
        and (ga.agents, ga.learner) == (PredatorAgent, "learner")
    )
