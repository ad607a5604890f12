"""The two ways to run cycles: compiled, or through Mesa agents and hooks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mesa_layered._core.kernels import interpreted, unchecked
from mesa_layered._worlds.overrides import OverrideDetector
from mesa_layered.rescue.agents import FireBrigadeAgent
from mesa_layered.rescue.brigades import Fleet
from mesa_layered.rescue.cycle import BuiltInCrews, World, play
from mesa_layered.rescue.fire.heat import Flames
from mesa_layered.rescue.policies.commanding import Commander, check_stack
from mesa_layered.rescue.policies.scripts import RANKING, SCRIPTS, assign_targets, make_team
from mesa_layered.rescue.town import Town

if TYPE_CHECKING:
    from mesa_layered.rescue.model import RescueModel

_OVERRIDES = OverrideDetector({FireBrigadeAgent: ("decide", "fight", "target", "advance")})
_play_compiled = unchecked(play)


class Engine:
    """Runs a model's cycles. Each call of `play` chooses the compiled loop or the Python loop."""

    def __init__(self, model: RescueModel, world: World) -> None:
        self._model, self._world = model, world
        self._teams = make_team(SCRIPTS[model.policy] if model.stack is None else RANKING)
        self._commander: Commander | None = None

    def why_python(self) -> str | None:
        """Return the reason why the compiled loop cannot be used, or None."""
        agents = [(FireBrigadeAgent, agent) for agent in self._model.brigades]
        return _OVERRIDES.overridden(self._model, agents)

    def play(self, cycles: int) -> int:
        """Play up to ``cycles`` cycles with the hooks. Return the number of cycles played."""
        model = self._model
        if self.why_python():
            return interpreted(play)(self._world, self, cycles)
        left = cycles = min(cycles, model.hooks.quiet_steps(None))
        crews = BuiltInCrews(self._teams)
        while left := left - _play_compiled(self._world, crews, left):
            self._ask_stack()
        model._update_grid()
        model.hooks.catch_up(cycles, None)
        return cycles

    def decide(self, town: Town, flames: Flames, fleet: Fleet) -> bool:
        """See `Crews`. The model's schedule asks each agent for its action."""
        while not assign_targets(self._teams, town, flames, fleet.brigades):
            self._ask_stack()
        orders = fleet.brigades[["action", "subject", "amount"]]
        for agent, action in self._model.schedule.decide().items():
            orders[agent.index] = agent._order(action)
        return True

    def advance(self) -> None:
        """See `Crews`. The agents advance, and then the hooks run."""
        self._model._update_grid()
        self._model.schedule.advance()
        self._model.hooks.step()

    def release_buffers(self) -> None:
        """Free the scratch space, since a finished model may not be garbage-collected soon."""
        self._commander = None

    def _ask_stack(self) -> None:
        model, commander = self._model, self._commander
        assert model.stack is not None
        if commander is None or not commander.runs(model.stack):
            scene = model.town, model.flames, model.fleet
            self._commander = commander = Commander(check_stack(model.stack), *scene)
            self._teams["script"] = commander.script
        commander.command(self._teams)
