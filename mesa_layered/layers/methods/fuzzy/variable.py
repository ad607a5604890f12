"""Linguistic variables: a range of numbers, and terms that each fit part of it."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats

_MAX_POINTS = 1_000_000
_MAX_TERMS = 50  # each needs a bit of a float
_SAMPLES = 101


class FuzzyVariable:
    """Terms as scikit-fuzzy makes them: memberships at each point of a universe.

    Between points a membership is a straight line, and beyond the ends it stays level.

    Examples:
        >>> import skfuzzy
        >>> degrees = np.arange(41)
        >>> heat = FuzzyVariable(degrees, {"warm": skfuzzy.trimf(degrees, [10, 20, 30])})
        >>> heat.memberships(12.5)
        {'warm': 0.25}

    Args:
        universe: Two or more rising numbers.
        terms: For each term, a membership from 0 to 1 at each of those numbers.
    """

    def __init__(self, universe: ArrayLike, terms: Mapping[str, ArrayLike]) -> None:
        self.universe = _points("The universe", universe)
        if not (np.diff(self.universe) > 0).all():
            raise ValueError("The universe must rise from each number to the next.")
        if not isinstance(terms, Mapping) or not terms:
            raise TypeError(f"terms must be a dict from names to memberships, got {terms!r}.")
        checks.whole_number("The number of terms", len(terms), 1, _MAX_TERMS)
        self.terms = MappingProxyType(
            {str(name): self._term(name, levels) for name, levels in terms.items()}
        )

    @classmethod
    def from_peaks(
        cls, peaks: Mapping[str, float], within: tuple[float, float] | None = None
    ) -> Self:
        """Make triangles that each fall to 0 at the next peak. The outer two stay at 1 outward.

        Examples:
            >>> FuzzyVariable.from_peaks({"near": 10, "far": 30}).memberships(15)
            {'near': 0.75, 'far': 0.25}

        Args:
            peaks: Where each term is wholly true, in rising order.
            within: The ends of the universe, by default the outer peaks. An output stays in it.
        """
        checks.subclass("The class of peaks", type(peaks), Mapping)
        places = [checks.number(f"The peak of {name}", peak) for name, peak in peaks.items()]
        low, high = within or (min(places, default=0), max(places, default=0))
        if len(places) < 2 or (np.diff(places) <= 0).any() or low > places[0] or high < places[-1]:
            raise ValueError(
                f"Give two or more rising peaks, within {low} to {high}, got {dict(peaks)}."
            )
        universe = np.union1d(np.linspace(low, high, _SAMPLES), places)
        shapes = [np.interp(universe, places, heights) for heights in np.eye(len(places))]
        return cls(universe, dict(zip(peaks, shapes, strict=True)))

    def memberships(self, value: float) -> dict[str, float]:
        """Return how well a number fits each term."""
        return {k: float(np.interp(value, self.universe, v)) for k, v in self.terms.items()}

    def stretched(self, steps: Floats) -> Self:
        """Move the terms along, keeping their order.

        The first step shifts the universe by quarters of its span. Each other is the logarithm of
        how much one part of it is stretched, from the lowest to the highest.
        """
        start, span, gaps = self.universe[0], np.ptp(self.universe), np.diff(self.universe)
        knots = start + span * np.linspace(0, 1, len(steps) - 1)
        gaps *= np.exp(np.interp(self.universe[:-1] + gaps / 2, knots, steps[1:].clip(-5, 5)))
        return type(self)(start + steps[0] * span / 4 + np.r_[0, gaps.cumsum()], dict(self.terms))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.universe, dict(self.terms))

    def _term(self, name: str, memberships: ArrayLike) -> Floats:
        levels = _points(f"The term {name!r}", memberships)
        if len(levels) != len(self.universe) or levels.min() < 0 or not 0 < levels.max() <= 1:
            raise ValueError(
                f"The term {name!r} needs a membership from 0 to 1, not all 0, for each of the "
                f"{len(self.universe)} points of its universe."
            )
        return levels


def _points(name: str, values: ArrayLike) -> Floats:
    points = np.array(checks.finite_array(name, values))
    if points.ndim != 1 or not 2 <= len(points) <= _MAX_POINTS:
        raise ValueError(f"{name} needs 2 to {_MAX_POINTS:,} numbers, got shape {points.shape}.")
    points.flags.writeable = False
    return points
