"""The numbers behind the paper's figure 4, for a terminal."""

from collections.abc import Iterator

from rich.console import Group
from rich.table import Table
from rich.text import Text

from mesa_layered._worlds.model import describe_means, with_margin
from mesa_layered.experiments import Comparison
from mesa_layered.experiments.results.tables import by_setting, plain_table

_PAPERS_POLICY = "neuro-fuzzy"


def paper_tables(comparison: Comparison) -> Group:
    """Return the scores by site size, and each policy's loss over all, to print with Rich."""
    means = Text(describe_means(comparison) + "A score is √(unburned share of the floor area).")
    return Group(*_scores(comparison), _overall(comparison), means)


def _scores(comparison: Comparison) -> Iterator[Table]:
    others = [name for name in comparison.swept if name != "site_size"]
    summary = comparison.summary()
    for label, rows in by_setting(summary[summary["metric"] == "score"], others):
        table = plain_table(
            f"Score in percent, {label}" if label else "Score in percent",
            "size",
            *rows["policy"].unique(),
        )
        for size, group in rows.groupby("site_size"):
            table.add_row(
                str(size),
                *(with_margin(row, 100, 1).replace(" ", "") for _, row in group.iterrows()),
            )
        yield table


def _overall(comparison: Comparison) -> Table:
    pooled = comparison.pooled()
    summary = pooled.summary().set_index(["metric", "policy"])
    lost = summary.loc["lost_fraction"]
    columns = {
        "area lost, %": {policy: with_margin(row, 100, 1) for policy, row in lost.iterrows()}
    }
    if "none" in lost.index:
        columns["as a share of none's"] = (
            (lost["mean"] / lost["mean"]["none"]).map("{:.2f}".format).to_dict()
        )
    if _PAPERS_POLICY in lost.index and len(lost) > 1:
        gaps = pooled.differences(_PAPERS_POLICY, "lost_fraction")
        columns[f"more than {_PAPERS_POLICY}, paired"] = {
            row["policy"]: with_margin(row, 100, 1) for _, row in gaps.iterrows()
        }
    at_release = 100 * summary.loc["lost_at_release"]["mean"].mean()
    table = plain_table(
        f"Over all settings ({at_release:.1f}% had burnt at the release)", "policy", *columns
    )
    for policy in lost.index:
        table.add_row(Text(policy), *(column.get(policy, "") for column in columns.values()))
    return table
