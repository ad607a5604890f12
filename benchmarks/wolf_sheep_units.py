"""Measure learning sheep with rewards and senses in other units, and without the GAs.

Run it from the root of the repository: ``python -m benchmarks.wolf_sheep_units``.
"""

from typing import Any

from benchmarks.defaults import UNITS
from mesa_layered import Hooks, compare
from models.wolf_sheep.agents import LearningSheep
from models.wolf_sheep.model import WolfSheep


class RescaledSheep(LearningSheep):
    """Senses and is paid in its model's units."""

    model: "Rescaled"

    def senses(self) -> list[Any]:
        first, *rest = super().senses()
        return [first * self.model.units.get("feature_scale", 1), *rest]

    def payoff(self, ate: bool) -> float:
        units = self.model.units
        return super().payoff(ate) * units.get("reward_scale", 1) + units.get("reward_shift", 0)


class Rescaled(WolfSheep):
    """Wolf-sheep in other units."""

    def __init__(self, *, rng: int, gas: bool = True, **units: float) -> None:
        super().__init__(sheep_class=RescaledSheep, rng=rng)
        self.units = units
        if not gas:
            self.hooks = Hooks(self)


if __name__ == "__main__":
    summary = compare(Rescaled, UNITS | {"without the GAs": {"gas": False}}, seeds=20).summary()
    print(summary[summary["metric"] == "mean_sheep"].round(1).to_string(index=False))
