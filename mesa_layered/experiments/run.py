"""One run of one model."""

import contextlib
import math
import numbers
import random
import traceback
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import mesa
import numpy as np
import pandas as pd

from mesa_layered import checks
from mesa_layered.experiments.building import build
from mesa_layered.experiments.changes import Change, Changed, Teach
from mesa_layered.experiments.failures import is_interrupt
from mesa_layered.experiments.learned import Learned, learned_by
from mesa_layered.experiments.parts import by_group
from mesa_layered.experiments.plan import MAX_SEED, Job, Variant

CURVE_POINTS = 100
"""A longer history is kept as the means of so many stretches."""

_NUMBERS = (numbers.Real, np.bool_)


class Outcome(NamedTuple):
    """A run's metrics and its history by column, or else the traceback of its failure."""

    metrics: dict[str, float]
    history: dict[str, Any]
    failure: str | None = None


def run(job: Job, variant: Variant, seed: int) -> Outcome:
    """Run a model to its end, after any training. Whatever it raises becomes the outcome."""
    try:
        learned = None
        for number in range(job.train_runs):
            with started(
                job, variant, training_seed(seed, number), *continuing(learned)
            ) as running:
                running.remembering = True
                running.finish()
                learned = running.learned(learned)
        changes = [Teach(learned, frozen=True)] if learned else []
        with started(job, variant, seed, *changes) as running:
            running.finish()
            return Outcome(metrics_of(job, running.model), history_of(running.model))
    except (Exception, SystemExit) as error:
        if is_interrupt(error):
            raise KeyboardInterrupt from None
        return Outcome({}, {}, traceback.format_exc())


def training_seed(seed: int, number: int) -> int:
    """Return the seed of one of the runs that train for a seed. No test has it."""
    state = np.random.SeedSequence([seed, number]).generate_state(1)[0]
    return int(state) | (MAX_SEED + 1)  # below 2**32, for models that call np.random.seed


def continuing(learned: Learned | None) -> list[Change]:
    """Return the changes that let a fresh model go on learning."""
    return [Teach(learned, frozen=False)] if learned else []


class Running:
    """A model on its way to the end of its run.

    Attributes:
        remembering: Whether to keep the last learners of each group, in case it dies out.
    """

    def __init__(self, model: Any, changed: Changed, most_steps: int | None) -> None:
        self.model, self.taken = model, 0
        self._changed, self._most_steps = changed, most_steps
        self.remembering, self._last = False, dict[str, list[Any]]()

    def step(self) -> bool:
        """Take a step, unless the run is over. Tell which."""
        if not self.model.running or self.taken == self._most_steps:
            return False
        if self.remembering:
            self._last |= by_group(self.model)
        self.model.step()
        self.taken += 1
        self._changed.keep_up()
        return True

    def learned(self, before: Learned | None) -> Learned | None:
        """Return what the model has learned, with any group of ``before`` that it lacks."""
        now = learned_by(self.model, self._last)
        now["learners"] = (before["learners"] if before else {}) | now["learners"]
        return now if any(now.values()) else None

    def finish(self) -> None:
        """Take all the steps that are left."""
        while self.step():
            pass


@contextlib.contextmanager
def started(job: Job, variant: Variant, seed: int, *changes: Change) -> Iterator[Running]:
    """Make the model of one run, and afterwards leave no trace of it."""
    with contextlib.ExitStack() as afterwards:
        # Many models draw from the global generators, which would differ from worker to worker.
        afterwards.callback(random.setstate, random.getstate())
        afterwards.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        # Mesa 3.3 keeps every model that ever had an agent.
        models = getattr(mesa.Agent, "_ids", {})
        earlier = set(models)
        afterwards.callback(lambda: [models.pop(model) for model in models.keys() - earlier])

        model = build(job.model_class, variant.arguments, seed)
        changed = Changed(model, (*variant.changes, *changes))
        afterwards.callback(changed.undo)
        yield Running(model, changed, job.steps)


def metrics_of(job: Job, model: Any) -> dict[str, float]:
    """Return the job's metrics, or else the numbers that the model last collected."""
    last = {name: values[-1] for name, values in _collected(model).items() if values}
    if not isinstance(job.metrics, Mapping):
        found = {k: v for k, v in last.items() if isinstance(v, _NUMBERS) and k != "seed"}
        if not found:
            raise ValueError(
                f"{type(model).__name__} collected no numbers. Name them with metrics=, or give "
                "it a datacollector with model reporters, and call collect() in step()."
            )
        return {name: float(value) for name, value in found.items()}

    metrics = {}
    for name, source in job.metrics.items():
        if callable(source):
            value = source(model)
        elif source in last:
            value = last[source]
        else:
            known = [*last, *(k for k, v in vars(model).items() if isinstance(v, _NUMBERS))]
            checks.one_of(
                "metric", source, [source] if hasattr(model, source) else dict.fromkeys(known)
            )
            value = getattr(model, source)
            value = value() if callable(value) else value
        if not (value is None or isinstance(value, _NUMBERS)):
            raise TypeError(f"The metric {name!r} must be a number, got {value!r}.")
        metrics[name] = math.nan if value is None else float(value)
    return metrics


def _collected(model: Any) -> dict[str, list[Any]]:
    collectors = [v for v in vars(model).values() if isinstance(v, mesa.DataCollector)]
    chosen = getattr(model, "datacollector", None) or next(iter(collectors), None)
    return getattr(chosen, "model_vars", {})


def history_of(model: Any) -> dict[str, Any]:
    """Return the model's ``history``, or else what it has collected. The first column is time."""
    if isinstance(history := getattr(model, "history", None), pd.DataFrame):
        columns = {str(k): v.to_numpy(float) for k, v in history.select_dtypes("number").items()}
    else:
        columns = {
            name: np.array([v if isinstance(v, _NUMBERS) else math.nan for v in values], float)
            for name, values in _collected(model).items()
            if len(values) > 1 and isinstance(values[-1], _NUMBERS) and name not in ("seed", "step")
        }
        length = min(map(len, columns.values()), default=0)
        columns = {"step": np.arange(1.0, length + 1)} | {k: v[:length] for k, v in columns.items()}
    if len(columns) < 2:
        return {}
    # A power of two, so that the stretches of runs of about one length line up.
    time, *rest = columns.values()
    width = 1 << max(0, math.ceil(math.log2(max(len(time), 1) / CURVE_POINTS)))
    table = np.pad([time, *rest], ((0, 0), (0, -len(time) % width)), constant_values=math.nan)
    stretches = table.reshape(len(columns), -1, width)
    with np.errstate(invalid="ignore"):  # a stretch with no number has no mean
        means = np.nansum(stretches, axis=2) / (~np.isnan(stretches)).sum(axis=2)
    return dict(zip(columns, means, strict=True))
