"""The paper's Table 1 beside our results, for a terminal."""

import dataclasses
from collections.abc import Iterator

import pandas as pd
from rich.console import Group
from rich.table import Table
from rich.text import Text

from mesa_layered._worlds.model import describe_means, with_margin
from mesa_layered.experiments import Comparison
from mesa_layered.experiments.results.tables import by_setting, plain_table

# The paper's single layer chases instant reward, which describes the inner layer alone.
_PAPER = {
    "capture_rate": {"auction": "70", "inner-ga": "73", "layered-ga": "81"},
    "energy": {"auction": "4.04", "inner-ga": "4.94", "layered-ga": "4.87"},
}

# For each metric: its heading, the factor that gives its unit, and its decimals.
_SHOWN = {
    "capture_rate": ("runs with a capture, %", 100, 1),
    "early_capture_rate": ("in the first tenth, %", 100, 1),
    "captures_per_run": ("captures per run", 1, 2),
    "energy": ("energy", 1, 1),
    "situation_value": ("situation value", 1, 2),
    "test_capture_rate": ("test runs with a capture, %", 100, 1),
    "test_cycles": ("cycles in a test run", 1, 1),
}


def paper_tables(comparison: Comparison) -> Group:
    """Return Table 1 and the tables that go with it, to print with Rich."""
    return Group(*_tables(comparison))


def _tables(comparison: Comparison) -> Iterator[Table | Text]:
    for label, rows in by_setting(comparison.runs, comparison.swept):
        if label:
            yield Text(label, "bold")
        part = dataclasses.replace(comparison, runs=rows) if label else comparison
        yield from _tables_of_one_setting(part)
    yield Text(
        describe_means(comparison)
        + "The paper's figures are for a 20 by 20 torus, a random prey and a team of unstated "
        "size. It gives no unit for energy."
    )


def _tables_of_one_setting(comparison: Comparison) -> Iterator[Table]:
    summary = comparison.summary()
    first = ["capture_rate", "energy", "situation_value"]
    yield _table("Table 1: the last fifth of the generations", summary, first, paper=True)
    rest = [metric for metric in _SHOWN if metric not in first]
    yield _table("Early learning, captures, and the test when frozen", summary, rest)
    policies = set(comparison.runs["policy"])
    if "layered-ga" in policies and len(policies) > 1:
        rates = ["capture_rate", "early_capture_rate", "test_capture_rate"]
        gaps = pd.concat([comparison.differences("layered-ga", rate) for rate in rates])
        lead = gaps.assign(mean=-gaps["mean"], low=-gaps["high"], high=-gaps["low"])
        yield _table("The lead of layered-ga, in points, paired by seed", lead, rates)


def _table(title: str, summary: pd.DataFrame, metrics: list[str], paper: bool = False) -> Table:
    headings = []
    for metric in metrics:
        headings += [_SHOWN[metric][0], *["paper"] * (paper and metric in _PAPER)]
    table = plain_table(title, "policy", *headings)
    for policy, group in summary.groupby("policy", sort=False):
        cells = [str(policy)]
        for metric in metrics:
            cells.append(with_margin(group[group["metric"] == metric].iloc[0], *_SHOWN[metric][1:]))
            if paper and metric in _PAPER:
                cells.append(_PAPER[metric].get(str(policy), ""))
        table.add_row(*map(Text, cells))
    return table
