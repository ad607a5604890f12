"""Figures for each generation that show whether a population is learning, and if not, why."""

import math
import operator
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import mesa
import numpy as np

from mesa_layered._core.population import Population, learners_in, members
from mesa_layered.evolution.base import Generation
from mesa_layered.learners import Tally
from mesa_layered.learners.base import require_members

COLUMNS = (
    "generation",
    "step",
    "population",
    "agents",
    "decisions",
    "rewarded_share",
    "mean_reward",
    "new_case_share",
    "mean_cases",
    "cases_bred",
    "cases_culled",
    "births",
    "cases_inherited",
    "fitness_min",
    "fitness_mean",
    "fitness_max",
    "replaced",
    "parents",
)


class Recorder:
    """Keeps a row for each generation of one population, with the work of those who died in it."""

    def __init__(self, agents: Population, learner: str, every: int) -> None:
        self.agents = agents
        self.learner = learner
        self.every = every
        self._generations: list[tuple[int, int, int, Tally, Generation | None]] = []
        self._counted: weakref.WeakKeyDictionary[Any, Tally] = weakref.WeakKeyDictionary()
        self._present: list[Any] = []
        self._work = _NOTHING

    def watch(self, model: mesa.Model) -> None:
        """Count the work of the agents that have left since the last look."""
        before, self._present = self._present, members(model, self.agents)
        if before != self._present:
            present = set(self._present)
            gone = [getattr(agent, self.learner, None) for agent in before if agent not in present]
            self._count([learner for learner in gone if learner is not None])

    def record(self, model: mesa.Model, step: int, outcome: Generation | None) -> None:
        """Close a generation."""
        self.watch(model)
        learners = learners_in(self._present, self.learner)
        self._count(learners)
        work, self._work = self._work, _NOTHING
        if outcome is not None and outcome.seeded:
            work = work._replace(
                births=work.births + len(outcome.seeded),
                inherited=work.inherited + sum(outcome.seeded),
            )
        cases = sum(learner.size for learner in learners)
        self._generations.append((step, len(learners), cases, work, outcome))

    def _count(self, learners: list[Any]) -> None:
        require_members(learners, "tally", "size")
        now = {learner: learner.tally for learner in learners}
        before = [self._counted.get(learner, _NOTHING) for learner in now]
        self._counted.update(now)
        ends, starts = _total([self._work, *now.values()]), _total([_NOTHING, *before])
        self._work = Tally(*map(operator.sub, ends, starts))

    def rows(self) -> list[tuple[Any, ...]]:
        """Return a row of `COLUMNS` for each generation so far."""
        name = getattr(self.agents, "__name__", type(self.agents).__name__)
        if self.learner != "learner":
            name += f".{self.learner}"
        return [
            (number, step, name, agents, *_health(agents, cases, work), *_selection(outcome))
            for number, (step, agents, cases, work, outcome) in enumerate(self._generations, 1)
        ]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_counted": dict(self._counted)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _counted=weakref.WeakKeyDictionary(state["_counted"]))


_NOTHING = Tally()


def _total(tallies: Iterable[Tally]) -> Iterator[Any]:
    return map(sum, zip(*tallies, strict=True))


def _health(agents: int, cases: int, work: Tally) -> tuple[float, ...]:
    return (
        work.decisions,
        _ratio(work.rewards, work.decisions),
        _ratio(work.reward_sum, work.rewards),
        _ratio(work.new_cases, work.decisions),
        _ratio(cases, agents),
        work.bred,
        work.culled,
        work.births,
        _ratio(work.inherited, work.births),
    )


def _selection(outcome: Generation | None) -> tuple[Any, ...]:
    if outcome is None or not len(outcome.fitness):
        return math.nan, math.nan, math.nan, (), ()
    fitness = outcome.fitness
    return fitness.min(), np.mean(fitness), fitness.max(), outcome.replaced, outcome.parents


def _ratio(total: float, count: int) -> float:
    return total / count if count else math.nan
