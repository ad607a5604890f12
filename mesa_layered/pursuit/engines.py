"""The two ways to run a cycle, and the choice between them."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

from mesa_layered import checks
from mesa_layered.activation import SimultaneousActivation
from mesa_layered.evolution import Hooks, InnerGA, OuterGA
from mesa_layered.kernels import interpreted
from mesa_layered.learners import CaseLearner
from mesa_layered.pursuit.agents import PredatorAgent, PreyAgent
from mesa_layered.pursuit.cycle import CaseTeam, ScriptedTeam, play
from mesa_layered.pursuit.world import Move, World

if TYPE_CHECKING:
    from mesa_layered.pursuit.model import PursuitModel

_NEVER = -1

# The methods that the compiled loop stands in for, as they were before anyone could patch them.
_STOOD_IN_FOR = {
    kind: {name: getattr(kind, name) for name in names}
    for kind, names in {
        PredatorAgent: ("sense", "decide", "reward", "advance"),
        PreyAgent: ("decide", "advance"),
        CaseLearner: ("act", "reward"),
        SimultaneousActivation: ("decide", "advance"),
        Hooks: ("step",),
        InnerGA: ("run",),
    }.items()
}
_METHODS = [
    (kind, name, method) for kind, methods in _STOOD_IN_FOR.items() for name, method in methods.items()
]
_learner = operator.attrgetter("learner")


class Engine:
    """Runs a model's cycles: compiled if everything is built in, and otherwise in Python.

    It looks again before every stretch of cycles, so that no later change is ignored.
    """

    def __init__(self, model: PursuitModel, script: ScriptedTeam | None) -> None:
        self._model = model
        self._script = script
        self._learners = list(map(_learner, model.predators))
        self._bases = None
        if script is None and type(model.predators[0]) is PredatorAgent:
            self._bases = CaseLearner.pool(self._learners)
        self._hooks: tuple[Any, ...] | None = None

    def why_python(self) -> str | None:
        """Name what the compiled loop cannot run, if there is anything."""
        model = self._model
        for kind, name, method in _METHODS:
            if getattr(kind, name) is not method:
                return f"{kind.__name__}.{name} has been patched"
        parts = (
            (PredatorAgent, model.predators),
            (PreyAgent, [model.prey]),
            (SimultaneousActivation, [model.schedule]),
            (Hooks, [model.hooks]),
        )
        for kind, instances in parts:
            names = _STOOD_IN_FOR[kind].keys()
            for instance in instances:
                if type(instance) is not kind:
                    return f"{type(instance).__name__} is written in Python"
                if not names.isdisjoint(vars(instance)):
                    return f"a method of one {kind.__name__} has been patched"
        if list(map(_learner, model.predators)) != self._learners:
            return "a predator has been given another learner"
        return self._why_hooks_need_python()

    def train(self, cycles: int) -> int:
        """Play up to ``cycles`` cycles with the hooks, and return how many that was."""
        model = self._model
        if self.why_python():
            interpreted(play)(model.world, _MesaPlayers(model, self._script), cycles, _NEVER)
            return cycles
        cycles = min(cycles, model.hooks.quiet_steps(self._inner))
        play(model.world, self._team, cycles, _NEVER)
        model.show()
        model.hooks.catch_up(cycles, self._inner)
        return cycles

    def test(self, runs: int, most_cycles: int) -> None:
        """Play ``runs`` runs in a world that is set to testing."""
        model = self._model
        if self.why_python():
            interpreted(play)(model.world, _MesaPlayers(model, self._script), most_cycles, runs)
        else:
            play(model.world, self._team, most_cycles, runs)

    def _why_hooks_need_python(self) -> str | None:
        hooks = self._model.hooks
        if hooks.steps != self._model.cycles:
            return "the hooks have not counted every cycle"
        if hooks.timetable is not self._hooks:
            self._hooks = hooks.timetable
            self._hook_reason = self._read_hooks(hooks)
        return self._hook_reason

    def _read_hooks(self, hooks: Hooks) -> str | None:
        """Find the inner GA, if the compiled loop can run it. Other hooks run between loops."""
        self._inner: InnerGA | None = None
        for position, (hook, every) in enumerate(hooks.timetable):
            if position == 0 and self._bases is not None and _is_built_in_inner_ga(hook):
                self._inner = hook  # type: ignore[assignment]
            elif isinstance(hook, InnerGA):
                return "an InnerGA has operators, agents or a place in the order of its own"
            elif every == 1 and not isinstance(hook, OuterGA):
                return f"the hook {getattr(hook, '__name__', hook)} runs in every cycle"
        self._team: Any = self._script
        if self._bases is not None:
            inner = self._inner or InnerGA(PredatorAgent)
            every = int(inner.every) if self._inner else 0
            self._team = CaseTeam(self._bases, every, *inner.constants)
        return None


def _is_built_in_inner_ga(hook: object) -> bool:
    return (
        type(hook) is InnerGA
        and hook.compiles
        and (hook.agents, hook.learner) == (PredatorAgent, "learner")
    )


class _MesaPlayers:
    """Hands the choices of a cycle to the model's schedule, agents and hooks."""

    def __init__(self, model: PursuitModel, script: ScriptedTeam | None) -> None:
        self._model = model
        self._script = script

    def decide_predators(self, world: World) -> None:
        self._model.show()
        if self._script is not None:
            self._script.decide_predators(world)
        self._decide(world, PredatorAgent, Move.EAST)

    def decide_prey(self, world: World) -> None:
        self._model.show()
        self._decide(world, PreyAgent, Move.STAY)

    def advance(self, world: World) -> None:
        self._model.show()
        self._model.schedule.advance()
        if not self._model.testing:
            self._model.hooks.step()

    def _decide(self, world: World, kind: type[Any], last_move: int) -> None:
        moves = world.bodies["move"]
        for agent, move in self._model.schedule.decide(kind).items():
            name = f"The move that {type(agent).__name__}.decide() returns"
            moves[agent.index] = checks.whole_number(name, move, 0, int(last_move))
