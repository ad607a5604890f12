"""Finding out whether anything of the user's takes part in a cycle."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

from mesa_layered._worlds.overrides import OverrideDetector
from mesa_layered.evolution import InnerGA, OuterGA
from mesa_layered.learners import CaseLearner, NetworkLearner, RuleLearner, TableLearner
from mesa_layered.pursuit.agents import PredatorAgent, PreyAgent

if TYPE_CHECKING:
    from mesa_layered.pursuit.model import PursuitModel

_OVERRIDES = OverrideDetector(
    {
        PredatorAgent: ("sense", "decide", "reward", "advance"),
        PreyAgent: ("decide", "advance"),
        CaseLearner: ("act", "reward"),
        RuleLearner: ("choose", "reward"),
        TableLearner: ("act", "reward"),
        NetworkLearner: ("act", "reward"),
        InnerGA: ("run",),
    }
)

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
        self.obstacle = self._check_parts(pooled) or self._check_hooks()

    def is_current(self) -> bool:
        """Tell whether the model is as it was. This is quick enough to ask in every cycle."""
        return self._glance() == self._seen

    def _glance(self) -> tuple[Any, ...]:
        model = self._model
        # Patching a method of one object gives that object one more attribute.
        attributes = len(model.schedule.__dict__) + len(model.hooks.__dict__)
        return _OVERRIDES.methods(), _model_parts(model), attributes

    def _check_parts(self, pooled: list[Any]) -> str | None:
        model = self._model
        agents = [*((PredatorAgent, agent) for agent in model.predators), (PreyAgent, model.prey)]
        if override := _OVERRIDES.overridden(model, agents):
            return override
        if [agent.learner for agent in model.predators] != pooled:
            return "a predator has a learner of its own"
        return None

    def _check_hooks(self) -> str | None:
        model = self._model
        if model.hooks.steps != model.cycles:
            return "the hooks have not counted every cycle"
        for position, (hook, every) in enumerate(model.hooks.timetable):
            if isinstance(hook, InnerGA):
                has_cases = isinstance(model.predators[0].learner, CaseLearner)
                if position > 0 or not has_cases or not _is_built_in(hook):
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
