"""Learners in a plain Python model, for each agent and step, beside the same done with DEAP."""

import functools
import gc
import itertools
import multiprocessing
import os
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.baselines.grazing_deap import DeapPasture, WeightsPasture
from benchmarks.speed.figure import Figure, Options, seconds
from benchmarks.speed.grazing import GENERATION, LEARNERS, Pasture
from mesa_layered import CaseLearner

Make = Callable[..., Pasture]
Key = tuple[str, int]

_TWIN, _WEIGHTS, _AT_ONCE, _ONE_BY_ONE = "DEAP", "DEAP with weights", "cases, at once", "cases"
_WAYS: dict[str, Make] = {
    _TWIN: DeapPasture,
    _WEIGHTS: WeightsPasture,
    _AT_ONCE: functools.partial(Pasture, at_once=True),
    **{name: functools.partial(Pasture, name) for name in LEARNERS},
}
_GENERATIONS, _BRIEFLY = 5, 2  # the largest models are compared over the first few
_TURN = 20  # steps


def figures(options: Options) -> Iterator[Figure]:
    """Yield times, scores and memory, and how they grow."""
    for make, size in itertools.product(_WAYS.values(), (10, 100)):  # which compiles the rules
        seconds(make(agents=size, rng=0).step, GENERATION)
    sizes = (10, 100) if options.quick else (10, 1000, 10_000)
    small, large = sizes[-2:]
    # Those that are compared most take turns, to even out noise. Memory keeps the rest for later.
    models = {
        (name, size): make(agents=size, rng=0)
        for name, make in _WAYS.items()
        for size in sizes
        if size <= small or name in (_AT_ONCE, _ONE_BY_ONE)
    }
    generations = 1 if options.quick else _GENERATIONS
    costs = _race(models, generations)
    scores = {key: model.score for key, model in models.items()}
    del models
    for name in [name for name in _WAYS if (name, large) not in costs]:
        costs |= _race(
            {(name, large): _WAYS[name](agents=large, rng=0)}, min(generations, _BRIEFLY)
        )
    times = {key: fmean(x[: _BRIEFLY if key[1] == large else None]) for key, x in costs.items()}

    for size in sizes:
        for name in [*_WAYS][1:]:
            yield Figure(
                f"{name}, {size:,} agents", times[name, size], "µs", _TWIN, times[_TWIN, size]
            )
    for name in [*_WAYS][1:]:
        twin = scores[_TWIN, small]
        yield Figure(
            f"{name}, the score of {small:,}", scores[name, small], "", _TWIN, twin, "as much"
        )
    for name in (_AT_ONCE, _ONE_BY_ONE):
        values = fmean(costs[name, large]), "µs", f"{small:,}", fmean(costs[name, small])
        yield Figure(f"{name}, {large:,} agents", *values, "as much")

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as new:
        twins, few, many = new.map(_kilobytes, (_TWIN, _AT_ONCE, _AT_ONCE), (small, small, large))
    yield Figure(f"cases, memory for each of {small:,} agents", few, "kB", _TWIN, twins, "as much")
    yield Figure(f"cases, memory for each of {large:,}", many, "kB", f"{small:,}", few, "as much")
    if not options.quick:
        (time, room), (more_time, more_room) = _for_each_case(500), _for_each_case(5000)
        yield Figure("a decision, for each of 5,000 cases", more_time, "ns", "500", time, "as much")
        yield Figure("memory, for each of 5,000 cases", more_room, "B", "500", room, "as much")


def _race(models: dict[Key, Pasture], generations: int) -> dict[Key, list[float]]:
    """Return each model's microseconds for an agent's step, in each generation."""
    costs = {key: [0.0] * generations for key in models}
    for step in range(0, generations * GENERATION, _TURN):
        for (name, size), model in models.items():
            gc.freeze()  # or one model would pay for the search of the others' objects for garbage
            spent = 1e6 * seconds(model.step, _TURN) / size
            costs[name, size][step // GENERATION] += spent * _TURN / GENERATION
    gc.unfreeze()
    return costs


def _kilobytes(name: str, agents: int) -> float:
    """Return by how much a process grows for each agent, over a generation."""

    def resident() -> int:
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    models = [_WAYS[name](agents=100, rng=0)]  # which loads the rules, and is kept
    seconds(models[0].step, GENERATION)
    before = resident()
    models.append(_WAYS[name](agents=agents, rng=0))
    seconds(models[1].step, GENERATION)
    return (resident() - before) / agents / 1000


def _for_each_case(cap: int) -> tuple[float, float]:
    """Return the nanoseconds of a decision and the bytes of a full learner, for each case."""
    rng = np.random.default_rng(0)
    learner, situations = CaseLearner(4, rng=0, cap=cap), rng.random((2000, 4)).tolist()
    learner.seed_from(lambda situation: 0, rng.random((cap, 4)))
    learner.frozen = True
    learner.act(situations[0])
    time = seconds(lambda: [*map(learner.act, situations)], 5) / len(situations)
    return 1e9 * time / cap, len(pickle.dumps(learner)) / cap
