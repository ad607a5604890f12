"""The table of scores and times, for rewards that come at once."""

import functools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from benchmarks.league.entrants import ENTRANTS
from benchmarks.league.lives import DECISIONS, OPENING, Maker, Result, Task, play
from benchmarks.league.running import markdown, run_all
from benchmarks.league.tasks import TASKS
from mesa_layered.experiments.results.statistics import margin

FEW_FEATURES = 12
YARDSTICKS = ("linucb", "vowpal-wabbit")


def table(names: Sequence[str], tasks: Mapping[str, Task], seeds: range, workers: int) -> str:
    """Let the entrants play each task on each seed, and return the table in Markdown."""
    # A job plays all entrants in turn, so a busy spell of the machine slows them alike.
    jobs = [(names, task, seed) for task in tasks.values() for seed in seeds]
    results = np.reshape(
        run_all(_play_all, jobs, workers), (len(tasks), len(seeds), len(names), -1)
    )
    scores, openings, times, n_features = np.moveaxis(results, -1, 0)

    rows = [["", *names]]
    rows += [_row(task, each.mean(axis=0), ".2f") for task, each in zip(tasks, scores, strict=True)]
    by_seed = scores.mean(axis=0)
    rows.append(_row("**mean**", by_seed.mean(axis=0), ".3f"))
    if len(seeds) > 1:
        half = margin(by_seed.std(axis=0, ddof=1), len(seeds))
        rows.append(_row("95% interval over seeds, ±", half, ".3f"))
    rows.append(_row(f"first {OPENING} decisions", openings.mean(axis=(0, 1)), ".3f"))

    is_small = n_features[:, 0, 0] <= FEW_FEATURES
    for scope, some in (("all tasks", times), (f"up to {FEW_FEATURES} features", times[is_small])):
        means = some.mean(axis=(0, 1))
        rows.append(_row(f"µs per decision, {scope}", means, ".1f"))
        rows += [
            _row(f"time / {name}'s, {scope}", means / means[names.index(name)], ".2f")
            for name in YARDSTICKS
            if name in names
        ]
    return (
        f"Lives of {DECISIONS:,} decisions, on seeds {seeds[0]} to {seeds[-1]}. "
        f"Random play scores 0, and perfect play 1.\n\n{markdown(rows)}"
    )


def _play_all(names: Sequence[str], task: Task, seed: int) -> list[Result]:
    return [play(_warmed_up(name), task, seed) for name in names]


@functools.cache
def _warmed_up(name: str) -> Maker:
    """Return an entrant's maker after lives that make this process import and compile its code."""
    make = ENTRANTS[name].make
    assert make is not None
    for task in ("xor", "flip", "cancer"):
        play(make, TASKS[task], 0)
    return make


def _row(label: str, values: Iterable[float], style: str) -> list[str]:
    return [label, *(format(value, style) for value in values)]
