"""The GA that runs across agents, once a generation."""

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import mesa
import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats
from mesa_layered._core.population import Population, check_population, learners_in, members
from mesa_layered.evolution.base import Generation, GeneticAlgorithm
from mesa_layered.evolution.lives import Lives
from mesa_layered.learners import PaperPreset
from mesa_layered.learners.base import require_members

Rng = np.random.Generator
Chooser = Callable[[Sequence[Any], Floats, Rng], Iterable[Any]]


@dataclass(frozen=True)
class OuterGA(GeneticAlgorithm):
    """Replaces the learners of the weakest agents by children of fit ones. Give it to `Hooks`.

    The agent stays in the model and its learner is reborn. Frozen learners are not replaced.

    Attributes:
        agents: An agent class, or a function that returns the agents.
        every: Steps in a generation.
        fitness: The name of an agent's attribute, or ``f(agent)``. More is better. By default its
            learner's mean reward over the last ``grace`` generations, pulled towards that of all
            the more, the fewer rewards it rests on.
        grace: The generations for which a newborn is neither replaced nor a parent. An adult
            that is fitter than the mean of such young is spared, as a child would do worse.
        learner: The attribute in which an agent keeps its learner.
        learned: Whether parents pass on what they know now, or only what they were born with. A
            network is then drawn anew.
        selection: The size of the tournaments for two distinct parents, or
            ``f(agents, fitness, rng)``, which returns the parents of one child.
        crossover: ``f(child, parents, rng)`` on learners. It finds the child blank and fills
            it. By default the child inherits by its own rules; but with a grace, one with the
            paper's preset gets all the cases of one parent.
        mutation: The share of a child's cases, weights or genes that change at random, or
            ``f(child, rng)``.
        replacement: How many of the weakest to replace, by default a tenth of the adults and
            at least one, and never the fittest.
            Or ``f(agents, fitness, rng)``, which returns those to replace.
        on_birth: ``f(agent)``, called for each replaced agent. If fitness builds up over a
            life, reset it here, or the child is judged by its predecessor's deeds.
    """

    has_generations = True

    agents: Population
    _: KW_ONLY
    every: int
    fitness: str | Callable[[Any], float] | None = None
    grace: int = 3
    learner: str = "learner"
    learned: bool = True
    selection: int | Chooser = 2
    crossover: Callable[[Any, Sequence[Any], Rng], None] | None = None
    mutation: float | Callable[[Any, Rng], None] = 0.0
    replacement: int | Chooser | None = None
    on_birth: Callable[[Any], None] | None = None

    def __post_init__(self) -> None:
        check_population(self.agents)
        checks.whole_number("every", self.every, 1)
        checks.flag("learned", self.learned)
        checks.whole_number("grace", self.grace, 0, 10_000)
        if not isinstance(self.fitness, str | None):
            checks.function("fitness, unless it names an attribute,", self.fitness)
        if not callable(self.selection):
            checks.whole_number("selection", self.selection, 1, 1000)
        if not callable(self.mutation):
            checks.number("mutation", self.mutation, 0, 1)
        if self.replacement is not None and not callable(self.replacement):
            checks.whole_number("replacement", self.replacement, 0)
        for name in ("crossover", "on_birth"):
            if getattr(self, name) is not None:
                checks.function(name, getattr(self, name))

    def run(self, model: mesa.Model, step: int, rng: Rng, lives: Lives | None = None) -> Generation:
        """End a generation. `Hooks` calls this, and keeps the ``lives``."""
        lives = lives or Lives()
        everyone = members(model, self.agents)
        learners = dict(zip(everyone, learners_in(everyone, self.learner), strict=True))
        require_members(learners.values(), "tally", "frozen")
        if self.grace or self.fitness is None:
            lives.note(learners, self.grace)
        measured = self._measure(list(learners), lives)
        grown = [not self.grace or lives.is_adult(x, self.grace) for x in learners]
        agents, fitness = list(itertools.compress(learners, grown)), measured[grown]
        if len(agents) < 2:
            return Generation(measured)
        young = measured[np.logical_not(grown)]
        losers = self._losers(agents, fitness, young.mean() if len(young) else np.inf, rng)
        replaced = [agent for agent in losers if not learners[agent].frozen]
        families = [self._parents(agents, fitness, rng) for _ in replaced]

        # A parent that is itself replaced must pass on its own cases, not its successor's.
        at_risk = set(replaced).intersection(parent for family in families for parent in family)
        elders = learners | {agent: learners[agent].copy() for agent in at_risk}
        seeded = []
        for agent, family in zip(replaced, families, strict=True):
            child = learners[agent]
            births = child.tally.births
            self._give_birth(child, [elders[parent] for parent in family], rng)
            if child.tally.births == births:
                seeded.append(child.size)
            lives.begin(agent, child)
            if self.on_birth is not None:
                self.on_birth(agent)
        return Generation(measured, _ids(replaced), tuple(map(_ids, families)), tuple(seeded))

    def _measure(self, agents: list[Any], lives: Lives) -> Floats:
        if self.fitness is None:
            return lives.mean_rewards()
        read = operator.attrgetter(self.fitness) if isinstance(self.fitness, str) else self.fitness
        try:
            values = [read(agent) for agent in agents]
        except AttributeError as error:
            raise TypeError(f"OuterGA cannot read fitness={self.fitness!r}: {error}.") from error
        for value in values:
            if type(value) is not float or not math.isfinite(value):
                checks.number("An agent's fitness", value)
        return np.array(values, float)

    def _losers(self, agents: list[Any], fitness: Floats, bar: float, rng: Rng) -> list[Any]:
        if callable(self.replacement):
            chosen = self.replacement(agents, fitness, rng)
            return list(dict.fromkeys(_among(agents, chosen, "replacement")))
        count = max(1, len(agents) // 10) if self.replacement is None else self.replacement
        weakest_first = np.lexsort((rng.random(len(agents)), fitness))
        return [agents[index] for index in weakest_first[:-1][:count] if fitness[index] <= bar]

    def _parents(self, agents: list[Any], fitness: Floats, rng: Rng) -> list[Any]:
        if callable(self.selection):
            return _among(agents, self.selection(agents, fitness, rng), "selection")
        draws = rng.random((2, self.selection)).tolist()
        mother = max((int(draw * len(agents)) for draw in draws[0]), key=fitness.__getitem__)
        others = (int(draw * (len(agents) - 1)) for draw in draws[1])
        father = max((other + (other >= mother) for other in others), key=fitness.__getitem__)
        return [agents[mother], agents[father]]

    def _would_waste(self, child: Any) -> bool:
        """Return True if random inheritance (the paper's equation 2) would discard most cases."""
        is_papers = isinstance(getattr(child, "preset", None), PaperPreset)
        return is_papers and self.learned and self.grace > 0

    def _give_birth(self, child: Any, parents: list[Any], rng: Rng) -> None:
        own_operators = self.crossover is not None or callable(self.mutation)
        before = child.copy() if own_operators else None
        try:
            if self.crossover is None and self._would_waste(child):
                child.forget()
                if parents[0].size:
                    child.seed(parents[0].cases)
            elif self.crossover is None:
                child.inherit(*parents, learned=self.learned)
            else:
                child.forget()
                _require_no_result("crossover", self.crossover(child, parents, rng))
            if callable(self.mutation):
                _require_no_result("mutation", self.mutation(child, rng))
            elif self.mutation:
                child.mutate(self.mutation, rng)
        except BaseException:
            if before is not None:
                child.restore(before)
            raise


def _ids(agents: list[Any]) -> tuple[int, ...]:
    return tuple(agent.unique_id for agent in agents)


def _among(agents: list[Any], chosen: Any, name: str) -> list[Any]:
    picks = list(chosen) if isinstance(chosen, Iterable) else [None]
    if not all(pick in agents for pick in picks):
        raise TypeError(f"{name} must return a list of the agents it was given, got {chosen!r}.")
    return picks


def _require_no_result(name: str, result: object) -> None:
    if result is not None:
        raise TypeError(f"{name} must change the child in place and return None, got {result!r}.")
