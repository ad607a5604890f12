"""The GA that runs inside each agent, on its cases or rules, all through its life."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import mesa
import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.kernels import Memory, interpreted
from mesa_layered._core.population import Population, check_population, learners_in, members
from mesa_layered.evolution import breeding
from mesa_layered.evolution.base import GeneticAlgorithm
from mesa_layered.evolution.lives import Lives
from mesa_layered.evolution.rule_operators import breed_with_users_operators, set_pace
from mesa_layered.learners import Case, CaseLearner, RuleLearner
from mesa_layered.learners._validation import check_situation
from mesa_layered.learners.case_based.storage import NO_CASE
from mesa_layered.learners.pools import batch_of, can_batch

Rng = np.random.Generator


@dataclass(frozen=True)
class InnerGA(GeneticAlgorithm):
    """Runs the GA inside each agent's learner every few steps. Give it to `Hooks`.

    In a `CaseLearner`, each run breeds one new case. A `RuleLearner` needs no hook to breed. Under
    this one it breeds only as often as the hook runs, each time at its next fit. Its operators get
    and return a `Rule` in place of a `Case`, and a list of rules in place of the cases.

    Attributes:
        agents: An agent class, or a function that returns the agents.
        every: Steps between runs.
        learner: The attribute in which an agent keeps its learner.
        selection: The size of a tournament, or ``f(cases, rng)``, which returns the index of
            one parent.
        crossover: ``f(mother, father, rng)``, which returns a `Case`. By default the
            situations are joined at one point and the action comes from either parent. A rule
            gets one of its father's conditions.
        mutation: The starting chance of a random action, or ``f(offspring, rng)``, which
            returns a `Case`. For rules it is the chance of a mutation after crossover.
        mutation_half_life: The steps after which that chance has halved.
        replacement: ``f(cases, offspring, rng)``, which returns the index of the case to
            replace, or None to add the offspring. By default the learner decides.
    """

    agents: Population
    _: KW_ONLY
    every: int = 3
    learner: str = "learner"
    selection: int | Callable[[Any, Rng], int] = 2
    crossover: Callable[[Any, Any, Rng], Any] | None = None
    mutation: float | Callable[[Any, Rng], Any] = 0.05
    mutation_half_life: int = 60_000
    replacement: Callable[[Any, Any, Rng], int | None] | None = None

    def __post_init__(self) -> None:
        check_population(self.agents)
        checks.whole_number("every", self.every, 1)
        checks.whole_number("mutation_half_life", self.mutation_half_life, 1)
        if not callable(self.selection):
            checks.whole_number("selection", self.selection, 1, 1000)
        if not callable(self.mutation):
            checks.number("mutation", self.mutation, 0, 1)
        for name in ("crossover", "replacement"):
            if getattr(self, name) is not None:
                checks.function(name, getattr(self, name))

    @property
    def compiles(self) -> bool:
        """Whether every operator is built in, so that a compiled loop can run this GA."""
        return not any(
            map(callable, (self.selection, self.crossover, self.mutation, self.replacement))
        )

    @property
    def constants(self) -> tuple[int, float, int]:
        """What `operators_at` takes after the step."""
        return (
            1 if callable(self.selection) else int(self.selection),
            0.0 if callable(self.mutation) else float(self.mutation),
            int(self.mutation_half_life),
        )

    def start(self, model: mesa.Model) -> None:
        """Stop rule learners from breeding at their own pace. `Hooks` calls this."""
        tournament, rate, _ = self.constants
        for agent in members(model, self.agents):
            if isinstance(learner := getattr(agent, self.learner, None), RuleLearner):
                set_pace(learner._block.memory, learner._shared.memory, False, tournament, rate)

    def run(self, model: mesa.Model, step: int, rng: Rng, lives: Lives | None = None) -> None:
        """Breed once in each learner. `Hooks` calls this."""
        operators = interpreted(breeding.operators_at)(step, *self.constants)
        compiles, (tournament, rate) = self.compiles, operators
        learners = learners_in(members(model, self.agents), self.learner)
        if compiles and can_batch(learners) and isinstance(learners[0], CaseLearner):
            batch, done = batch_of(learners), np.empty(len(learners), bool)
            breeding.breed_each(batch.pool, operators, done)
            learners = [learners[row] for row in np.flatnonzero(~done)]
        bred = set()  # a team's rule base breeds once
        for learner in learners:
            if isinstance(learner, RuleLearner):
                set_pace(learner._block.memory, learner._shared.memory, compiles, tournament, rate)
                if not (compiles or learner.frozen or learner._shared in bred):
                    bred.add(learner._shared)
                    breed_with_users_operators(self, learner, rng)
            elif not isinstance(learner, CaseLearner):
                raise TypeError(
                    "InnerGA breeds rules or cases, so it needs a RuleLearner or a CaseLearner, "
                    f"got {learner!r}."
                )
            elif compiles:
                while not breeding.breed_one(learner._block.memory, tournament, rate):
                    learner._block.make_room()
            else:
                own = _UsersOperators(self, operators, learner, rng)
                while not interpreted(breeding.breed)(own, learner._block.memory):
                    learner._block.make_room()


@dataclass
class _UsersOperators:
    """Runs the user's operators where there are any, checks their results, and else ours."""

    ga: InnerGA
    built_in: breeding.Operators
    learner: CaseLearner
    rng: Rng

    def prepare(self, memory: Memory) -> bool:
        ready = self.built_in.prepare(memory)
        self.cases = self.learner.arrays()
        self.size = len(self.cases.actions)
        return ready

    def select(self, memory: Memory) -> int:
        if not callable(self.ga.selection):
            return self.built_in.select(memory)
        return self._index("selection", self.ga.selection(self.cases, self.rng))

    def cross(self, memory: Memory, mother: int, father: int) -> int:
        if self.ga.crossover is None:
            return self.built_in.cross(memory, mother, father)
        parents = self.cases.case(mother), self.cases.case(father)
        return self._hold("crossover", self.ga.crossover(*parents, self.rng))

    def mutate(self, memory: Memory, action: int) -> int:
        if not callable(self.ga.mutation):
            return self.built_in.mutate(memory, action)
        return self._hold("mutation", self.ga.mutation(self._held(action), self.rng))

    def place(self, memory: Memory, action: int) -> None:
        if self.ga.replacement is None:
            self.built_in.place(memory, action)
            return
        victim = self.ga.replacement(self.cases, self._held(action), self.rng)
        index = NO_CASE if victim is None else self._index("replacement", victim)
        breeding.replace(memory, index, action)

    def _index(self, operator: str, index: int) -> int:
        return checks.whole_number(f"The index from {operator}", index, 0, self.size - 1)

    def _scratch(self) -> Any:
        return self.learner._block["offspring"]

    def _held(self, action: int) -> Case:
        return Case(tuple(self._scratch().tolist()), action)

    def _hold(self, operator: str, case: Case) -> int:
        if not isinstance(case, Case):
            raise TypeError(f"{operator} must return a Case(situation, action), got {case!r}.")
        most = self.learner.n_actions - 1
        action = checks.whole_number(f"The action from {operator}", case.action, 0, most)
        self._scratch()[:] = check_situation(case.situation, self.learner.features)
        return action
