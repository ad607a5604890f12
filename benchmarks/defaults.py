"""Score the default learner on unrelated tasks, with rewards and features in other units.

Run it from the root of the repository: ``python -m benchmarks.defaults``. A score of 0 is
random play and 1 is perfect play, over the second half of a life.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import mesa
import numpy as np
import pandas as pd

from mesa_layered import CaseLearner, Hooks, InnerGA


class Life(NamedTuple):
    """For each step: the situation, what each action pays on average, and what it pays then."""

    situations: np.ndarray
    expected: np.ndarray
    paid: np.ndarray


Task = Callable[[np.random.Generator, int], Life]


def steering(rng: np.random.Generator, steps: int) -> Life:
    """Step in the one of four directions that best nears a target, for a noisy reward."""
    targets = rng.normal(size=(steps, 2))
    progress = np.hstack([targets, -targets])
    expected = 1.0 * (progress == progress.max(axis=1, keepdims=True))
    return Life(targets, expected, expected + rng.normal(0, 0.3, (steps, 1)))


def pricing(rng: np.random.Generator, steps: int) -> Life:
    """Pick one of ten prices, knowing the buyers' wealth and their number."""
    market = rng.uniform(size=(steps, 2))
    prices = np.linspace(0.1, 1, 10)
    demand = np.clip(1 - prices / (0.3 + 1.5 * market[:, :1]), 0, None) * (1 + 2 * market[:, 1:])
    return Life(market, prices * demand, prices * demand + rng.normal(0, 0.08, (steps, 1)))


def advertising(rng: np.random.Generator, steps: int) -> Life:
    """Show one of four adverts to nine kinds of visitor, who click or do not."""
    visitors = rng.integers(3, size=(steps, 2))
    chances = rng.uniform(0, 0.5, (3, 3, 4))[visitors[:, 0], visitors[:, 1]]
    return Life(1.0 * visitors, chances, 1.0 * (rng.random(chances.shape) < chances))


def sorting(rng: np.random.Generator, steps: int) -> Life:
    """Sort items into three bins by two of their eight features; the rest are distractions."""
    items = rng.uniform(-1, 1, (steps, 8))
    right = np.eye(3)[1 * (items[:, 0] > 0) + (items[:, 0] + items[:, 5] > 0.6)]
    return Life(items, right, right)


TASKS = (steering, pricing, advertising, sorting)

UNITS: dict[str, dict[str, float]] = {
    "as given": {},
    "rewards x 1000": {"reward_scale": 1000},
    "rewards x 0.001": {"reward_scale": 0.001},
    "rewards - 500": {"reward_shift": -500},
    "a feature x 100": {"feature_scale": 100},
}


def score(
    task: Task,
    seed: int,
    *,
    steps: int = 10_000,
    reward_scale: float = 1,
    reward_shift: float = 0,
    feature_scale: float = 1,
    preset: str = "adaptive",
    inner_ga: bool = False,
    make: Callable[[int, Any], Any] | None = None,
) -> float:
    """Let one learner live, and return its score. ``make(n_actions, rng)`` gives another kind."""
    situations, expected, paid = task(np.random.default_rng(seed), steps)
    situations[:, 1] *= feature_scale
    model = mesa.Model(rng=seed)
    agent: Any = mesa.Agent(model)
    agent.learner = (
        make(expected.shape[1], seed)
        if make
        else CaseLearner(expected.shape[1], rng=seed, preset=preset)
    )
    hooks = Hooks(model, *[InnerGA(mesa.Agent)] * inner_ga)
    actions = []
    for situation, payouts in zip(situations, paid * reward_scale + reward_shift, strict=True):
        actions.append(agent.learner.act(situation))
        agent.learner.reward(payouts[actions[-1]])
        hooks.step()
    late = slice(steps // 2, None)
    got, blind, best = expected[np.arange(steps), actions], expected.mean(1), expected.max(1)
    return float((got - blind)[late].sum() / (best - blind)[late].sum())


def main() -> None:
    """Print the mean score of 20 seeds for each task and variation."""
    variations: dict[str, dict[str, Any]] = {
        **UNITS,
        "with InnerGA": {"inner_ga": True},
        "paper preset": {"preset": "paper"},
        "paper preset with InnerGA": {"preset": "paper", "inner_ga": True},
    }
    seeds = range(100, 120)
    table = {
        task.__name__: {
            name: np.mean([score(task, seed, **options) for seed in seeds])
            for name, options in variations.items()
        }
        for task in TASKS
    }
    print(pd.DataFrame(table).round(2))


if __name__ == "__main__":
    main()
