"""The result of a comparison, as users get it."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import pandas as pd

from mesa_layered._core import checks
from mesa_layered.experiments.results import tables
from mesa_layered.experiments.results.measurements import (
    Measurements,
    Ranges,
    checked_ranges,
    label_of,
    labelled,
)
from mesa_layered.experiments.results.verdict import Verdict


class Comparison(Measurements):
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
        metric_ranges: The least and the most that each metric can be, as far as that is known.
        timings: The metrics that do not repeat, since the model reads the clock.
    """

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
        metric_ranges: Ranges | None = None,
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
        for name in (ranges := checked_ranges(metric_ranges or {})):
            checks.one_of("metric in metric_ranges:", name, metrics)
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
        return cls(runs, settings, metrics, lower_is_better, metric_ranges=ranges)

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
