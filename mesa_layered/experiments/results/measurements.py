"""The runs of a comparison, and the statistics that follow from them."""

import dataclasses
import functools
import inspect
import itertools
import math
import numbers
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats
from mesa_layered.experiments.results import statistics
from mesa_layered.experiments.results.statistics import UNBOUNDED

Ranges: TypeAlias = Mapping[str, tuple[float, float]]

_CENTRES = ["mean", "low", "high", "iqm", "iqm_low", "iqm_high", "margin", "median"]
_GAPS = ["mean", "low", "high", "margin", "seeds", "observations", "p_improvement", "p"]
_FAILURES = ["policy", "seed", "traceback"]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Measurements:
    """The data and the statistics of a `Comparison`, which describes the attributes."""

    runs: pd.DataFrame
    settings: Sequence[str]
    metrics: Sequence[str]
    lower_is_better: Collection[str] = ()
    baseline: str | None = None
    history: pd.DataFrame = dataclasses.field(default_factory=pd.DataFrame)
    failures: pd.DataFrame = dataclasses.field(
        default_factory=lambda: pd.DataFrame(columns=_FAILURES)
    )
    about: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    folder: Path | None = None
    metric_ranges: Ranges = dataclasses.field(default_factory=dict)
    timings: Sequence[str] = ()

    @property
    def swept(self) -> list[str]:
        """The settings that take more than one value."""
        return [name for name in self.settings if self.runs[name].nunique(dropna=False) > 1]

    def pooled(self) -> Self:
        """Return the runs averaged over the settings, so that each seed counts once."""
        by_seed = self.runs.groupby(["policy", "seed"], sort=False)[list(self.metrics)]
        means = by_seed.mean().where(by_seed.count().eq(by_seed.size(), axis=0))
        failures = self.failures.drop_duplicates(["policy", "seed"])
        return dataclasses.replace(self, runs=means.reset_index(), settings=[], failures=failures)

    def summary(self) -> pd.DataFrame:
        """Return a row for each policy, setting and metric.

        It has the ``mean`` and the interquartile mean, ``iqm``, with their 95% confidence
        intervals; the ``margin`` for a mean ± margin, by Student's t; the ``median``; the ``seeds``
        that gave a number; the ``observations`` among them, where runs that repeat each other
        count once; and how many runs ``failed``.
        """
        return self._summary.copy()

    def differences(self, baseline: str | None = None, metric: str | None = None) -> pd.DataFrame:
        """Compare each policy with a baseline, or with every other, paired by seed.

        Returns:
            The ``mean`` of the policy less the baseline, with Student's 95% confidence interval
            and its ``margin``; the ``seeds`` and ``observations`` behind it; ``p_improvement``,
            the chance that a run of the policy is better than one of the baseline; ``p``, the
            larger of a permutation test's and a bootstrap-t test's; and ``p_holm``, corrected for
            all the rows of that metric. A single observation has no interval and no p-value.
        """
        policies = list(self.runs["policy"].unique())
        pairs = [(later, earlier) for earlier, later in itertools.combinations(policies, 2)]
        if baseline is not None:
            checks.one_of("policy", baseline, policies)
            pairs = [(policy, baseline) for policy in policies if policy != baseline]
        metrics = (
            self.metrics if metric is None else [checks.one_of("metric", metric, self.metrics)]
        )
        by_setting = list(groups(self.runs, self.settings)) if pairs else []
        # Enough that the least p-value can survive its correction.
        resamples = min(max(9999, 100 * len(pairs) * len(by_setting)), 99_999)
        rows = []
        for (values, group), name in itertools.product(by_setting, metrics):
            by_seed = group.pivot(index="seed", columns="policy", values=name).reindex(
                columns=policies
            )
            for pair in pairs:
                gaps = self._gaps(group, by_seed[list(pair)], name, resamples)
                rows.append((*pair, *values, name, *gaps))
        table = pd.DataFrame(rows, columns=["policy", "baseline", *self.settings, "metric", *_GAPS])
        corrected = table.groupby("metric")["p"].transform(lambda p: statistics.holm(p.to_numpy()))
        return table.assign(p_holm=corrected)

    @functools.cached_property
    def _summary(self) -> pd.DataFrame:
        keys, rows = ["policy", *self.settings], []
        failed = (
            self.runs.merge(self.failures[[*keys, "seed"]]) if len(self.failures) else self.runs[:0]
        )
        counts = {values: len(group) for values, group in groups(failed, keys)}
        for values, group in groups(self.runs, keys):
            for metric in self.metrics:
                known = _known(group[metric])
                distinct = self._observations(group, known[:, None])[:, 0]
                centres = statistics.centres(known, distinct, self._ranges[metric])
                rows.append(
                    (*values, metric, *centres, len(known), len(distinct), counts.get(values, 0))
                )
        return pd.DataFrame(
            rows, columns=[*keys, "metric", *_CENTRES, "seeds", "observations", "failed"]
        )

    def _gaps(
        self, runs: pd.DataFrame, pair: pd.DataFrame, metric: str, resamples: int
    ) -> tuple[float, ...]:
        ours, theirs = pair.iloc[:, 0], pair.iloc[:, 1]
        paired = pair.to_numpy(float, na_value=np.nan)
        paired = paired[np.isfinite(paired).all(axis=1)]
        distinct = self._observations(runs[runs["policy"].isin(pair.columns)], paired)
        gaps = distinct[:, 0] - distinct[:, 1]
        of_all_seeds = paired[:, 0] - paired[:, 1]
        mean = of_all_seeds.mean() if len(paired) else math.nan
        half, margin = (
            statistics.margin(x.std(ddof=1), len(x)) if len(gaps) > 1 else math.nan
            for x in (gaps, of_all_seeds)
        )
        least, most = self._ranges[metric]
        low, high = np.clip([mean - half, mean + half], least - most, most - least)
        better = (theirs, ours) if metric in self.lower_is_better else (ours, theirs)
        improvement = statistics.chance_above(*map(_known, better))
        p = statistics.paired_p(gaps, resamples)
        return mean, low, high, margin, len(paired), len(gaps), improvement, p

    def _observations(self, runs: pd.DataFrame, values: Floats) -> Floats:
        """Return the independent rows of ``values``, which has one for each seed of some runs."""
        if len(values) < 2 or (values != values[0]).any():
            return statistics.without_repeats(values)
        # Runs that differ otherwise may all end at a limit, such as no capture or full success.
        is_at_a_limit = (values == values.round()).all() and self._seeds_matter(runs)
        return values if is_at_a_limit else values[:1]

    def _seeds_matter(self, runs: pd.DataFrame) -> bool:
        """Tell whether any policy among some runs gives other results or curves for other seeds."""
        metrics = [name for name in self.metrics if name not in (*self.timings, "seed_result")]
        if (runs.groupby("policy")[metrics].nunique() > 1).any(axis=None):
            return True
        if self.history.empty:
            return False
        curves = self.history.merge(runs[["policy", "seed", *self.settings]])
        columns = [name for name in curves if name not in ("seed", *self.timings)]
        seeds_with_row = curves.groupby(columns, dropna=False)["seed"].nunique()
        return bool((seeds_with_row < curves["seed"].nunique()).any())

    @functools.cached_property
    def _ranges(self) -> dict[str, tuple[float, float]]:
        """What each metric can be. One that is only ever 0 or 1 is a proportion."""
        ranges = {}
        for metric in self.metrics:
            values = _known(self.runs[metric])
            unknown = (0.0, 1.0) if np.isin(values, (0, 1)).all() else UNBOUNDED
            least, most = self.metric_ranges.get(metric, unknown)
            # A range that the runs themselves leave is not known after all.
            ranges[metric] = (
                (least, most) if (values == values.clip(least, most)).all() else UNBOUNDED
            )
        return ranges


def groups(table: pd.DataFrame, columns: Sequence[str]) -> Iterator[tuple[Any, pd.DataFrame]]:
    """Yield each combination of values in some columns, or in none, with its rows."""
    yield from table.groupby([*columns], sort=False, dropna=False) if columns else [((), table)]


def checked_ranges(ranges: Ranges) -> Ranges:
    """Return the ranges of metrics, if each is a least and a most."""
    for name, ends in ranges.items():
        is_pair = isinstance(ends, tuple | list) and len(ends) == 2
        if not (is_pair and all(isinstance(x, numbers.Real) for x in ends) and ends[0] < ends[1]):
            raise ValueError(
                f"The range of {name} must be (least, most), such as (0, 1) or (0, math.inf), "
                f"got {ends!r}."
            )
    return ranges


def label_of(value: Any) -> str:
    """Return a name for a policy or a setting that is the same in every process."""
    if isinstance(value, type) or inspect.isroutine(value):
        return value.__name__
    return re.sub(r" at 0x[0-9a-fA-F]+", "", str(value))


def labelled(values: list[Any]) -> list[Any]:
    """Return a setting's values as they are if all are text or all numbers, and else as names."""
    plain = any(all(isinstance(value, kind) for value in values) for kind in (str, numbers.Real))
    return values if plain else list(map(label_of, values))


def _known(values: "pd.Series[Any]") -> Any:
    floats = values.to_numpy(float, na_value=np.nan)
    return floats[np.isfinite(floats)]
