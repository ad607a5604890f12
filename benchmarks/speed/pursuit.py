"""Pursuit and the case learner from Python, for each cycle or decision, beside plain Mesa."""

import time
from collections.abc import Iterator
from typing import Any

import mesa
import numpy as np

from benchmarks.baselines.plain_pursuit import CaseBase, PlainPursuit
from benchmarks.speed.figure import Figure, Options, seconds
from mesa_layered import CaseLearner
from mesa_layered.pursuit import CYCLES_PER_GENERATION, PredatorAgent, PursuitModel

WARM_GENERATIONS = 20
ROUNDS = 7
CASES = 380
LEARNING = ("layered-ga", "fuzzy-ga", "esp", "layered-td")


class PlainPredator(PredatorAgent):
    """Changes nothing, but puts the model on its Python loop."""


class Watched(PursuitModel):
    """Looks at the grid after every step, so that every agent has to be moved on it."""

    def step(self) -> None:
        super().step()
        self.grid.is_cell_empty((0, 0))


def figures(options: Options) -> Iterator[Figure]:
    """Yield the paper's world, and two that nothing was tuned to."""
    rounds = 1 if options.quick else ROUNDS
    yield from time_worlds(8, 20, rounds, every_way=not options.quick)
    for predators, size in () if options.quick else ((3, 9), (80, 63)):
        yield from time_worlds(predators, size, 3, every_way=False)
    yield from time_learners(rounds)


def time_worlds(predators: int, size: int, rounds: int, every_way: bool) -> Iterator[Figure]:
    """Time each way of stepping once the case bases have filled, taking turns to even out noise."""

    def ours(kind: type[PursuitModel] = PursuitModel, **settings: Any) -> PursuitModel:
        model = kind(predators=predators, size=size, generations=10**6, rng=0, **settings)
        while model.cycles < WARM_GENERATIONS * CYCLES_PER_GENERATION:
            model.step()
        return model

    plain = PlainPursuit(predators, size, rng=0)
    seconds(plain.step, WARM_GENERATIONS * CYCLES_PER_GENERATION)
    ways = {f"layered-ga, {predators} predators on size {size}": (ours(), 1600 // predators)}
    if every_way:
        ways |= {
            "a cycle a step": (ours(cycles_per_step=1), 12 * CYCLES_PER_GENERATION),
            "the same, reading the grid": (
                ours(Watched, cycles_per_step=1),
                6 * CYCLES_PER_GENERATION,
            ),
            "the Python loop": (ours(predator_class=PlainPredator), 2),
            **{name: (ours(policy=name), 50) for name in LEARNING[1:]},
        }
    times = [
        [
            seconds(plain.step, CYCLES_PER_GENERATION),
            *(seconds(model.step, steps) / model.cycles_per_step for model, steps in ways.values()),
        ]
        for _ in range(rounds)
    ]
    baseline, *medians = 1e6 * np.median(times, axis=0)
    for name, median in zip(ways, medians, strict=True):
        yield Figure(name, median, "µs", "plain Mesa", baseline)


def time_learners(rounds: int) -> Iterator[Figure]:
    """Time one ``act`` and ``reward`` on the same cases, for situations that are all new."""
    rng = np.random.default_rng(0)
    stored = rng.uniform(-2, 2, (CASES, 4))
    situations = rng.uniform(-2, 2, (5000, 4)).tolist()
    plain = CaseBase(mesa.Model(rng=0))
    for index, situation in enumerate(stored):
        plain.store(index, situation, 0)
    learners: dict[str, Any] = {"NumPy": plain}
    for preset in ("paper", "adaptive"):
        learners[preset] = CaseLearner(4, rng=0, preset=preset)
        learners[preset].seed_from(lambda situation: 0, stored.tolist())

    def live(learner: Any) -> float:
        start = time.process_time()
        for situation in situations:
            learner.act(situation)
            learner.reward(7.0)
        return (time.process_time() - start) / len(situations) * 1e6

    times = [[live(learner) for learner in learners.values()] for _ in range(rounds)]
    baseline, *medians = np.median(times, axis=0)
    for preset, median in zip([*learners][1:], medians, strict=True):
        yield Figure(f"act and reward, {CASES} {preset} cases", median, "µs", "NumPy", baseline)
