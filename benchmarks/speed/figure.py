"""What every part of the speed benchmark yields, and how it keeps time."""

import dataclasses
import time
from collections.abc import Callable, Sequence
from pathlib import Path

_RATES = ("frames/s",)


@dataclasses.dataclass(frozen=True)
class Options:
    """What the command was given.

    Attributes:
        maps: Folders of real maps, to time besides generated cities.
        quick: Whether to do so little that it only shows that everything runs.
    """

    maps: Sequence[Path] = ()
    quick: bool = False


@dataclasses.dataclass(frozen=True)
class Figure:
    """A measurement, beside that of a baseline in the same run.

    Attributes:
        kind: ``"faster"`` if the ratio is of speeds, or ``"as much"`` if it is of the values.
    """

    name: str
    value: float
    unit: str
    baseline: str
    baseline_value: float
    kind: str = "faster"

    @property
    def ratio(self) -> float:
        """How many times faster it is, or how many times as much."""
        is_cost = self.kind == "faster" and self.unit not in _RATES
        return self.baseline_value / self.value if is_cost else self.value / self.baseline_value

    def __str__(self) -> str:
        words = "as fast as" if self.kind == "faster" else "that of"
        return (
            f"{self.name:<52}{_short(self.value):>8} {self.unit:<9}{_short(self.ratio):>6} times "
            f"{words} {self.baseline} ({_short(self.baseline_value)})"
        )


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """Return the CPU time of one call, averaged over ``repeats``."""
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats


def _short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
