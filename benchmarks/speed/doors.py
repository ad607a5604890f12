"""Each learning policy through ``mesa.batch_run`` and the command, in wall time on one core."""

import functools
import sys
import time
from collections.abc import Iterator
from typing import Any

import mesa

from benchmarks.baselines.plain_pursuit import PlainPursuit
from benchmarks.speed.figure import Figure, Options, seconds
from benchmarks.speed.processes import COMMAND, cost_of
from benchmarks.speed.pursuit import LEARNING, WARM_GENERATIONS
from benchmarks.speed.rescue import plain_fire
from mesa_layered.pursuit import CYCLES_PER_GENERATION, PursuitModel
from mesa_layered.rescue import RescueModel, generate_city


def figures(options: Options) -> Iterator[Figure]:
    """Yield the time of a cycle or of an episode. That of the command includes its start-up."""
    plain, generations = PlainPursuit(8, 20, rng=0), 1 if options.quick else 1000
    seconds(plain.step, 1 if options.quick else WARM_GENERATIONS * CYCLES_PER_GENERATION)
    baseline = "µs", "plain Mesa", 1e6 * seconds(plain.step, 5 * CYCLES_PER_GENERATION)
    for policy in LEARNING[: 1 if options.quick else None]:
        runs = _both_doors(PursuitModel, policy, 3, {"generations": generations})
        for door, each in runs.items():
            yield Figure(
                f"{policy}, {door}", 1e6 * each / generations / CYCLES_PER_GENERATION, *baseline
            )
    baseline = "ms", "a fire in NumPy", 1e3 * seconds(plain_fire(generate_city()), 10)
    for policy in () if options.quick else ("neuro-fuzzy", "evolved"):
        runs = _both_doors(RescueModel, policy, 300, {"site_size": 30, "blockades": False})
        for door, each in runs.items():
            yield Figure(f"{policy}, {door}, growing its own fire", 1e3 * each, *baseline)


def _both_doors(model: type, policy: str, seeds: int, settings: dict[str, Any]) -> dict[str, float]:
    batch = functools.partial(mesa.batch_run, model, max_steps=sys.maxsize, display_progress=False)
    batch({"policy": policy, "seed": [seeds], **settings})  # which compiles and trains
    start = time.perf_counter()
    batch({"policy": policy, "seed": range(seeds), **settings})
    batched = time.perf_counter() - start
    world = "pursuit" if model is PursuitModel else "rescue"
    line = f"compare {world} --policies {policy} --seeds {seeds} --jobs 1".split()
    command = cost_of(COMMAND, *line, *(f"--set={k}={v}" for k, v in settings.items()))
    return {"batch_run": batched / seeds, "the command": command.seconds / seeds}
