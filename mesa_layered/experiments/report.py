"""The files of a comparison: its tables, its figures and one page that holds them all."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from mesa_layered._core import saved
from mesa_layered.experiments.plots import default_figures
from mesa_layered.experiments.results import tables
from mesa_layered.experiments.results.measurements import Measurements
from mesa_layered.experiments.results.verdict import Verdict

_GENERATOR = (
    b'<!DOCTYPE html>\n<meta charset="utf-8">\n<meta name="generator" content="mesa-layered">'
)
_MOST_FAILURES = 50  # on the page


def write_folder(comparison: Measurements, figures: Mapping[str, Figure] | None) -> None:
    """Write the tables and the report. Figures that are given are also written by their names."""
    assert comparison.folder
    overview = tables.overview(comparison)
    texts = {
        "runs.csv": tables.to_csv(comparison.runs),
        "summary.csv": tables.to_csv(comparison.summary()),
        "summary.md": tables.to_markdown(overview),
        "summary.tex": tables.to_latex(overview),
    }
    for name, text in texts.items():
        saved.write_whole(comparison.folder / name, text)
    failures = comparison.folder / "failures.txt"
    if described := describe_failures(comparison):
        saved.write_whole(failures, "\n".join(f"{run}\n{trace}" for run, trace in described))
    elif failures.exists() and failures.read_bytes().startswith(b"policy="):
        failures.unlink()
    pictures = None if figures is None else {name: _png(figures[name]) for name in figures}
    for name, picture in (pictures or {}).items():
        saved.write_whole(comparison.folder / f"{name}.png", picture)
    write_report(comparison, comparison.folder / "report.html", pictures)


def write_report(
    comparison: Measurements, path: Path, pictures: Mapping[str, bytes] | None = None
) -> None:
    """Write the page. It needs no other file, and runs no script."""
    saved.check_target(path, _GENERATOR)
    if pictures is None:
        pictures = {name: _png(figure) for name, figure in default_figures(comparison).items()}
    verdict = Verdict(comparison, None, None)
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    page = pages.get_template("report.html").render(
        about=comparison.about,
        verdict=str(verdict).splitlines(),
        means=tables.overview(comparison),
        middles=tables.overview(comparison, "iqm"),
        metric=verdict.metric,
        gaps=_gaps(verdict),
        pictures={name: base64.b64encode(png).decode() for name, png in pictures.items()},
        settings={
            name: comparison.runs[name].unique() for name in ("policy", *comparison.settings)
        },
        seeds=comparison.runs["seed"].unique().tolist(),
        failures=describe_failures(comparison)[:_MOST_FAILURES],
        failed=len(comparison.failures),
    )
    saved.write_whole(path, page)


def describe_failures(comparison: Measurements) -> list[tuple[str, str]]:
    """Return the policy, seed and settings of each run that failed, and its traceback."""
    return [
        (
            ", ".join(f"{k}={row[k]}" for k in ("policy", "seed", *comparison.settings)),
            row["traceback"],
        )
        for row in comparison.failures.to_dict("records")
    ]


def _gaps(verdict: Verdict) -> pd.DataFrame:
    if (gaps := verdict.gaps).empty:
        return gaps
    table = gaps[["policy", "baseline", *verdict.comparison.swept]].copy()
    table["difference"] = [
        tables.with_interval(*x) for x in gaps[["mean", "low", "high"]].to_numpy()
    ]
    table["chance of improvement"] = gaps["p_improvement"].map("{:.0%}".format)
    table["corrected p"] = gaps["p_holm"].map("{:.2g}".format).replace("nan", "-")
    return table.assign(pairs=gaps["seeds"], observations=gaps["observations"])


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=120)
    return buffer.getvalue()
