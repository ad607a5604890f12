"""Evolve the rescue policy ``evolved`` from its first guess. It takes 6 minutes on two cores.

Run it from the root of the repository: ``python -m benchmarks.evolved_training KOBE SAKAE``.
"""

import argparse
from typing import Any

from mesa_layered import LayerStack, evolve
from mesa_layered.rescue import City, RescueModel, generate_city, load_map
from mesa_layered.rescue.policies.evolved import FILE, first_guess

# The map, the size of a site and the number of sites. Neither VC nor the default city is here.
DRILLS = [
    *(("kobe", size, 1) for size in (20, 30, 40, 45, 50, 60)),
    ("kobe", 10, 3),
    ("kobe", 15, 3),
    ("generated", 30, 1),
    ("generated", 50, 1),
    ("generated", 10, 3),
    ("sakae", 15, 1),
]
_ROUNDS = ((0.2, 25), (0.1, 25))  # the spread and the generations of each


class Drill(RescueModel):
    """One of `DRILLS`, from an ignition point that no test has. Odd seeds have blockades."""

    def __init__(self, *, policy: LayerStack, maps: dict[str, City], drill: int, rng: int) -> None:
        name, size, sites = DRILLS[drill]
        scenario: dict[str, Any] = {"site_size": size, "sites": sites, "blockades": rng % 2 == 1}
        super().__init__(policy=policy, map=maps[name], training=True, rng=rng, **scenario)


def main() -> None:
    """Evolve in rounds, and write the stack."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kobe", type=load_map)
    parser.add_argument("sakae", type=load_map)
    parser.add_argument("--out", default=FILE)
    options = parser.parse_args()
    maps = {"kobe": options.kobe, "sakae": options.sakae, "generated": generate_city(seed=1)}
    stack = first_guess()
    for number, (spread, generations) in enumerate(_ROUNDS):
        found = evolve(
            Drill,
            "lost_fraction",
            policy={"policy": stack, "maps": maps},
            settings={"drill": range(len(DRILLS))},
            spread=spread,
            generations=generations,
            population=40,
            seeds=3,
            seed=number,
        )
        print(found.check.verdict())
        stack = found.stack
    stack.save(options.out)


if __name__ == "__main__":
    main()
