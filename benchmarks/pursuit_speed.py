"""Time the pursuit world and the case learner against plain Mesa, on one core, in one run.

Run it from the root of the repository: ``python -m benchmarks.pursuit_speed``.
"""

import argparse
import time
from typing import Any

import mesa
import numpy as np
import pandas as pd

from benchmarks.plain_pursuit import CaseBase, PlainPursuit
from benchmarks.timing import seconds
from mesa_layered import CaseLearner
from mesa_layered.pursuit import CYCLES_PER_GENERATION, PredatorAgent, PursuitModel

WARM_GENERATIONS = 20
ROUNDS = 7
CASES = 380


class PlainPredator(PredatorAgent):
    """Changes nothing, but puts the model on its Python loop."""


class Watched(PursuitModel):
    """Looks at the grid after every step, so that every agent has to be moved on it."""

    def step(self) -> None:
        super().step()
        self.grid.is_cell_empty((0, 0))


def time_worlds(predators: int, size: int, seed: int) -> pd.DataFrame:
    """Time each way of stepping once the case bases have filled, taking turns to even out noise."""

    def ours(kind: type[PursuitModel] = PursuitModel, **settings: Any) -> PursuitModel:
        model = kind(predators=predators, size=size, generations=10**6, rng=seed, **settings)
        while model.cycles < WARM_GENERATIONS * CYCLES_PER_GENERATION:
            model.step()
        return model

    plain = PlainPursuit(predators, size, rng=seed)
    seconds(plain.step, WARM_GENERATIONS * CYCLES_PER_GENERATION)
    ways = {
        "a generation a step": (ours(), 200),
        "a cycle a step": (ours(cycles_per_step=1), 12 * CYCLES_PER_GENERATION),
        "the same, reading the grid": (ours(Watched, cycles_per_step=1), 6 * CYCLES_PER_GENERATION),
        "Python loop": (ours(predator_class=PlainPredator), 2),
        **{name: (ours(policy=name), 50) for name in ("fuzzy-ga", "esp", "layered-td")},
    }
    rates: dict[str, list[float]] = {name: [] for name in ("plain Mesa", *ways)}
    plain_cases = []
    for _ in range(ROUNDS):
        rates["plain Mesa"].append(1 / seconds(plain.step, CYCLES_PER_GENERATION))
        plain_cases.append(np.mean([predator.cases.size for predator in plain.predators]))
        for name, (model, steps) in ways.items():
            rates[name].append(model.cycles_per_step / seconds(model.step, steps))

    table = pd.DataFrame(rates).median().to_frame("cycles/s")
    table["times the baseline"] = table["cycles/s"] / table["cycles/s"].iloc[0]
    table["cases"] = [np.mean(plain_cases)] + [
        model.hooks.records["mean_cases"][WARM_GENERATIONS:].mean() for model, _ in ways.values()
    ]
    return table


def time_learners(seed: int) -> pd.DataFrame:
    """Time one ``act`` and ``reward`` on the same cases, for situations that are all new."""
    rng = np.random.default_rng(seed)
    stored = rng.uniform(-2, 2, (CASES, 4))
    situations = rng.uniform(-2, 2, (5000, 4)).tolist()
    plain = CaseBase(mesa.Model(rng=seed))
    for index, situation in enumerate(stored):
        plain.store(index, situation, 0)
    learners: dict[str, Any] = {"NumPy": plain}
    for preset in ("paper", "adaptive"):
        learners[preset] = CaseLearner(4, rng=seed, preset=preset)
        learners[preset].seed_from(lambda situation: 0, stored.tolist())

    def live(learner: Any) -> float:
        start = time.process_time()
        for situation in situations:
            learner.act(situation)
            learner.reward(7.0)
        return (time.process_time() - start) / len(situations) * 1e6

    rounds = [{name: live(learner) for name, learner in learners.items()} for _ in range(ROUNDS)]
    table = pd.DataFrame(rounds).median().to_frame("microseconds")
    table["times the baseline"] = table["microseconds"].iloc[0] / table["microseconds"]
    table["cases"] = [learner.size for learner in learners.values()]
    return table


def main() -> None:
    """Print both tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--predators", type=int, default=8)
    parser.add_argument("--size", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(f"Mesa {mesa.__version__}, {options.predators} predators, size {options.size}")
    print(time_worlds(options.predators, options.size, options.seed).round(1), end="\n\n")
    print(time_learners(options.seed).round(2))


if __name__ == "__main__":
    main()
