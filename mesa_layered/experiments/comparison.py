"""The results of a comparison, and the statistics that follow from them."""

import dataclasses
import functools
import inspect
import itertools
import math
import numbers
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from mesa_layered import checks
from mesa_layered.experiments import statistics, tables
from mesa_layered.experiments.verdict import Verdict

_CENTRES = ["mean", "low", "high", "iqm", "iqm_low", "iqm_high", "margin"]
_GAPS = ["mean", "low", "high", "seeds", "p_improvement", "p"]
_FAILURES = ["policy", "seed", "traceback"]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` measured. Print it for its table and its verdict.

    Attributes:
        runs: A row for each policy, setting and seed. A run that failed has no metrics.
        settings: The columns of ``runs`` that hold settings.
        metrics: The columns of ``runs`` that hold results. The first is the main one.
        lower_is_better: The metrics of which less is better.
        baseline: The policy that the verdict holds the others against; None for the best.
        history: Each run's course, beside its policy, seed and settings. Time comes first.
        failures: The policy, seed, settings and ``traceback`` of each run that raised an error.
        about: The versions and the command, for the report.
        folder: Where its files are, if it has any.
    """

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

    @classmethod
    def from_rows(
        cls,
        rows: Iterable[Mapping[str, Any]] | pd.DataFrame,
        metrics: Iterable[str],
        *,
        policy: str = "policy",
        seed: str = "seed",
        settings: Iterable[str] = (),
        lower_is_better: Collection[str] = (),
    ) -> Self:
        """Take the rows of ``mesa.batch_run``, each run at its last step, or any like them.

        ``policy``, ``seed``, ``settings`` and ``metrics`` name the columns that hold these.
        """
        table = pd.DataFrame(rows if isinstance(rows, pd.DataFrame) else list(rows))
        metrics, settings = ([x] if isinstance(x, str) else list(x) for x in (metrics, settings))
        for name in (policy, seed, *settings, *metrics):
            checks.one_of("column", name, list(map(str, table.columns)))
        lower_is_better = [lower_is_better] if isinstance(lower_is_better, str) else lower_is_better
        for name in lower_is_better:
            checks.one_of("metric in lower_is_better:", name, metrics)
        if {"RunId", "Step"} <= set(table):
            table = table.sort_values(["RunId", "Step"], kind="stable")
            last = table[table["Step"] == table.groupby("RunId")["Step"].transform("max")]
            if (last.groupby("RunId")[metrics].nunique() > 1).any(axis=None):
                raise ValueError("A metric differs between a run's agents. Use a model reporter.")
            table = last.drop_duplicates("RunId")
        labels = {"policy": table[policy].map(label_of), "seed": table[seed]}
        runs = pd.DataFrame(
            labels | {name: labelled(list(table[name])) for name in settings}, table.index
        )
        if runs.duplicated().any():
            raise ValueError(
                f"Several runs have the same {policy} and {seed}. Name every swept parameter in "
                "settings=, and give each repeat a seed of its own."
            )
        runs = runs.join(table[metrics].astype(float)).reset_index(drop=True)
        return cls(runs, settings, metrics, lower_is_better)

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

        It has the ``mean`` and the interquartile mean, ``iqm``, with their 95% bootstrap
        intervals; the ``margin`` for a mean ± margin, by Student's t; the ``seeds`` that gave a
        number; and how many runs ``failed``.
        """
        return self._summary.copy()

    def differences(self, baseline: str | None = None, metric: str | None = None) -> pd.DataFrame:
        """Compare each policy with a baseline, or with every other, paired by seed.

        Returns:
            The ``mean`` of the policy less the baseline, with its 95% interval; ``p_improvement``,
            the chance that a run of the policy is better than one of the baseline; ``p`` from a
            permutation test; and ``p_holm``, corrected for all the rows of that metric.
        """
        policies = list(self.runs["policy"].unique())
        pairs = [(later, earlier) for earlier, later in itertools.combinations(policies, 2)]
        if baseline is not None:
            checks.one_of("policy", baseline, policies)
            pairs = [(policy, baseline) for policy in policies if policy != baseline]
        metrics = (
            self.metrics if metric is None else [checks.one_of("metric", metric, self.metrics)]
        )
        groups = list(tables.groups(self.runs, self.settings))
        # Enough that the least p-value can survive its correction.
        resamples = min(max(9999, 100 * len(pairs) * len(groups)), 99_999)
        rows = []
        for (values, group), name in itertools.product(groups, metrics):
            by_seed = group.pivot(index="seed", columns="policy", values=name).reindex(
                columns=policies
            )
            for pair in pairs:
                gaps = self._gaps(by_seed[list(pair)], name, resamples)
                rows.append((*pair, *values, name, *gaps))
        table = pd.DataFrame(rows, columns=["policy", "baseline", *self.settings, "metric", *_GAPS])
        corrected = table.groupby("metric")["p"].transform(lambda p: statistics.holm(p.to_numpy()))
        return table.assign(p_holm=corrected)

    def verdict(self, metric: str | None = None, baseline: str | None = None) -> str:
        """Say in plain words which policies differ, by default on the main metric."""
        return str(Verdict(self, metric, baseline))

    def to_markdown(self) -> str:
        """Return each mean and its interval as a Markdown table."""
        return tables.to_markdown(tables.overview(self))

    def to_latex(self) -> str:
        """Return the same as a LaTeX table, which needs the ``booktabs`` package."""
        return tables.to_latex(tables.overview(self))

    def report(self, path: str | Path) -> None:
        """Write a page with the verdict, the tables and the learning curves."""
        from mesa_layered.experiments.report import write_report  # Matplotlib is slow to import

        write_report(self, Path(path))

    def __repr__(self) -> str:
        parts = [tables.overview(self).to_string(index=False), self.verdict()]
        parts += [f"The first of the failures:\n{text}" for text in self.failures["traceback"][:1]]
        return "\n\n".join(parts)

    @functools.cached_property
    def _summary(self) -> pd.DataFrame:
        keys, rows = ["policy", *self.settings], []
        failed = (
            self.runs.merge(self.failures[[*keys, "seed"]]) if len(self.failures) else self.runs[:0]
        )
        counts = {values: len(group) for values, group in tables.groups(failed, keys)}
        for values, group in tables.groups(self.runs, keys):
            for metric in self.metrics:
                known = _known(group[metric])
                rows.append(
                    (*values, metric, *statistics.centres(known), len(known), counts.get(values, 0))
                )
        return pd.DataFrame(rows, columns=[*keys, "metric", *_CENTRES, "seeds", "failed"])

    def _gaps(self, pair: pd.DataFrame, metric: str, resamples: int) -> tuple[float, ...]:
        ours, theirs = pair.iloc[:, 0], pair.iloc[:, 1]
        gaps = _known(ours - theirs)
        mean = gaps.mean() if len(gaps) else math.nan
        half = statistics.margin(gaps.std(ddof=1), len(gaps)) if len(gaps) > 1 else math.nan
        better = (theirs, ours) if metric in self.lower_is_better else (ours, theirs)
        improvement = statistics.chance_above(*map(_known, better))
        return (
            mean,
            mean - half,
            mean + half,
            len(gaps),
            improvement,
            statistics.paired_p(gaps, resamples),
        )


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
