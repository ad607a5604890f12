"""The two ways to run cycles: compiled, or through Mesa agents and hooks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.kernels import interpreted
from mesa_layered.learners import CaseLearner, RuleLearner, TableLearner
from mesa_layered.learners.pools import pool
from mesa_layered.pursuit import teams
from mesa_layered.pursuit.agents import PredatorAgent, PreyAgent
from mesa_layered.pursuit.cycle import play
from mesa_layered.pursuit.engine_choice import EngineChoice
from mesa_layered.pursuit.results import Results
from mesa_layered.pursuit.scripts import PLAN, SCRIPTS
from mesa_layered.pursuit.teams import ScriptedTeam
from mesa_layered.pursuit.world import CYCLES_PER_RUN, N_MOVES, Move, World

if TYPE_CHECKING:
    from mesa_layered.pursuit.model import PursuitModel

_NEVER = -1
_NO_BREEDING = 0, 1, 0.0, 1


class Engine:
    """Runs a model's cycles, choosing the loop anew whenever the model has changed."""

    def __init__(self, model: PursuitModel, results: Results) -> None:
        self._model = model
        self._results = results
        self._script = None
        self._pooled: list[Any] = []
        self._team: Any = None
        if model.policy in SCRIPTS:
            self._pooled = [None] * len(model.predators)
            plans = np.zeros(len(model.predators), PLAN)
            self._script = ScriptedTeam(SCRIPTS.index(model.policy), plans)
            self._team = self._script
        elif _fit_compiled_loop(learners := [agent.learner for agent in model.predators], model):
            self._pooled = learners
            self._team = _team_of(learners)
        self._choose()

    def why_python(self) -> str | None:
        """Name what the compiled loop cannot run, if there is anything."""
        if not self._choice.is_current():
            self._choose()
        return self._choice.obstacle

    def train(self, cycles: int) -> int:
        """Play up to ``cycles`` cycles with the hooks, and return how many that was."""
        model = self._model
        if self.why_python():
            self._play_in_python(cycles, _NEVER)
            return cycles
        inner_ga = self._choice.inner_ga
        if cycles > 1:
            cycles = min(cycles, model.hooks.quiet_steps(inner_ga))
        self._play_compiled(cycles, _NEVER)
        model.grid.outdate()
        self._results.keep_up(model.world, model.hooks.steps + cycles)
        model.hooks.catch_up(cycles, inner_ga)
        return cycles

    def test(self, runs: int) -> None:
        """Play ``runs`` runs in a world that is set to testing."""
        loop = self._play_in_python if self.why_python() else self._play_compiled
        loop(runs * CYCLES_PER_RUN, runs)

    def _choose(self) -> None:
        self._choice = EngineChoice(self._model, self._pooled)
        ga = self._choice.inner_ga
        if isinstance(self._team, teams.CaseTeam):
            breeding = (int(ga.every), *ga.constants) if ga else _NO_BREEDING
            self._team = teams.CaseTeam(self._team.learners, *breeding)

    def _play_compiled(self, cycles: int, last_run: int) -> None:
        teams.PLAY[type(self._team)](self._model.world, self._team, int(cycles), int(last_run))

    def _play_in_python(self, cycles: int, last_run: int) -> None:
        players = _MesaPlayers(self._model, self._script, self._results)
        interpreted(play)(self._model.world, players, cycles, last_run)


def _fit_compiled_loop(learners: list[Any], model: PursuitModel) -> bool:
    """Tell whether learners are of the policy's kind, and have its actions and features."""
    assert model.learning
    kind = model.learning.learner
    return all(
        type(learner) is kind
        and len(learner.features) == len(model.learning.features)
        and learner.n_actions == (0 if kind is RuleLearner else N_MOVES)
        and (kind in (CaseLearner, RuleLearner) or learner._per_action)
        for learner in learners
    )


def _team_of(learners: list[Any]) -> Any:
    """Pool some learners, and return them as a team for the compiled loop."""
    first = learners[0]
    if isinstance(first, CaseLearner):
        return teams.CaseTeam(pool(learners), *_NO_BREEDING)
    table = np.empty((N_MOVES, len(first.features)))
    if isinstance(first, RuleLearner):
        return teams.RuleTeam(pool(learners), table.ravel(), table)
    kind = teams.TableTeam if isinstance(first, TableLearner) else teams.NetworkTeam
    return kind(pool(learners), table.ravel())


class _MesaPlayers:
    """Hands the choices of a cycle to the model's schedule, agents and hooks."""

    def __init__(self, model: PursuitModel, script: ScriptedTeam | None, results: Results) -> None:
        self._model = model
        self._results = results
        self._script = script

    def decide_predators(self, world: World) -> None:
        self._model.grid.outdate()
        if self._script is not None:
            self._script.decide_predators(world)
        self._decide(world, PredatorAgent, Move.EAST)

    def decide_prey(self, world: World) -> None:
        self._model.grid.outdate()
        self._decide(world, PreyAgent, Move.STAY)

    def advance(self, world: World) -> None:
        self._model.grid.outdate()
        self._model.schedule.advance()
        if not self._model.testing:
            self._results.keep_up(world, self._model.cycles)
            self._model.hooks.step()

    def _decide(self, world: World, kind: type[Any], last_move: int) -> None:
        moves = world.bodies["move"]
        for agent, move in self._model.schedule.decide(kind).items():
            name = f"The move that {type(agent).__name__}.decide() returns"
            if move is Move.STAY and last_move is not Move.STAY:
                raise ValueError(f"{name} is Move.STAY, but a predator must move.")
            moves[agent.index] = checks.whole_number(name, move, 0, int(last_move))
