"""One run of one model, and the check that it repeats."""

import contextlib
import dataclasses
import math
import random
import sys
import traceback
import types
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mesa_layered._core.kernels import Floats
from mesa_layered.experiments._execution.inputs import Files, watching
from mesa_layered.experiments._execution.overrides import Overrides, Preload
from mesa_layered.experiments._execution.plan import MAX_SEED, Job, Variant
from mesa_layered.experiments._execution.supervisor import RunSupervisor
from mesa_layered.experiments._user_code import ExperimentError, is_interrupt, is_library_file
from mesa_layered.experiments.model_interface import Recipe, Simulation, seeded_globals
from mesa_layered.experiments.policy_state import PolicyState

Task: TypeAlias = tuple[int, int]
"""The number of a variant, and a seed."""

CURVE_POINTS = 100
"""A longer history is kept as the means of so many stretches."""

_MACHINE_READINGS = {
    *("time", "perf_counter", "monotonic", "process_time", "thread_time", "now", "times"),
    *("getrusage", "get_traced_memory"),
}


class NotRepeatableError(ExperimentError):
    """One seed gave two results."""


class Outcome(NamedTuple):
    """What a run gave.

    Attributes:
        metrics: Its results.
        history: Its curves by column, with time first.
        failure: The traceback, if it raised an error.
        files: The files that it opened, if they were watched.
        timings: The columns that did not repeat, since the model reads the clock.
    """

    metrics: dict[str, float]
    history: dict[str, Floats]
    failure: str | None = None
    files: Files = {}  # noqa: RUF012
    timings: tuple[str, ...] = ()

    def differences(self, other: "Outcome") -> list[str]:
        """Return the metrics and curves in which two runs differ."""
        if bool(self.failure) != bool(other.failure):
            return ["success or failure"]
        pairs: Any = (self.metrics, other.metrics), (self.history, other.history)
        differing = [
            name
            for ours, theirs in pairs
            for name in ours | theirs
            if not np.array_equal(ours.get(name, []), theirs.get(name, []), equal_nan=True)
        ]
        return list(dict.fromkeys(differing))


class Run:
    """A model under a supervisor. Make and step it while the supervisor is active."""

    def __init__(
        self, recipe: Recipe, seed: int, steps: int | None, supervisor: RunSupervisor
    ) -> None:
        self.supervisor = supervisor
        self.simulation = Simulation(recipe, seed, steps, lambda x: setattr(supervisor, "model", x))
        supervisor.end_construction()

    def step(self) -> bool:
        """Take a step, unless the run is over. Tell which."""
        has_stepped = self.simulation.step()
        self.supervisor.end_step()
        return has_stepped

    def finish(self) -> None:
        """Take all the steps that are left."""
        while self.step():
            pass
        self.supervisor.end_run()


@contextlib.contextmanager
def started(job: Job, variant: Variant, seed: int, **supervision: Any) -> Iterator[Run]:
    """Make the model of one run, and afterwards leave no trace of it."""
    supervisor = RunSupervisor(variant.overrides, **supervision)
    own = job.own_learner_classes if supervisor.is_busy else job.classes_of_shared_learners
    try:
        with seeded_globals(seed), supervisor.active(own):
            yield Run(variant.recipe, seed, job.steps, supervisor)
    finally:
        supervisor.undo()


def training_seed(seed: int, number: int) -> int:
    """Return the seed of one of the runs that train for a seed. No test has it."""
    state = np.random.SeedSequence([seed, number]).generate_state(1)[0]
    return int(state) | (MAX_SEED + 1)  # below 2**32, for models that call np.random.seed


def continuing(variant: Variant, state: PolicyState, *, frozen: bool = False) -> Variant:
    """Return a variant that starts from what earlier runs have learned, if anything."""
    overrides: Overrides = variant.overrides.but(trained=Preload(state, frozen) if state else None)
    return variant._replace(overrides=overrides)


def run_task(job: Job, task: Task) -> Outcome:
    """Carry out a task, and if the job asks for it, check that it repeats."""
    variant, seed = job.variants[task[0]], task[1]
    with watching(job.watches_files) as files:
        outcome = run_twice(job, variant, seed) if task in job.repeated else run(job, variant, seed)
    return outcome._replace(files=files)


def run(job: Job, variant: Variant, seed: int) -> Outcome:
    """Run a model to its end, after any training. What the model raises becomes the outcome."""
    try:
        state = PolicyState()
        for number in range(job.train_runs):
            training = continuing(variant, state)
            with started(job, training, training_seed(seed, number), saving=True) as running:
                running.finish()
                state = running.supervisor.learned().completed_by(state)
        with started(job, continuing(variant, state, frozen=True) if state else variant, seed) as x:
            x.finish()
            return Outcome(x.simulation.metrics(job.metrics), shortened(x.simulation.history()))
    except ExperimentError:
        raise
    except (Exception, SystemExit) as error:
        if is_interrupt(error):
            raise KeyboardInterrupt from None
        return Outcome({}, {}, traceback.format_exc())


def run_twice(job: Job, variant: Variant, seed: int, unseeded: str | None = None) -> Outcome:
    """Run a model, and refuse it if the same seed then gives another result.

    ``unseeded`` names a generator of the model that is known not to follow the seed.
    """
    outcome = run(job, variant, seed)
    if not (differing := outcome.differences(run(job, variant, seed))):
        return outcome
    if not unseeded and not outcome.failure and _is_due_to_the_clock(job, variant, seed):
        return outcome._replace(timings=tuple(differing))
    remedy = (
        f"Its {unseeded} does not follow the seed. Pass it on: take a parameter rng=None, and call "
        "super().__init__(rng=rng)."
        if unseeded
        else "Draw only from model.rng or model.random, keep no state from one model to the next "
        "in classes or globals, and do not depend on the order of a set."
    )
    raise NotRepeatableError(
        f"Two runs of {job.model_class.__name__} with the policy {variant.policy!r} and the seed "
        f"{seed} differ in {', '.join(differing)}, so runs cannot be paired or repeated. {remedy}"
    )


def _is_due_to_the_clock(job: Job, variant: Variant, seed: int) -> bool:
    """Tell whether the user's code measures time or memory, and seeds all its generators."""
    calls, unseeded = set(), []

    def note(frame: types.FrameType, event: str, function: Any) -> None:
        if event == "c_call" and function.__name__.removesuffix("_ns") in _MACHINE_READINGS:
            calls.add(frame.f_code.co_filename)
        elif event == "call" and frame.f_globals is vars(random):
            name = frame.f_code.co_qualname  # NumPy gets its own seeds from SystemRandom
            if name.startswith("SystemRandom.") or (
                name == "Random.seed" and frame.f_locals["a"] is None
            ):
                unseeded.append(name)

    before = sys.getprofile()
    sys.setprofile(note)
    try:
        run(dataclasses.replace(job, train_runs=0), variant, seed)
    finally:
        sys.setprofile(before)
    return not unseeded and not all(map(is_library_file, calls))


def shortened(history: Mapping[str, Floats]) -> dict[str, Floats]:
    """Return a history as the means of at most `CURVE_POINTS` stretches."""
    if len(history) < 2:
        return {}
    time, *rest = history.values()
    if len(time) <= CURVE_POINTS:
        return dict(history)
    # A power of two, so that the stretches of runs of about one length line up.
    width = 1 << math.ceil(math.log2(len(time) / CURVE_POINTS))
    table = np.pad([time, *rest], ((0, 0), (0, -len(time) % width)), constant_values=math.nan)
    stretches = table.reshape(len(history), -1, width)
    with np.errstate(invalid="ignore"):  # a stretch with no number has no mean
        means = np.nansum(stretches, axis=2) / (~np.isnan(stretches)).sum(axis=2)
    return dict(zip(history, means, strict=True))
