"""Measure `layered-ga` with one reading of the paper changed at a time.

Run it from the root of the repository: ``python -m benchmarks.pursuit_readings``.
"""

import dataclasses
from typing import Any

from mesa_layered import PaperPreset, compare
from mesa_layered.pursuit import PAPER_OUTER_GA, PredatorAgent, PursuitModel


class AllSeeing(PredatorAgent):
    """Senses the whole offset to the prey and to every teammate."""

    def sense(self) -> list[int]:
        x, y = self.pos
        size = self.model.grid.width
        others = [agent for agent in (self.model.prey, *self.model.predators) if agent is not self]
        ways = [way for other in others for way in (other.pos[0] - x, other.pos[1] - y)]
        return [(way + size // 2) % size - size // 2 for way in ways]


def spend_energy(predator: PredatorAgent) -> float:
    """Judge a predator by the last generation alone."""
    energy, predator.energy = predator.energy, 0
    return energy


# Dividing the rewards by 100 is the same as dividing the slopes by 100, and multiplying the rest.
UNSCALED = PaperPreset(threshold_slope=0.002, inheritance_slope=0.0005, offspring_fitness=500)

READINGS: dict[str, dict[str, Any]] = {
    "our reading": {},
    "unscaled rewards": {"preset": UNSCALED},
    "every offset, unclipped (100 generations)": {"predator_class": AllSeeing, "generations": 100},
    "energy reset each generation": {
        "outer_ga": dataclasses.replace(PAPER_OUTER_GA, fitness=spend_energy)
    },
    "cap=100": {"cap": 100},
    "preset=adaptive": {"preset": "adaptive"},
    "obstacles=0": {"obstacles": 0},
    "sensing_range=4": {"sensing_range": 4},
    "turn_based=True": {"turn_based": True},
    "walls=True": {"walls": True},
    "capture_by_collision=True": {"capture_by_collision": True},
    **{f"prey={habit}": {"prey": habit} for habit in ("resting", "straight", "fleeing")},
}

if __name__ == "__main__":
    summary = compare(PursuitModel, READINGS, seeds=8, settings={"test_runs": 0}).summary()
    rates = summary[summary["metric"] == "capture_rate"].set_index("policy")
    print((100 * rates[["mean", "margin"]]).round(1))
