"""The metrics of a pursuit experiment, for each generation and for the whole experiment."""

import math
from collections.abc import Sequence

import pandas as pd

from mesa_layered.pursuit.world import CYCLES_PER_GENERATION, RUNS_PER_GENERATION, World

TEST_METRICS = ("test_capture_rate", "test_cycles")
METRICS = (
    "capture_rate",
    "early_capture_rate",
    "captures_per_run",
    "energy",
    "situation_value",
    *TEST_METRICS,
)
"""The results of a run."""

_COLUMNS = (
    "capture_rate",
    "captures_per_run",
    "energy",
    "situation_value",
    "energy_min",
    "energy_max",
)


class Results:
    """Records the score of each generation, and updates the metrics.

    Attributes:
        metrics: The value of each of `METRICS`, or NaN until it is known.
    """

    def __init__(self, generations: int) -> None:
        self.metrics = dict.fromkeys(METRICS, math.nan)
        self._early = max(1, generations // 10)
        self._rows: list[tuple[float, ...]] = []
        # Running totals give the mean of any range of generations without a loop.
        self._totals = [(0.0, 0.0, 0.0, 0.0)]

    def keep_up(self, world: World, cycles: int) -> None:
        """If a generation ends after ``cycles`` cycles, record its score and reset the counts."""
        if cycles % CYCLES_PER_GENERATION:
            return
        _, _, runs_with_capture, captures, value = world.games["score"].item()
        gains = world.bodies["gain"][: world.games["n_predators"].item()].tolist()
        world.games["score"] = world.bodies["gain"] = 0

        # Python 3.12 changed how sum() rounds, but fsum is the same in all versions.
        score = (runs_with_capture, captures, math.fsum(gains) / len(gains), value)
        self._rows.append((*_rates(score, 1), min(gains), max(gains)))
        self._totals.append(tuple([a + b for a, b in zip(self._totals[-1], score, strict=True)]))  # type: ignore[arg-type]

        done = len(self._rows)
        late = max(1, done // 5)
        recent = [a - b for a, b in zip(self._totals[done], self._totals[done - late], strict=True)]
        self.metrics.update(zip(_COLUMNS, _rates(recent, late), strict=False))
        if done <= self._early:
            self.metrics["early_capture_rate"] = _rates(self._totals[done], done)[0]

    def history(self) -> pd.DataFrame:
        """Return a row for each generation."""
        frame = pd.DataFrame(self._rows, columns=list(_COLUMNS))
        frame.insert(0, "generation", range(1, len(frame) + 1))
        return frame


def read_test(world: World) -> dict[str, float]:
    """Return `TEST_METRICS` for a world that has played its test runs."""
    cycles, runs, runs_with_capture, _, _ = world.games["score"].item()
    return dict(zip(TEST_METRICS, (runs_with_capture / runs, cycles / runs), strict=True))


def _rates(totals: Sequence[float], generations: int) -> tuple[float, ...]:
    runs_with_capture, captures, energy, value = totals
    runs, cycles = generations * RUNS_PER_GENERATION, generations * CYCLES_PER_GENERATION
    return runs_with_capture / runs, captures / runs, energy / generations, value / cycles
