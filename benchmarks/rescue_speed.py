"""Time fires and episodes against plain NumPy and SciPy, on one core, in one run.

Run it from the root of the repository: ``python -m benchmarks.rescue_speed [--map PATH]``.
"""

import argparse
import itertools
from collections import defaultdict
from functools import partial
from typing import Any

import pandas as pd

from benchmarks.plain_fire import PlainFire
from benchmarks.timing import seconds
from mesa_layered.rescue import POLICIES, City, Fire, FireBrigadeAgent, RescueModel
from mesa_layered.rescue.fire import EPISODE
from mesa_layered.rescue.fire.rays import cast_rays
from mesa_layered.rescue.sources import city_from

SITE_SIZES = (20, 30, 40, 50, 60)


class PlainBrigade(FireBrigadeAgent):
    """Changes nothing, but puts the model on its Python loop."""


def time_all(city: City, seeds: int, site_sizes: list[int]) -> pd.DataFrame:
    """Time each piece of work once for each scenario, taking turns to even out noise."""
    plain = PlainFire(city)
    ids = city.fire_points or [city.buildings["id"][city.buildings["fireproof"].argmin()]]

    def plain_fire() -> None:
        plain.light([city.row_of(id_) for id_ in ids])
        for _ in range(EPISODE):
            plain.step()

    def our_fire() -> None:
        fire = Fire(city)
        fire.ignite(ids)
        fire.step(EPISODE)

    def episode(**settings: Any) -> None:
        RescueModel(map=city, **settings).run_model()

    ways: dict[str, dict[str, Any]] = {policy: {"policy": policy} for policy in POLICIES}
    ways["neuro-fuzzy, blockades"] = {"blockades": True}
    ways["neuro-fuzzy, a cycle a step"] = {"cycles_per_step": 1}
    ways["neuro-fuzzy, Python loop"] = {"brigade_class": PlainBrigade}
    for settings in ways.values():
        episode(site_size=site_sizes[0], rng=10**6, **settings)

    times = defaultdict(list)
    for seed, size in itertools.product(range(seeds), site_sizes):
        scenario: dict[str, Any] = {"site_size": size, "rng": seed}
        times["fire, NumPy and SciPy"].append(seconds(plain_fire))
        times["fire"].append(seconds(our_fire))
        grow = partial(RescueModel, map=city, policy="none", **scenario)
        times["growing a scenario, once for all policies"].append(seconds(grow))
        for name, settings in ways.items():
            times[f"episode, {name}"].append(seconds(partial(episode, **scenario, **settings)))
    times["casting the rays, once for a map"] = [seconds(partial(cast_rays, city), 3)]
    table = pd.DataFrame({"ms": {name: 1000 * sum(t) / len(t) for name, t in times.items()}})
    return table.assign(**{"times as fast as the baseline": table["ms"].iloc[0] / table["ms"]})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--map")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--site-sizes", type=int, nargs="+", default=list(SITE_SIZES))
    options = parser.parse_args()
    print(time_all(city_from(options.map), options.seeds, options.site_sizes).round(1).to_string())
