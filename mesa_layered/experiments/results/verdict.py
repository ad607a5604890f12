"""What a comparison shows, in plain words."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from mesa_layered._core import checks
from mesa_layered.experiments.results.measurements import Measurements
from mesa_layered.experiments.results.statistics import ALPHA
from mesa_layered.experiments.results.tables import by_setting, with_interval

_MOST_SETTINGS = 4  # beyond so many, one verdict for all is easier to read


class Verdict:
    """The findings on one metric, against a baseline or else against the best policy.

    Attributes:
        metric: The metric, or None if no run gave any.
        gaps: The differences behind the findings.
    """

    def __init__(self, comparison: Measurements, metric: str | None, baseline: str | None) -> None:
        self._failed, self._runs = len(comparison.failures), len(comparison.runs)
        self._baseline = baseline or comparison.baseline
        self.metric, self.gaps = metric or next(iter(comparison.metrics), None), pd.DataFrame()
        settings = len(list(by_setting(comparison.runs, comparison.swept)))
        self._pooling = f", averaged over {settings} settings" if settings > _MOST_SETTINGS else ""
        self.comparison = comparison.pooled() if self._pooling else comparison
        self._blank = 0
        if self.metric is not None:
            checks.one_of("metric", self.metric, comparison.metrics)
            values = comparison.runs[self.metric].to_numpy(float)
            self._blank = int((~np.isfinite(values)).sum()) - self._failed
            # The best is known only afterwards, so then all pairs count in the correction.
            self.gaps = self.comparison.differences(self._baseline, self.metric)

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        if self._failed:
            yield (
                f"{self._failed} of {self._runs} runs failed. "
                "They are left out, which may flatter their policies."
            )
        if self._blank > 0:
            yield (
                f"{self._blank} of {self._runs} runs gave no finite {self.metric}. "
                "They are left out, which may flatter their policies."
            )
        if self.metric is None:
            return
        yield from self._notes()
        if self.gaps.empty:
            yield "There is one policy, so there is nothing to tell apart."
            return
        runs, swept = self.comparison.runs, self.comparison.swept
        sign = -1 if self.metric in self.comparison.lower_is_better else 1
        heading = f"On {self.metric} ({'higher' if sign > 0 else 'lower'} is better){self._pooling}"
        for (label, gaps), (_, rows) in zip(
            by_setting(self.gaps, swept), by_setting(runs, swept), strict=True
        ):
            yield f"{heading}, with {label}:" if label else f"{heading}:"
            means = sign * rows.groupby("policy", sort=False)[self.metric].mean()
            centre = self._baseline or means.fillna(-math.inf).idxmax()
            for row in gaps.itertuples():
                if centre in (row.policy, row.baseline):
                    yield f"- {self._sentence(row, sign)}"
        if self._tests:
            corrected = f", and p is corrected for {self._tests} comparisons"
            yield f"Ranges are 95% confidence intervals{corrected if self._tests > 1 else ''}."

    @property
    def _tests(self) -> int:
        return int(self.gaps["p"].count())

    def _notes(self) -> Iterator[str]:
        """Say what the seeds did not do."""
        if timings := [x for x in self.comparison.timings if x in self.comparison.metrics]:
            yield f"The model reads the clock, so {', '.join(timings)} will not repeat for a seed."
        summary = self.comparison.summary().groupby("policy", sort=False)
        most = summary[["seeds", "observations"]].max()
        alike = most.index[(most["seeds"] > 1) & (most["observations"] == 1)]
        if len(alike):
            who = "The model" if len(alike) == len(most) else ", ".join(f"'{x}'" for x in alike)
            yield (
                f"{who} gave identical runs for all seeds, which count as one observation. That is "
                "right for a deterministic model. Otherwise, see that it uses its seed."
            )

    def _sentence(self, row: Any, sign: int) -> str:
        ahead = not sign * row.mean < 0
        first, second = (f"'{name}'" for name in (row.policy, row.baseline)[:: 1 if ahead else -1])
        if pd.isna(row.mean):
            return f"{first} and {second} have no seed in common that gave a number."
        low, high = sorted((end if row.mean >= 0 else -end) for end in (row.low, row.high))
        lead = with_interval(abs(row.mean), low, high)
        if row.observations == 1 < row.seeds and row.mean:
            return (
                f"{first} is ahead of {second} by {lead}. Every seed gave the same, so this is one "
                "observation, and it has no p-value."
            )
        if row.p_holm <= ALPHA:
            chance = row.p_improvement if ahead else 1 - row.p_improvement
            return (
                f"{first} beats {second} by {lead}, p = {row.p_holm:.2g}. "
                f"Its chance of the better run is {chance:.0%}."
            )
        if row.mean == 0 and not row.high > row.low:
            return f"{first} and {second} give the same result on every seed of the {row.seeds}."
        # Even a win on every seed has a p-value of 2 in 2**seeds.
        if row.observations < (needed := math.ceil(math.log2(2 * len(self.gaps) / ALPHA))):
            repeats = f" The {row.seeds} seeds gave only {row.observations} different runs."
            return (
                f"{first} leads {second} by {lead}, but to tell takes {needed} seeds or more."
                + (repeats if row.observations < row.seeds else "")
            )
        return (
            f"The data cannot tell {first} from {second}. Its lead is {lead}, p = {row.p_holm:.2g}."
        )
