"""The sets of rules that a case learner can follow."""

import math
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, TypeAlias

from mesa_layered._core import checks


@dataclass(frozen=True, kw_only=True)
class AdaptivePreset:
    """Rules that work whatever the scale of the features and rewards. They are the default.

    Attributes:
        threshold: The distance from all stored situations at which a new one is stored, in standard
            deviations per feature, from 0. It shrinks while the insertion budget is not used.
        growth: The growth of the insertion budget, from 0. Decision ``t`` adds ``growth / sqrt(t)``
            to the number of new situations that may be stored.
        exploration: The exploration coefficient of the upper confidence bound (UCB), from 0.
            Unless it is 0, up to 0.5% of the actions are also random, to notice a change.
        memory: The number of rewards, from 1, up to which a case's fitness is their mean. After
            that it is a moving average with the learning rate ``1 / memory``.
        discount: The discount factor (gamma), from 0 to 1. A case also earns this share of the best
            fitness in the next situation, so rewards may come late. End each episode with
            ``last=True``, or with ``truncated=True`` at a time limit.
    """

    threshold: float = 0.5
    growth: float = 2.0
    exploration: float = 0.4
    memory: int = 100
    discount: float = 0.0

    _epsilon: ClassVar[float] = 0.005

    def __post_init__(self) -> None:
        for name in ("threshold", "growth", "exploration"):
            checks.number(name, getattr(self, name), 0, 10**6)
        checks.whole_number("memory", self.memory, 1)
        checks.number("discount", self.discount, 0, 1)

    def settings(self, cap: int) -> dict[str, Any]:
        """Return the values that the compiled rules read."""
        # No constant suits rewards of unknown scale, so an untried case ranks last.
        untried = -math.inf
        return asdict(self) | {
            "adaptive": True,
            "epsilon": self._epsilon if self.exploration else 0.0,
            "kept": cap * 9 // 10,
            "offspring_fitness": untried,
        }


@dataclass(frozen=True, kw_only=True)
class FuzzyPreset(AdaptivePreset):
    """Adaptive rules with fuzzy cases: all those near a situation have a say, by how well they fit.

    Attributes:
        reach: The bandwidth of the kernel, from 0.01, as a multiple of the distance of the second
            nearest situation. A case's weight falls to 0 over that distance beyond the nearest.
        lent: The largest weight of a neighbour, in uses, from 0. The nearest case weighs up
            to ``memory`` uses, so experience of the situation itself comes to count most.
    """

    exploration: float = 1.0
    reach: float = 2.0
    lent: int = 20

    _epsilon: ClassVar[float] = 0.003  # neighbours share what one of them finds

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("reach", self.reach, 0.01, 10**6)
        checks.whole_number("lent", self.lent, 0)

    def settings(self, cap: int) -> dict[str, Any]:
        """Return the values that the compiled rules read."""
        return super().settings(cap) | {"bandwidth": self.reach, "max_neighbour_uses": self.lent}


@dataclass(frozen=True, kw_only=True)
class PaperPreset:
    """The rules of "Using Layered GA in Multi-agent Learning", by Nouri and Habibi.

    They suit one scale: features that are small whole numbers, and good actions that pay
    about 10.

    Attributes:
        threshold: The constant of equation 1, a case's reach in L1 distance.
        threshold_slope: The factor on fitness in equation 1.
        inheritance_slope: The factor on fitness in equation 2, a case's chance to be inherited.
        offspring_fitness: The fitness of a case until its first reward. The paper gives no
            value; with this one, equation 2 passes on the quarter that the paper intends.
    """

    threshold: float = 3.0
    threshold_slope: float = 0.2
    inheritance_slope: float = 0.05
    offspring_fitness: float = 5.0

    def __post_init__(self) -> None:
        for name in ("threshold", "threshold_slope", "inheritance_slope"):
            checks.number(name, getattr(self, name), 0, 10**100)
        checks.number("offspring_fitness", self.offspring_fitness)

    def settings(self, cap: int) -> dict[str, Any]:
        """Return the values that the compiled rules read."""
        return asdict(self) | {"adaptive": False, "kept": cap // 2, "memory": 2**62}


Preset: TypeAlias = AdaptivePreset | PaperPreset

PRESETS: dict[str, type[Preset]] = {
    "adaptive": AdaptivePreset,
    "fuzzy": FuzzyPreset,
    "paper": PaperPreset,
}


def as_preset(preset: str | Preset) -> Preset:
    """Return the preset with this name, or the preset itself."""
    if isinstance(preset, AdaptivePreset | PaperPreset):
        return preset
    return PRESETS[checks.one_of("preset", preset, PRESETS)]()
