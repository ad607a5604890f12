"""The results of a comparison, and the tables that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from mesa_layered import checks
from mesa_layered.experiments.statistics import INTERVAL, mean_interval


@dataclass(frozen=True)
class Comparison:
    """What `compare` measured. One can also be made from the rows of ``mesa.batch_run``.

    Attributes:
        runs: A row for each policy, setting and seed.
        settings: The columns of ``runs`` that hold settings.
        metrics: The columns of ``runs`` that hold results.
        history: Each model's ``history``, if it has one, beside its policy, seed and settings.
    """

    runs: pd.DataFrame
    settings: Sequence[str]
    metrics: Sequence[str]
    history: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def swept(self) -> list[str]:
        """The settings that take more than one value."""
        return [name for name in self.settings if self.runs[name].nunique(dropna=False) > 1]

    def pooled(self) -> "Comparison":
        """Return the runs averaged over the settings, so that each seed counts once."""
        means = self.runs.groupby(["policy", "seed"], sort=False)[list(self.metrics)].mean()
        return Comparison(means.reset_index(), [], self.metrics)

    def summary(self) -> pd.DataFrame:
        """Return each metric's mean over seeds and its 95% interval, by policy and setting."""
        return self._intervals(self.runs)

    def differences(self, baseline: str) -> pd.DataFrame:
        """Return the same for each policy less ``baseline``, paired by seed."""
        checks.one_of("policy", baseline, list(self.runs["policy"].unique()))
        is_baseline = self.runs["policy"] == baseline
        pairs = self.runs[~is_baseline].merge(
            self.runs[is_baseline], on=["seed", *self.settings], suffixes=("", " of baseline")
        )
        for metric in self.metrics:
            pairs[metric] = pairs[metric].astype(float) - pairs[f"{metric} of baseline"]
        return self._intervals(pairs)

    def _intervals(self, runs: pd.DataFrame) -> pd.DataFrame:
        keys = ["policy", *self.settings]
        rows = [
            (*key, metric, *mean_interval(group[metric]))
            for key, group in runs.groupby(keys, sort=False, dropna=False)
            for metric in self.metrics
        ]
        return pd.DataFrame(rows, columns=[*keys, "metric", *INTERVAL])
