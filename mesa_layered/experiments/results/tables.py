"""Results as text: for a terminal, a spreadsheet, Markdown and LaTeX. Users' text stays text."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.table import Table
from rich.text import Text

from mesa_layered.experiments.results.measurements import Measurements, groups

_FORMULA = re.compile(r"(?![-+]?[\d.]+(?:[eE][-+]?\d+)?$)\s*[-=+@]|[\t\r]")


def by_setting(table: pd.DataFrame, swept: Sequence[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield a label and the rows for each combination of the swept settings."""
    for values, rows in groups(table, swept):
        yield ", ".join(f"{k}={v}" for k, v in zip(swept, values, strict=True)), rows


def with_interval(mean: float, low: float, high: float, width: float | None = None) -> str:
    """Write a figure and its interval, with digits to suit its width or a given one."""
    if math.isnan(mean):
        return "-"
    if not high > low:
        return f"{mean:z.6g}"
    decimals = max(0, 1 - math.floor(math.log10((width or high - low) / 2)))
    style = f"z.{decimals}f" if decimals <= 8 and abs(mean) < 1e12 else ".3g"
    return "{} ({} to {})".format(*(format(value, style) for value in (mean, low, high)))


def overview(comparison: Measurements, centre: str = "mean") -> pd.DataFrame:
    """Return a row of text for each policy and swept setting, with a column for each metric."""
    keys, rows = ["policy", *comparison.swept], []
    ends = ["low", "high"] if centre == "mean" else [f"{centre}_low", f"{centre}_high"]
    summary = comparison.summary()
    spans = summary[ends[1]] - summary[ends[0]]
    widths = spans[spans > 0].groupby(summary["metric"]).median()
    for values, group in groups(summary, keys):
        row = dict(zip(keys, map(str, values), strict=True))
        most = group["seeds"].max()
        for metric, seeds, middle, low, high in group[
            ["metric", "seeds", centre, *ends]
        ].to_numpy():
            text = with_interval(middle, low, high, widths.get(metric))
            row[metric] = text + (f" of {seeds}" if 0 < seeds < most else "")
        failed = group["failed"].max()
        alike = ", all alike" if most > 1 and group["observations"].max() == 1 else ""
        rows.append(
            row | {"seeds": f"{most}{alike}" + (f", and {failed} failed" if failed else "")}
        )
    return pd.DataFrame(rows) if rows else comparison.runs[keys].drop_duplicates().astype(str)


def to_csv(table: pd.DataFrame) -> str:
    """Write a table in which no text can pass for a formula."""

    def defuse(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    text = table.select_dtypes(exclude=["number", "bool"]).columns
    safe = table.assign(**{name: table[name].map(defuse) for name in text})
    return safe.rename(columns=defuse).to_csv(index=False, lineterminator="\n")


def to_markdown(table: pd.DataFrame) -> str:
    """Write a table of text."""

    def escape(cell: Any) -> str:
        return re.sub(r"[\\`*\[\]<>|&$~]|\b_|_\b", r"\\\g<0>", " ".join(str(cell).split()))

    rows = [map(escape, table.columns), ["---"] * table.shape[1], *table.map(escape).to_numpy()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def to_latex(table: pd.DataFrame) -> str:
    """Write a table of text."""
    styled = table.style.format(escape="latex").format_index(escape="latex", axis="columns")
    # In braces, so that a row's first character cannot be read as part of the line break before.
    styled = styled.format("{{{}}}", subset=list(table.columns[:1]), escape="latex")
    return styled.hide().to_latex(hrules=True)


def plain_table(title: str, label: str, *headings: str, width: int | None = 13) -> Table:
    """Start a table for a terminal, with a column of labels and columns of figures."""
    table = Table(
        title=Text(title, "table.title"),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        collapse_padding=True,
    )
    table.add_column(Text(label), no_wrap=True)
    for heading in headings:
        table.add_column(Text(heading), justify="right", max_width=width, overflow="fold")
    return table


def terminal_tables(comparison: Measurements) -> Iterator[Table]:
    """Yield the overview, a few metrics at a time so that it fits a terminal."""
    table, keys = overview(comparison), ["policy", *comparison.swept]
    for first in range(0, len(comparison.metrics), 2):
        columns = [*keys, *comparison.metrics[first : first + 2], "seeds"]
        shown = plain_table(
            "" if first else "Means, with their 95% confidence intervals", *columns, width=None
        )
        for row in table[columns].to_numpy():
            shown.add_row(*map(Text, row))
        yield shown
