"""Fires and episodes from Python, beside a fire with no brigades in plain NumPy and SciPy."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from benchmarks.baselines.plain_fire import PlainFire
from benchmarks.speed.figure import Figure, Options, seconds
from mesa_layered.rescue import City, Fire, FireBrigadeAgent, RescueModel, generate_city, load_map
from mesa_layered.rescue.fire import EPISODE
from mesa_layered.rescue.fire.rays import cast_rays

SITE_SIZES = (20, 30, 40, 50, 60)


class PlainBrigade(FireBrigadeAgent):
    """Changes nothing, but puts the model on its Python loop."""


def figures(options: Options) -> Iterator[Figure]:
    """Yield means over scenarios of every site size, in the default city and on each map."""
    if options.quick:
        yield from time_all(generate_city(60), 1, [2], ["sector"])
        return
    for city in (generate_city(), *map(load_map, options.maps)):
        yield from time_all(city, 6, list(SITE_SIZES), ["sector", "neuro-fuzzy", "evolved"])


def plain_fire(city: City) -> Callable[[], None]:
    """Return the baseline."""
    plain, rows = PlainFire(city), [city.row_of(id_) for id_ in _first_fires(city)]

    def burn() -> None:
        plain.light(rows)
        for _ in range(EPISODE):
            plain.step()

    return burn


def _first_fires(city: City) -> list[int]:
    return [*city.fire_points] or [city.buildings["id"][city.buildings["fireproof"].argmin()]]


def time_all(
    city: City, seeds: int, site_sizes: list[int], policies: list[str]
) -> Iterator[Figure]:
    """Time each piece of work once for each scenario, taking turns to even out noise."""

    def our_fire() -> None:
        fire = Fire(city)
        fire.ignite(_first_fires(city))
        fire.step(EPISODE)

    def episode(**settings: Any) -> None:
        RescueModel(map=city, **settings).run_model()

    ways: dict[str, dict[str, Any]] = {policy: {"policy": policy} for policy in policies}
    if "neuro-fuzzy" in policies:
        ways["neuro-fuzzy, a cycle a step"] = {"cycles_per_step": 1}
        ways["neuro-fuzzy, the Python loop"] = {"brigade_class": PlainBrigade}
    for settings in ways.values():
        episode(site_size=site_sizes[0], rng=10**6, **settings)

    times, plain = defaultdict(list), plain_fire(city)
    for seed, size in itertools.product(range(seeds), site_sizes):
        scenario: dict[str, Any] = {"site_size": size, "rng": seed}
        times["baseline"].append(seconds(plain))
        times["the same fire"].append(seconds(our_fire))
        grow = partial(RescueModel, map=city, policy="none", **scenario)
        times["growing a scenario"].append(seconds(grow))
        for name, settings in ways.items():
            times[name].append(seconds(partial(episode, **scenario, **settings)))
    times["casting the rays, once"] = [seconds(partial(cast_rays, city), 3)]
    means = {name: 1000 * sum(each) / len(each) for name, each in times.items()}
    baseline = means.pop("baseline")
    for name, mean in means.items():
        yield Figure(
            f"{str(city).partition(' (')[0]}: {name}", mean, "ms", "a fire in NumPy", baseline
        )
