"""Time our pursuit environment against PettingZoo's own, on one core, in one run.

Run it from the root of the repository: ``python -m benchmarks.environment_speed``. PettingZoo's
pursuit needs ``pettingzoo[sisl]``.
"""

from typing import Any

import numpy as np
from pettingzoo.sisl.pursuit.pursuit import parallel_env

from benchmarks.timing import seconds
from mesa_layered.rl import PursuitEnv, RescueEnv


def steps_per_second(env: Any, steps: int) -> float:
    """Play random actions, resets included."""
    drawn = np.random.default_rng(0).integers(4, size=(steps, len(env.possible_agents)))
    actions = [dict(zip(env.possible_agents, row, strict=True)) for row in drawn]

    def play() -> None:
        env.reset(seed=0)
        for chosen in actions:
            if not env.agents:
                env.reset()
            env.step(chosen)

    return steps / seconds(play)


if __name__ == "__main__":
    for size, predators in ((20, 8), (40, 32)):
        ours = PursuitEnv(size=size, predators=predators)
        theirs = parallel_env(
            x_size=size, y_size=size, n_pursuers=predators, n_evaders=1, max_cycles=200
        )
        rounds = [(steps_per_second(ours, 20_000), steps_per_second(theirs, 400)) for _ in range(5)]
        fast, slow = np.median(rounds, axis=0)
        print(
            f"{predators} on size {size}: {fast:,.0f} steps/s, {fast / slow:.0f} times {slow:,.0f}"
        )
    print(f"Rescue: {max(steps_per_second(RescueEnv(), 3000) for _ in range(2)):,.0f} steps/s")
