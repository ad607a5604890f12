"""A step of our PettingZoo environments, beside PettingZoo's own pursuit."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pettingzoo.sisl.pursuit.pursuit import parallel_env

from benchmarks.speed.figure import Figure, Options, seconds
from mesa_layered.rl import PursuitEnv, RescueEnv


def microseconds(env: Any, steps: int) -> float:
    """Play random actions, resets included."""
    drawn = np.random.default_rng(0).integers(4, size=(steps, len(env.possible_agents)))
    actions = [dict(zip(env.possible_agents, row, strict=True)) for row in drawn]

    def play() -> None:
        env.reset(seed=0)
        for chosen in actions:
            if not env.agents:
                env.reset()
            env.step(chosen)

    return 1e6 * seconds(play) / steps


def figures(options: Options) -> Iterator[Figure]:
    """Yield pursuit in two sizes, and rescue."""
    rounds, scale = (1, 1) if options.quick else (5, 40)
    for size, predators in ((40, 32), (20, 8)):
        ours = PursuitEnv(size=size, predators=predators)
        theirs = parallel_env(
            x_size=size, y_size=size, n_pursuers=predators, n_evaders=1, max_cycles=200
        )
        times = [
            (microseconds(ours, 500 * scale), microseconds(theirs, 10 * scale))
            for _ in range(rounds)
        ]
        own, peer = np.median(times, axis=0)
        yield Figure(f"{predators} predators on size {size}", own, "µs", "PettingZoo's", peer)
    own = min(microseconds(RescueEnv(), 75 * scale) for _ in range(2))
    yield Figure("rescue, 8 brigades", own, "µs", "PettingZoo's 8 predators", peer)
