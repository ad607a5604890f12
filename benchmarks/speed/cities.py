"""Time and memory for each building, beside those in a city of a tenth of the size."""

import gc
import itertools
import tracemalloc
from collections.abc import Callable, Iterator

from benchmarks.speed.figure import Figure, Options, seconds
from mesa_layered.rescue import RescueModel, generate_city, neuro_fuzzy
from mesa_layered.rescue.fire.physics import physics_of
from mesa_layered.rescue.roads import roads_of
from mesa_layered.rescue.town import town_of

_SCENARIOS = 10


def stages(buildings: int, seed: int, scenarios: int = 1) -> dict[str, Callable[[], object]]:
    """Return the work of some episodes in a new city, piece by piece."""
    stack = neuro_fuzzy()

    def prepare() -> None:
        city = generate_city(buildings, seed)
        physics_of(city), town_of(city), roads_of(city, False)

    def model(scenario: int) -> RescueModel:
        return RescueModel(policy=stack, map=generate_city(buildings, seed), rng=scenario)

    def episodes() -> None:
        for scenario in range(scenarios):
            model(scenario).run_model()

    return {
        "generating": lambda: generate_city(buildings, seed),
        "rays, air and roads": prepare,
        "episodes": episodes,
        "agents and grid": lambda: model(0).grid,
    }


def measure(buildings: int) -> dict[str, float]:
    """Return the microseconds of each stage, and the peak of memory, for each building."""
    row = {}
    for name, work in stages(buildings, 1, _SCENARIOS).items():
        gc.collect()  # or a stage would pay for the garbage of the one before
        row[f"{name}, µs"] = 1e6 * seconds(work)
    row["episodes, µs"] /= _SCENARIOS
    tracemalloc.start()
    for work in stages(buildings, 2).values():
        work()
    row["peak memory, kB"] = tracemalloc.get_traced_memory()[1] / 1000
    tracemalloc.stop()
    return {name: value / buildings for name, value in row.items()}


def figures(options: Options) -> Iterator[Figure]:
    """Yield each stage of each size but the smallest."""
    for warm_up in stages(740, 3).values():
        warm_up()
    rows = {size: measure(size) for size in ((500, 740) if options.quick else (740, 7400, 74_000))}
    for small, large in itertools.pairwise(rows):
        for label, value in rows[large].items():
            name, _, unit = label.rpartition(", ")
            yield Figure(
                f"{name}, {large:,}", value, unit, f"{small:,}", rows[small][label], "as much"
            )
