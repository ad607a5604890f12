"""The table for late rewards, on three classic control tasks of Gymnasium."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from benchmarks.league.entrants import ENTRANTS, Entrant
from benchmarks.league.running import markdown, run_all

STEPS = 20_000
DISCOUNT = 0.99
TEST_EPISODES = 10
ENVIRONMENTS = {
    "CartPole-v1": (20, 500),
    "Acrobot-v1": (-500, -80),
    "MountainCar-v0": (-200, -100),
}
"""Roughly the returns of random and of good play, which put the three on one scale for tuning."""


def late_table(names: Sequence[str], seeds: range, workers: int) -> str:
    """Train and test the entrants, and return the table in Markdown."""
    rows = [["", *ENVIRONMENTS]]
    for name in names:
        by_environment = returns(ENTRANTS[name], seeds, workers)
        cells = [f"{np.median(x):.0f} ({x.min():.0f} to {x.max():.0f})" for x in by_environment]
        rows.append([name, *cells])
    return (
        f"The mean frozen return of {TEST_EPISODES} test episodes after {STEPS:,} steps: its "
        f"median over seeds {seeds[0]} to {seeds[-1]}, and its range.\n\n{markdown(rows)}"
    )


def returns(entrant: Entrant, seeds: range, workers: int) -> np.ndarray:
    """Return the mean test returns, with a row per environment and a column per seed."""
    jobs = [(entrant, environment, seed) for environment in ENVIRONMENTS for seed in seeds]
    return np.reshape(run_all(_train_and_test, jobs, workers), (len(ENVIRONMENTS), len(seeds)))


def _train_and_test(entrant: Entrant, environment: str, seed: int) -> float:
    import gymnasium

    rng = np.random.default_rng(seed)
    # Training is seeded from below 2**30 and the tests from above, so no test was ever played.
    training_seed = int(rng.integers(2**29))
    test_seeds = rng.integers(2**30, 2**31, TEST_EPISODES).tolist()

    world: Any = gymnasium.make(environment)
    if entrant.train:
        act, reward = entrant.train(environment, STEPS, DISCOUNT, training_seed), None
    else:
        assert entrant.late is not None
        learner = entrant.late(int(world.action_space.n), rng=rng, discount=DISCOUNT)
        _train(learner, world, training_seed)
        learner.frozen = True
        act, reward = learner.act, learner.reward
    return float(np.mean([_test(act, reward, world, each) for each in test_seeds]))


def _train(learner: Any, world: Any, seed: int) -> None:
    situation, _ = world.reset(seed=seed)
    for step in range(1, STEPS + 1):
        situation, amount, terminated, truncated, _ = world.step(learner.act(situation))
        truncated = truncated or step == STEPS
        learner.reward(amount, last=terminated, truncated=truncated)
        if terminated or truncated:
            situation, _ = world.reset()


def _test(
    act: Callable[[Any], int], reward: Callable[..., None] | None, world: Any, seed: int
) -> float:
    """Return the sum of one episode's rewards. A frozen learner still hears where it ends."""
    situation, _ = world.reset(seed=seed)
    total, terminated, truncated = 0.0, False, False
    while not (terminated or truncated):
        situation, amount, terminated, truncated, _ = world.step(act(situation))
        total += amount
        if reward:
            reward(amount, last=terminated, truncated=truncated)
    return total
