"""The same pasture, with the two GAs written for DEAP. The baseline for learners in Python.

`DeapPasture` is the twin: each grazer evolves a population of cases, and looks them up with NumPy.
`WeightsPasture` does less: each evolves four weights that score a move. Their constants are the
best scoring of a few on another seed.
"""

import random
from collections.abc import Callable
from typing import Any

import numpy as np
from deap import base, creator, tools

from benchmarks.speed.grazing import BREED_EVERY, GENERATION, N_MOVES, Grazer, Pasture

creator.create("Reward", base.Fitness, weights=(1.0,))
creator.create("Genes", list, fitness=creator.Reward, uses=0)
clone = base.Toolbox().clone


class Evolving:
    """A population of genes, of which one answers for each action."""

    def __init__(self) -> None:
        self.population: list[Any] = []
        self.fitness, self.total = creator.Reward(), 0.0
        self.acting: Any = None

    def reward(self, amount: float) -> None:
        """Add a reward to the mean of the genes that acted."""
        genes = self.acting
        genes.uses += 1
        (mean,) = genes.fitness.values
        genes.fitness.values = (mean + (amount - mean) / genes.uses,)
        self.total += amount

    def offspring(self) -> Any:
        mother, father = map(clone, tools.selTournament(self.population, 2, tournsize=2))
        child, _ = tools.cxOnePoint(mother, father)
        child.uses = 0
        return child


class Cases(Evolving):
    """A case is a situation and then an action."""

    REACH, CAP, MUTATION, UNTRIED = 1.0, 500, 0.2, 0.3

    def __init__(self) -> None:
        super().__init__()
        self._situations = np.empty((N_MOVES, self.CAP))

    def act(self, situation: list[float]) -> int:
        """Follow the fittest case within reach, or else a new one."""
        near = self._within_reach(situation)
        if near:
            self.acting = max((self.population[n] for n in near), key=lambda x: x.fitness.wvalues)
        else:
            self.acting = self._add(creator.Genes([*situation, random.randrange(N_MOVES)]))
        return self.acting[-1]

    def breed(self) -> None:
        child = self.offspring()
        (child[-1:],) = tools.mutUniformInt(child[-1:], 0, N_MOVES - 1, self.MUTATION)
        self._add(child)

    def inherit(self, mother: "Cases", father: "Cases") -> None:
        heritage = tools.selBest(mother.population + father.population, self.CAP // 4)
        self._keep([clone(case) for case in heritage])

    def _within_reach(self, situation: list[float]) -> list[int]:
        stored = self._situations[:, : len(self.population)]
        gaps = abs(stored - np.array(situation)[:, None]).sum(axis=0)
        return (gaps <= self.REACH).nonzero()[0].tolist()

    def _add(self, case: Any) -> Any:
        if len(self.population) == self.CAP:
            self._keep(tools.selBest(self.population, self.CAP // 2))
        case.fitness.values = (self.UNTRIED,)
        self._situations[:, len(self.population)] = case[:-1]
        self.population.append(case)
        return case

    def _keep(self, cases: list[Any]) -> None:
        self.population = cases
        self._situations[:, : len(cases)] = np.transpose(cases)[:-1]


class Weights(Evolving):
    """Four sets of weights on a move's grass: its height, its square, and the two ends."""

    MEMBERS, SIGMA = 4, 0.3

    def __init__(self) -> None:
        super().__init__()
        for _ in range(self.MEMBERS):
            self.population.append(creator.Genes(random.gauss(0, 1) for _ in range(4)))
            self.population[-1].fitness.values = (0.0,)
        self.acting = self.population[0]

    def act(self, situation: list[float]) -> int:
        a, b, c, d = self.acting
        scores = [a * x + b * x * x + c * (x < 0.5) + d * (x > 1.5) for x in situation]
        return scores.index(max(scores))

    def breed(self) -> None:
        """Put the next offspring on trial, in place of the worst member."""
        (self.acting,) = tools.mutGaussian(self.offspring(), 0, self.SIGMA, 0.5)
        (worst,) = tools.selWorst(self.population, 1)
        self.population = [x for x in self.population if x is not worst] + [self.acting]

    def inherit(self, mother: "Weights", father: "Weights") -> None:
        heritage = tools.selBest(mother.population + father.population, self.MEMBERS)
        self.population = [clone(genes) for genes in heritage]
        self.acting = self.population[0]


class DeapPasture(Pasture):
    """Each grazer evolves cases."""

    kind: type[Cases | Weights] = Cases

    def __init__(self, agents: int = 1000, rng: int | None = None) -> None:
        random.seed(rng)  # DEAP draws from the global generator
        super().__init__(agents=agents, rng=rng)

    def make_learner(self) -> Any:
        return self.kind()

    def make_evolution(self) -> Callable[[], None]:
        return self._evolve

    def _evolve(self) -> None:
        grazers: Any = self.agents_by_type[Grazer]
        learners = [grazer.learner for grazer in grazers]
        if self.now % BREED_EVERY == 0:
            for learner in learners:
                learner.breed()
        if self.now % GENERATION == 0:
            for learner in learners:
                learner.fitness.values, learner.total = (learner.total,), 0.0
            for learner in tools.selWorst(learners, len(learners) // 10):
                learner.inherit(*tools.selTournament(learners, 2, tournsize=2))


class WeightsPasture(DeapPasture):
    """Each grazer evolves weights."""

    kind = Weights
