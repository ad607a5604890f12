"""The sets of rules that a case learner can follow."""

import math
from dataclasses import asdict, dataclass
from typing import Any, TypeAlias

from mesa_layered import checks


@dataclass(frozen=True, kw_only=True)
class AdaptivePreset:
    """Rules that work whatever the scale of the features and rewards. They are the default.

    Attributes:
        threshold: How far a situation must be from all stored ones to be stored too, in
            standard deviations per feature. It shrinks while the allowance goes unspent.
        growth: Decision ``t`` adds ``growth / sqrt(t)`` to the allowance of new situations.
        exploration: How readily an action with a lower but less certain fitness is tried.
        memory: Fitness is the mean of a case's rewards up to this many, and from then on a
            moving average, which follows a changing world.
        discount: Above 0, a case also earns this share of the best fitness in the situation that
            it leads to, so rewards may come late. End each episode with ``last=True``.
    """

    threshold: float = 0.5
    growth: float = 2.0
    exploration: float = 0.4
    memory: int = 100
    discount: float = 0.0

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
            "kept": cap * 9 // 10,
            "offspring_fitness": untried,
        }


@dataclass(frozen=True, kw_only=True)
class FuzzyPreset(AdaptivePreset):
    """Adaptive rules with fuzzy cases: all those near a situation have a say, by how well they fit.

    Attributes:
        reach: A case fits less the further it lies beyond the nearest, and not at all from this
            many times the distance of the second nearest.
        lent: The most uses that count for any case but the nearest, so that experience of the
            very situation prevails in the end.
    """

    exploration: float = 1.0
    reach: float = 2.0
    lent: int = 20

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("reach", self.reach, 0.01, 10**6)
        checks.whole_number("lent", self.lent, 0)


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
