"""Linguistic variables: a universe of numbers, and a membership function for each term."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats

_MAX_POINTS = 1_000_000
_MAX_TERMS = 50  # inference marks each term with one bit of a float
_SAMPLES = 101


class FuzzyVariable:
    """A linguistic variable. As in scikit-fuzzy, each term is sampled on a universe of points.

    Between two points the membership is interpolated linearly. Beyond the ends of the universe it
    is constant.

    Examples:
        >>> import skfuzzy
        >>> degrees = np.arange(41)
        >>> heat = FuzzyVariable(degrees, {"warm": skfuzzy.trimf(degrees, [10, 20, 30])})
        >>> heat.memberships(12.5)
        {'warm': 0.25}

    Args:
        universe: Two or more numbers in increasing order.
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
        """Make triangular terms that fall to 0 at the neighbouring peaks.

        The first and the last term are shoulders: they stay at 1 beyond their peaks.

        Examples:
            >>> FuzzyVariable.from_peaks({"near": 10, "far": 30}).memberships(15)
            {'near': 0.75, 'far': 0.25}

        Args:
            peaks: For each term, the value at which its membership is 1, in increasing order.
            within: The ends of the universe; by default the outer peaks. An output stays within
                them.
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
        """Return the membership of a value in each term."""
        return {k: float(np.interp(value, self.universe, v)) for k, v in self.terms.items()}

    def stretched(self, steps: Floats) -> Self:
        """Return a variable whose terms are shifted and stretched, but keep their order.

        The first step shifts the universe, in units of a quarter of its span. Each other step is
        the logarithm of the factor that stretches one part of the universe, from the lowest part to
        the highest.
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
