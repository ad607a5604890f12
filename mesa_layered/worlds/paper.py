"""Running a paper's comparison into a folder, and showing its figures."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from rich import box
from rich.table import Table
from rich.text import Text

from mesa_layered.experiments import Comparison, compare
from mesa_layered.experiments.folder import ResultFolder

# Okabe and Ito's colours, which colour-blind readers can tell apart.
GREY, ORANGE, BLACK, GREEN = "#999999", "#E69F00", "#000000", "#009E73"
BLUE, PURPLE, RED = "#0072B2", "#CC79A7", "#D55E00"


def run_into_folder(
    world: str,
    model_class: Any,
    policies: Iterable[str],
    settings: Mapping[str, Any],
    *,
    seeds: int,
    first_seed: int,
    jobs: int | None,
    out: str | Path | None,
    **described: Any,
) -> tuple[Comparison, Path]:
    """Run `compare` and write its tables. ``described`` is what else the results depend on."""
    policies = [policies] if isinstance(policies, str) else list(policies)
    experiment = {
        "world": world,
        "world_version": model_class.version,
        "policies": policies,
        "seeds": seeds,
        "first_seed": first_seed,
        "settings": settings,
        **described,
    }
    folder = ResultFolder(Path(out or f"results/{world}"), experiment, or_next=out is None)
    comparison = compare(
        model_class, policies, seeds=seeds, first_seed=first_seed, settings=settings, jobs=jobs
    )
    folder.write({"runs": comparison.runs, "summary": comparison.summary()})
    return comparison, folder.path


def by_setting(table: pd.DataFrame, swept: Sequence[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield a label and the rows for each combination of the swept settings."""
    for values, rows in (
        table.groupby([*swept], sort=False, dropna=False) if swept else [((), table)]
    ):
        yield ", ".join(f"{k}={v}" for k, v in zip(swept, values, strict=True)), rows


def plain_table(title: str, label: str, *headings: str) -> Table:
    """Start a table for a terminal, with a column of labels and columns of figures."""
    table = Table(
        title=Text(title, "table.title"),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        collapse_padding=True,
    )
    table.add_column(label, no_wrap=True)
    for heading in headings:
        table.add_column(Text(heading), justify="right", max_width=13, overflow="fold")
    return table


def describe_means(comparison: Comparison) -> str:
    """Say what `with_margin` shows."""
    seeds = comparison.runs["seed"].nunique()
    return f"Means of {seeds} seeds ± their 95% intervals. " if seeds > 1 else "One seed. "


def with_margin(row: Any, factor: float, decimals: int) -> str:
    """Write a row of a summary as its mean ± half its interval."""
    mean, margin = row["mean"] * factor, (row["high"] - row["mean"]) * factor
    if math.isnan(mean):
        return "-"
    return f"{mean:z.{decimals}f}" + ("" if math.isnan(margin) else f" ± {margin:.{decimals}f}")
