"""Running every policy on every seed."""

import contextlib
import dataclasses
import functools
import logging
import math
import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mesa_layered._core import checks
from mesa_layered._core.progress import progress_bar
from mesa_layered.experiments._execution.inputs import users_modules, watching
from mesa_layered.experiments._execution.plan import (
    MAX_RUNS,
    MAX_SEED,
    Job,
    Metrics,
    Policies,
    Settings,
    plan_variants,
    read_metrics,
    read_policies,
)
from mesa_layered.experiments._execution.provenance import describe, python_command
from mesa_layered.experiments._execution.rehearsal import rehearse
from mesa_layered.experiments._execution.run import NotRepeatableError, Outcome, Task
from mesa_layered.experiments._execution.store import ResultFolder
from mesa_layered.experiments._execution.workers import Workers
from mesa_layered.experiments.comparison import Comparison
from mesa_layered.experiments.model_interface import (
    ModelSource,
    declared_lower_is_better,
    declared_ranges,
    model_class_from,
)
from mesa_layered.experiments.results.measurements import Ranges, checked_ranges, labelled

_MOST_RECHECKS = 8  # besides one for each policy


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
    settings: Settings = None,
    metrics: Metrics = None,
    lower_is_better: Collection[str] | None = None,
    metric_ranges: Ranges | None = None,
    baseline: str | None = None,
    steps: int | None = None,
    train_runs: int = 0,
    out: str | os.PathLike[str] | Destination | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool | Callable[[int, int], object] = True,
) -> Comparison:
    """Run a model with each policy on the same seeds.

    A run that raises an error is listed in the result's ``failures``, and the others go on. One
    run of each policy is done twice, and a model that does not repeat is refused.

    Args:
        model: A Mesa model class that takes ``rng`` or ``seed``, or ``"path/to/model.py:Class"``.
        policies: Names, files from `train`, or a dict from each name to the model's arguments.
            By default the ``POLICIES`` of the model's class or module.
        seeds: How many seeds to run.
        first_seed: The first of them.
        settings: More arguments for the model, or names such as ``"learner.exploration"``.
            A list, tuple, range or 1-D array is swept. A DataFrame or a list of dicts has a row
            for each point to run, and the results number them in the column ``point``.
        metrics: Names of collected columns or of attributes, or a dict from names to those or to
            ``f(model)``. By default the numbers in the last row of the model's ``datacollector``.
        lower_is_better: The metrics of which less is better; by default the model's attribute.
        metric_ranges: The least and the most that a metric can be, such as ``{"share": (0, 1)}``,
            which its intervals then keep to; by default the model's attribute.
        baseline: The policy that the verdict holds the others against; by default the best.
        steps: The most steps in a run. By default a run lasts while ``model.running``, and one
            that passes 100,000 steps, or the model's ``step_limit``, is an error.
        train_runs: With 1 or more, each seed first trains through so many runs on other seeds,
            and is then tested frozen.
        out: A folder for the tables and the report. Each run is kept there as it ends, and the
            same call takes up what is left.
        jobs: How many processes to use; by default all the cores, if the job is long.
        scheduler: The address of a Dask scheduler to run on. Results are the same anywhere.
        progress: Whether to show a progress bar; or ``f(done, total)``, to call after each run.

    Raises:
        ValueError, TypeError: A policy or setting is bad, or the model does not repeat or end.
        KeyboardInterrupt: At Ctrl-C. Its ``comparison`` holds the runs that had ended.
    """
    model_class = model_class_from(model)
    seeds = checks.whole_number("seeds", seeds, 1, MAX_RUNS)
    first_seed = checks.whole_number("first_seed", first_seed, 0, MAX_SEED + 1 - seeds)
    chosen = read_policies(model_class, policies)
    if baseline is not None:
        checks.one_of("baseline", baseline, chosen)
    place = out if out is None or isinstance(out, Destination) else Destination(out)
    named = [lower_is_better] if isinstance(lower_is_better, str) else lower_is_better
    with watching(place is not None) as opened:
        variants = plan_variants(model_class, chosen, settings, seeds)
    job = Job(model_class, variants, read_metrics(metrics), steps, train_runs)
    repeated = frozenset((number, first_seed) for number in job.one_of_each_policy())
    job = dataclasses.replace(job, repeated=repeated, watches_files=place is not None)
    # Seed by seed, so that the first runs give a fair estimate of the time that all will take.
    tasks = [(v, s) for s in range(first_seed, first_seed + seeds) for v in range(len(variants))]
    workers = Workers(jobs, scheduler, len(tasks))
    about = describe(job, seeds, first_seed)
    command = (place and place.command) or python_command(job, chosen, settings, about)
    details: dict[str, Any] = {
        "lower_is_better": _lower_is_better(job) if named is None else named,
        "metric_ranges": _ranges(job, metric_ranges),
        "baseline": baseline,
        "about": about | {"command": command},
    }
    folder = ResultFolder(Path(place.path), about, or_next=place.or_next) if place else None
    with watching(place is not None) as rehearsed:
        rehearse(job, first_seed, named or (), progress=progress is True)

    with workers, contextlib.ExitStack() as claimed:
        if folder:
            files = users_modules(model_class) | opened | rehearsed
            recheck = functools.partial(_changes_since, workers, job)
            claimed.enter_context(folder.claim(files, recheck))
            details["folder"] = folder.path
        outcomes = folder.kept() if folder else {}
        try:
            _gather(workers, job, tasks, outcomes, folder, progress)
            comparison = _assemble(job, outcomes, details)
            if place:
                from mesa_layered.experiments.report import write_folder  # imports Matplotlib

                draw = place.figures if comparison.metrics else None
                write_folder(comparison, draw(comparison) if draw else None)
        except NotRepeatableError:
            if folder:
                folder.drop_new_runs()
            raise
        except (KeyboardInterrupt, OSError) as error:
            done = sum(not outcome.failure for outcome in outcomes.values())
            error.comparison = _assemble(job, outcomes, details) if outcomes else None  # type: ignore[union-attr]
            error.add_note(_how_to_go_on(done, len(tasks), folder))
            raise
    if failed := len(comparison.failures):
        logging.getLogger("mesa_layered").warning(f"{failed} of {len(tasks)} runs failed.")
    return comparison


def _lower_is_better(job: Job) -> list[str]:
    """Return the metrics that the model declares so, under the names that the job gives them."""
    declared = declared_lower_is_better(job.model_class)
    sources = {name: x for name, x in (job.metrics or {}).items() if isinstance(x, str)}
    return [name for name in {*declared, *sources} if sources.get(name, name) in declared]


def _ranges(job: Job, given: Ranges | None) -> Ranges:
    """Return the known range of each metric, under the name that it has in the results."""
    declared = declared_ranges(job.model_class)
    if job.metrics is not None:
        sources = [(name, x) for name, x in job.metrics.items() if isinstance(x, str)]
        declared = {name: declared[source] for name, source in sources if source in declared}
        for name in given or ():
            checks.one_of("metric in metric_ranges:", name, job.metrics)
    return checked_ranges({**declared, **(given or {})})


def _gather(
    workers: Workers,
    job: Job,
    tasks: list[Task],
    outcomes: dict[Task, Outcome],
    folder: ResultFolder | None,
    progress: bool | Callable[[int, int], object],
) -> None:
    """Do the tasks that are left."""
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


def _changes_since(workers: Workers, job: Job, kept: dict[Task, Outcome]) -> list[str]:
    """Do some kept runs again, of each policy and of several settings, and return what differs.

    This notices what no file shows, such as a change in an environment variable or a database.
    """
    once = dataclasses.replace(job, repeated=frozenset(), watches_files=False)
    _, first_seed = min(job.repeated)
    firsts = sorted(task for task in kept if task[1] == first_seed)
    spread = firsts[:: -math.ceil(len(firsts) / _MOST_RECHECKS) or 1]
    again = workers.run(once, sorted((job.repeated & kept.keys()).union(spread)))
    changes = ((x, task) for task, outcome in again for x in outcome.differences(kept[task]))
    return list(dict.fromkeys(name for name, task in changes if name not in kept[task].timings))


def _how_to_go_on(done: int, total: int, folder: ResultFolder | None) -> str:
    if folder:
        return f"{done} of {total} runs are kept in {folder.path}. Repeat the command to go on."
    return (
        f"{done} of {total} runs are in this error's comparison (sys.last_value.comparison). "
        "With out=FOLDER, repeating the call would go on from here."
    )


def _assemble(job: Job, outcomes: dict[Task, Outcome], details: dict[str, Any]) -> Comparison:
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
        timings=list(dict.fromkeys(name for result in results for name in result.timings)),
        **details,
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
