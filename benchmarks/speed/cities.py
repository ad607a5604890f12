"""Time and memory for each building, beside those in a city of a tenth of the size."""

import itertools
import tracemalloc
from collections.abc import Callable, Iterator

from benchmarks.speed.figure import Figure, Options, seconds
from mesa_layered.rescue import RescueModel, generate_city, neuro_fuzzy
from mesa_layered.rescue.fire.physics import physics_of
from mesa_layered.rescue.roads import roads_of
from mesa_layered.rescue.town import town_of


def stages(buildings: int, seed: int) -> dict[str, Callable[[], object]]:
    """Return the work of some episodes in a new city, piece by piece."""
    stack = neuro_fuzzy()

    def prepare() -> None:
        city = generate_city(buildings, seed)
        physics_of(city), town_of(city), roads_of(city, False)

    def model(scenario: int) -> RescueModel:
        return RescueModel(policy=stack, map=generate_city(buildings, seed), rng=scenario)

    def episodes() -> None:
        for scenario in range(10):
            model(scenario).run_model()

    return {
        "generating": lambda: generate_city(buildings, seed),
        "rays, air and roads": prepare,
        "ten episodes": episodes,
        "agents and grid": lambda: model(0).grid,
    }


def measure(buildings: int) -> dict[str, float]:
    """Return the microseconds of each stage, and the peak of memory, for each building."""
    row = {f"{name}, µs": 1e6 * seconds(work) for name, work in stages(buildings, 1).items()}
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
