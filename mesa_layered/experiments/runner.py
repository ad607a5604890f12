"""Running every policy on every seed."""

import numbers
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import joblib
import mesa
import pandas as pd

from mesa_layered import checks
from mesa_layered.experiments.comparison import Comparison
from mesa_layered.experiments.plan import MAX_RUNS, Variant, build, plan_variants
from mesa_layered.progress import progress_bar

# Workers take a few seconds to start, so a job with less than this left does without them.
_WORTH_WORKERS = 8.0


class _Outcome(NamedTuple):
    metrics: dict[str, Any]
    history: pd.DataFrame | None


def compare(
    model_class: type[mesa.Model],
    policies: Iterable[str] | Mapping[str, Mapping[str, Any]],
    *,
    seeds: int = 20,
    first_seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    steps: int | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> Comparison:
    """Run a model with each policy on the same seeds.

    A run's results are the numbers in the last row of the model's ``datacollector``.

    Args:
        model_class: A Mesa model that takes its seed as ``rng``.
        policies: Values of the model's ``policy`` parameter, or a name for each policy with
            the arguments that make it.
        seeds: How many seeds to run.
        first_seed: The first of them.
        settings: More arguments for the model. A list, tuple, range or 1-D array is swept.
        steps: The most steps in a run. By default a run lasts while ``model.running``.
        jobs: How many processes to use; by default all the cores, if the job is long. The
            results are the same for any number.
        progress: Whether to show a progress bar.

    Raises:
        ValueError, TypeError: A policy or setting is bad. No run has started then.
    """
    checks.subclass("model_class", model_class, mesa.Model)
    seeds = checks.whole_number("seeds", seeds, 1, MAX_RUNS)
    first_seed = checks.whole_number("first_seed", first_seed, 0)
    for name, value, most in (("steps", steps, 10**15), ("jobs", jobs, 1024)):
        if value is not None:
            checks.whole_number(name, value, 1, most)
    variants = plan_variants(policies, settings or {}, seeds)
    for variant in variants:
        build(model_class, variant, first_seed)

    # Seed by seed, so that the first runs give a fair estimate of the time that all will take.
    tasks = [(v, seed) for seed in range(first_seed, first_seed + seeds) for v in variants]
    with progress_bar(progress) as bar:
        work = _run_all(model_class, tasks, len(variants), steps, jobs)
        outcomes = list(bar.track(work, total=len(tasks), description="Runs"))
    by_variant = sorted(range(len(tasks)), key=lambda task: task % len(variants))
    return _assemble([(*tasks[task], outcomes[task]) for task in by_variant])


def _run_all(
    model_class: type[mesa.Model],
    tasks: list[tuple[Variant, int]],
    n_variants: int,
    steps: int | None,
    jobs: int | None,
) -> Iterator[_Outcome]:
    # Compile once, here, and not in every worker.
    for variant, seed in tasks[:n_variants] if jobs != 1 else ():
        build(model_class, variant, seed).step()
    done, start = 0, time.perf_counter()
    while done < len(tasks) and jobs in (None, 1):
        yield _run(model_class, *tasks[done], steps)
        done += 1
        seconds_left = (time.perf_counter() - start) / done * (len(tasks) - done)
        if jobs is None and seconds_left > _WORTH_WORKERS:
            break
    if rest := tasks[done:]:
        workers = min(jobs or joblib.cpu_count(), len(rest))
        yield from joblib.Parallel(workers, return_as="generator")(
            joblib.delayed(_run)(model_class, *task, steps) for task in rest
        )


def _run(model_class: type[mesa.Model], variant: Variant, seed: int, steps: int | None) -> _Outcome:
    model = build(model_class, variant, seed)
    taken = 0
    while model.running and taken != steps:
        model.step()
        taken += 1
    metrics = {
        name: values[-1]
        for name, values in model.datacollector.model_vars.items()
        if values and isinstance(values[-1], numbers.Real)
    }
    if not metrics:
        raise ValueError(
            f"{model_class.__name__} collected no numbers. Give its datacollector model "
            "reporters, and call collect() in step()."
        )
    history = getattr(model, "history", None)
    return _Outcome(metrics, history if isinstance(history, pd.DataFrame) else None)


def _assemble(results: list[tuple[Variant, int, _Outcome]]) -> Comparison:
    # A column that mixes None with numbers turns into floats, and dicts cannot be grouped by.
    as_text = {
        name
        for variant, _, _ in results
        for name, value in variant.settings.items()
        if not isinstance(value, str | numbers.Real)
    }
    rows, histories = [], []
    for variant, seed, outcome in results:
        settings = {k: str(v) if k in as_text else v for k, v in variant.settings.items()}
        labels = {"policy": variant.policy, "seed": seed, **settings}
        apart = {name: f"{name}_result" for name in settings}
        rows.append(
            labels | {apart.get(k, k): v for k, v in outcome.metrics.items() if k != "seed"}
        )
        if outcome.history is not None:
            histories.append(outcome.history.rename(columns=apart).assign(**labels))
    runs = pd.DataFrame(rows)
    return Comparison(
        runs,
        settings=list(results[0][0].settings),
        metrics=[name for name in runs.columns if name not in labels],
        history=pd.concat(histories, ignore_index=True) if histories else pd.DataFrame(),
    )
