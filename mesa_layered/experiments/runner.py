"""Running every policy on every seed."""

import contextlib
import dataclasses
import functools
import logging
import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mesa_layered import checks
from mesa_layered.experiments.comparison import Comparison, labelled
from mesa_layered.experiments.folder import ResultFolder
from mesa_layered.experiments.loading import ModelSource, model_class_from
from mesa_layered.experiments.plan import (
    MAX_RUNS,
    MAX_SEED,
    Job,
    Metrics,
    Policies,
    plan_variants,
    read_policies,
)
from mesa_layered.experiments.provenance import describe, python_command
from mesa_layered.experiments.rehearsal import rehearse
from mesa_layered.experiments.run import Outcome
from mesa_layered.experiments.workers import Task, Workers
from mesa_layered.progress import progress_bar


@dataclasses.dataclass(frozen=True)
class Destination:
    """A folder for `compare`, and more about what goes there.

    Attributes:
        path: The folder.
        or_next: Whether to go on to ``path-2`` and so on if it holds another experiment.
        command: What the report gives as the way to repeat it; by default a Python call.
        figures: Draws the figures by name, in place of the usual ones.
    """

    path: str | os.PathLike[str]
    or_next: bool = False
    command: str | None = None
    figures: Callable[[Comparison], Mapping[str, Any]] | None = None


def compare(
    model: ModelSource,
    policies: Policies = None,
    *,
    seeds: int = 20,
    first_seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    metrics: Metrics = None,
    lower_is_better: Collection[str] | None = None,
    baseline: str | None = None,
    steps: int | None = None,
    train_runs: int = 0,
    out: str | os.PathLike[str] | Destination | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool | Callable[[int, int], object] = True,
) -> Comparison:
    """Run a model with each policy on the same seeds.

    A run that raises an error is listed in the result's ``failures``, and the others go on.

    Args:
        model: A Mesa model class that takes ``rng`` or ``seed``, or ``"path/to/model.py:Class"``.
        policies: Names, files from `train`, or a dict from each name to the model's arguments.
            By default the ``POLICIES`` of the model's class or module.
        seeds: How many seeds to run.
        first_seed: The first of them.
        settings: More arguments for the model, or names such as ``"learner.exploration"``.
            A list, tuple, range or 1-D array is swept.
        metrics: Names of collected columns or of attributes, or a dict from names to those or to
            ``f(model)``. By default the numbers in the last row of the model's ``datacollector``.
        lower_is_better: The metrics of which less is better; by default the model's attribute.
        baseline: The policy that the verdict holds the others against; by default the best.
        steps: The most steps in a run. By default a run lasts while ``model.running``.
        train_runs: With 1 or more, each seed first trains through so many runs on other seeds,
            and is then tested frozen.
        out: A folder for the tables and the report. Each run is kept there as it ends, and the
            same call takes up what is left.
        jobs: How many processes to use; by default all the cores, if the job is long.
        scheduler: The address of a Dask scheduler to run on. Results are the same anywhere.
        progress: Whether to show a progress bar; or ``f(done, total)``, to call after each run.

    Raises:
        ValueError, TypeError: A policy or setting is bad. No run has started then.
        KeyboardInterrupt: At Ctrl-C. Its ``comparison`` holds the runs that had ended.
    """
    model_class = model_class_from(model)
    seeds = checks.whole_number("seeds", seeds, 1, MAX_RUNS)
    first_seed = checks.whole_number("first_seed", first_seed, 0, MAX_SEED + 1 - seeds)
    chosen = read_policies(model_class, policies)
    if baseline is not None:
        checks.one_of("baseline", baseline, chosen)
    variants = plan_variants(model_class, chosen, settings or {}, seeds)
    job = Job(model_class, variants, metrics, steps, train_runs)
    # Seed by seed, so that the first runs give a fair estimate of the time that all will take.
    tasks = [(v, s) for s in range(first_seed, first_seed + seeds) for v in range(len(variants))]
    workers = Workers(jobs, scheduler, len(tasks))

    about = describe(job, seeds, first_seed)
    place = out if out is None or isinstance(out, Destination) else Destination(out)
    folder = ResultFolder(Path(place.path), about, or_next=place.or_next) if place else None
    command = (place and place.command) or python_command(job, chosen, settings or {}, about)
    named = [lower_is_better] if isinstance(lower_is_better, str) else lower_is_better
    assemble = functools.partial(
        _assemble,
        job,
        lower_is_better=getattr(model_class, "lower_is_better", ()) if named is None else named,
        baseline=baseline,
        about=about | {"command": command},
        folder=folder.path if folder else None,
    )
    rehearse(job, first_seed, named or (), progress is True)

    with workers, folder or contextlib.nullcontext():
        outcomes = folder.kept() if folder else {}
        try:
            _gather(workers, job, tasks, outcomes, folder, progress)
            comparison = assemble(outcomes)
            if place:
                from mesa_layered.experiments.report import write_folder  # imports Matplotlib

                draw = place.figures if comparison.metrics else None
                write_folder(comparison, draw(comparison) if draw else None)
        except (KeyboardInterrupt, OSError) as error:
            done = sum(not outcome.failure for outcome in outcomes.values())
            error.comparison = assemble(outcomes) if outcomes else None  # type: ignore[union-attr]
            error.add_note(_how_to_go_on(done, len(tasks), folder))
            raise
    if failed := len(comparison.failures):
        logging.getLogger("mesa_layered").warning(f"{failed} of {len(tasks)} runs failed.")
    return comparison


def _gather(
    workers: Workers,
    job: Job,
    tasks: list[Task],
    outcomes: dict[Task, Outcome],
    folder: ResultFolder | None,
    progress: bool | Callable[[int, int], object],
) -> None:
    left = [task for task in tasks if task not in outcomes]
    bar = progress_bar(bool(progress) and not callable(progress))
    with bar, contextlib.closing(workers.run(job, left)) as finished:
        counter = bar.add_task("Runs", total=len(tasks), completed=len(outcomes))
        for task, outcome in finished:
            if folder and not outcome.failure:
                folder.keep(task, outcome)
            outcomes[task] = outcome
            bar.advance(counter)
            if callable(progress):
                progress(len(outcomes), len(tasks))


def _how_to_go_on(done: int, total: int, folder: ResultFolder | None) -> str:
    if folder:
        return f"{done} of {total} runs are kept in {folder.path}. Repeat the command to go on."
    return (
        f"{done} of {total} runs are in this error's comparison (sys.last_value.comparison). "
        "With out=FOLDER, repeating the call would go on from here."
    )


def _assemble(job: Job, outcomes: dict[Task, Outcome], **more: Any) -> Comparison:
    settings = list(job.variants[0].settings)
    variants = pd.DataFrame(
        {"policy": [variant.policy for variant in job.variants]}
        | {name: labelled([v.settings[name] for v in job.variants]) for name in settings}
    )
    tasks = sorted(outcomes)
    results = [outcomes[task] for task in tasks]
    labels = variants.iloc[[variant for variant, _ in tasks]].reset_index(drop=True)
    labels.insert(1, "seed", [seed for _, seed in tasks])
    apart = {name: f"{name}_result" for name in (*labels, "seeds")}
    metrics = pd.DataFrame([result.metrics for result in results], labels.index).rename(
        columns=apart
    )
    failures = labels.assign(traceback=pd.Series([result.failure for result in results]))
    return Comparison(
        labels.join(metrics),
        settings,
        list(metrics.columns),
        history=_history(results, labels, apart),
        failures=failures.dropna(subset="traceback").reset_index(drop=True),
        **more,
    )


def _history(results: list[Outcome], labels: pd.DataFrame, apart: dict[str, str]) -> pd.DataFrame:
    """Stack the runs' curves, each row with the labels of its run."""
    curves = {row: result.history for row, result in enumerate(results) if result.history}
    lengths = [len(next(iter(curve.values()))) for curve in curves.values()]
    columns = {}
    for name in dict.fromkeys(name for curve in curves.values() for name in curve):
        pieces = zip(curves.values(), lengths, strict=True)
        columns[apart.get(name, name)] = np.concatenate(
            [curve.get(name, np.full(length, np.nan)) for curve, length in pieces]
        )
    rows = labels.iloc[np.repeat(list(curves), lengths)].reset_index(drop=True)
    return pd.DataFrame(columns).join(rows)
