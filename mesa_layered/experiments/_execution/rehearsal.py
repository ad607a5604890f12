"""Trying each variant for one step, to refuse bad input before any long work.

What one step leaves in doubt, such as a metric that is set only at the end, gets a whole run.
"""

import contextlib
from collections.abc import Collection, Iterator
from typing import Any

from mesa_layered._core import checks
from mesa_layered._core.progress import counting
from mesa_layered.experiments._execution.plan import Job, Variant
from mesa_layered.experiments._execution.run import Run, run, run_twice, started
from mesa_layered.experiments._user_code import ExperimentError, is_interrupt
from mesa_layered.experiments.model_interface import Builder, WatchedName
from mesa_layered.learners._validation import SituationLengthError

_TRIES = 5  # seeds, since two runs that are free to differ may yet end alike


def rehearse(
    job: Job,
    seed: int,
    lower_is_better: Collection[str] = (),
    *,
    progress: bool = False,
    observing: bool = False,
) -> dict[str, Any]:
    """Refuse what no run could do. It also compiles the rules here, and not in every worker.

    Returns:
        The ``examples`` of the runs' supervisors. With ``observing``, they include the parts that
        are not used in the first step.
    """
    rehearsal = _Rehearsal(job, seed, observing or job.train_runs > 0)
    for variant in counting(job.variants, "Getting ready", shown=progress):
        rehearsal.try_out(variant, whole=False)
    if rehearsal.has_built:
        for number in job.one_of_each_policy():
            if rehearsal.missing_parts() or rehearsal.unread():
                rehearsal.try_out(job.variants[number], whole=True)
        rehearsal.conclude(lower_is_better)
    return rehearsal.examples


class _Rehearsal:
    """What the trial runs have shown so far."""

    def __init__(self, job: Job, seed: int, observing: bool) -> None:
        self._job, self._seed, self._observing = job, seed, observing
        self.has_built = False
        self.examples: dict[str, Any] = {}
        self._collected: dict[str, None] = {}
        self._watched = {x: WatchedName(x) for v in job.variants for x in v.recipe.unconfirmed}
        self._dotted = list(dict.fromkeys(x for v in job.variants for x in v.overrides.settings))
        self._seen_to_the_end: set[str] = set()

    def try_out(self, variant: Variant, *, whole: bool) -> None:
        """Run a variant for one step, or to its end."""
        arguments = {self._watched.get(k, k): v for k, v in variant.recipe.arguments.items()}
        watched = variant._replace(recipe=variant.recipe.but(arguments=arguments))
        states = None
        with (
            ignoring_all_but(ValueError, TypeError),
            started(self._job, watched, self._seed, observing=self._observing) as running,
        ):
            states = None if self.has_built else running.simulation.random_states()
            self.has_built = True
            with ignoring_all_but(ExperimentError):
                self._play(variant, running, whole)
            self.examples = running.supervisor.examples | self.examples
            self._collected |= dict.fromkeys(running.simulation.default_metric_names())
        if states is not None:
            self._require_seeded(variant, states)

    def missing_parts(self) -> bool:
        """Tell whether the job needs a learner or a GA that no run has had."""
        lacks_learners = self._job.train_runs and not self.examples.keys() & {"learner", "stack"}
        return bool(lacks_learners or self._unreached())

    def unread(self) -> list[str]:
        """Return the arguments that went into ``**kwargs``, and were never looked up."""
        return [name for name, watched in self._watched.items() if not watched.was_read]

    def conclude(self, lower_is_better: Collection[str]) -> None:
        """Refuse what is still in doubt."""
        for name in self.unread():
            self._require_an_effect(name)
        if unreached := self._unreached():
            raise ValueError(f"No policy has all that {', '.join(unreached)} would set.")
        if self.missing_parts():
            raise ValueError("train_runs needs a policy with learners, and none of these has any.")
        for name in lower_is_better:
            checks.one_of("metric in lower_is_better:", name, self._job.metrics or self._collected)

    def _unreached(self) -> list[str]:
        return [name for name in self._dotted if name.partition(".")[0] not in self.examples]

    def _play(self, variant: Variant, running: Run, whole: bool) -> None:
        try:
            running.step()
            if whole:
                running.finish()
        except SituationLengthError as error:
            # Only now does a learner that names no features learn the length of its situations.
            if file := variant.overrides.file:
                raise ExperimentError(f"{file.source} does not fit this model. {error}") from None
            raise
        if variant.policy not in self._seen_to_the_end and self._lacking_metric(running):
            running.finish()
            self._seen_to_the_end.add(variant.policy)
            if complaint := self._lacking_metric(running):
                raise ExperimentError(complaint)

    def _lacking_metric(self, running: Run) -> str | None:
        simulation, metrics = running.simulation, self._job.metrics
        if metrics is None:
            return None if simulation.default_metric_names() else simulation.lack_of_metrics()
        for source in metrics.values():
            if not callable(source) and not simulation.has_metric(source):
                try:
                    checks.one_of("metric", source, simulation.metric_names())
                except ValueError as error:
                    return str(error)
        return None

    def _require_seeded(self, variant: Variant, states: dict[str, str]) -> None:
        """Refuse a model whose results depend on a generator that does not follow the seed."""
        with ignoring_all_but(ExperimentError):
            with started(self._job, variant, self._seed, observing=self._observing) as again:
                others = again.simulation.random_states()
            if unseeded := [f"self.{x}" for x in states if states[x] != others.get(x)]:
                for seed in self._seeds():
                    run_twice(self._job, variant, seed, " or ".join(unseeded))

    def _require_an_effect(self, name: str) -> None:
        """Refuse an argument that changes nothing. Code may use ``**kwargs`` without any name."""
        having = [variant for variant in self._job.variants if name in variant.recipe.arguments]
        timings = set(run_twice(self._job, having[0], self._seed).timings)
        for number, seed in enumerate(self._seeds()[:3]):
            variant = having[-1 - number % len(having)]
            others = {k: v for k, v in variant.recipe.arguments.items() if k != name}
            without = variant._replace(recipe=variant.recipe.but(arguments=others))
            outcome = run(self._job, variant, seed)
            if set(outcome.differences(run(self._job, without, seed))) - timings:
                return
        model_class = self._job.model_class
        try:
            checks.one_of("setting", name, Builder(model_class).setting_names(having[0].recipe))
            hint = "Pass it on to the base class."
        except ValueError as error:
            hint = str(error)
        raise ValueError(
            f"{model_class.__name__} takes {name} in **kwargs, but never reads it. {hint}"
        )

    def _seeds(self) -> list[int]:
        return [self._seed ^ number for number in range(_TRIES)]


@contextlib.contextmanager
def ignoring_all_but(*kinds: type[Exception]) -> Iterator[None]:
    """Pass over the model's own errors, which its run will report."""
    try:
        yield
    except Exception as error:
        if is_interrupt(error):
            raise KeyboardInterrupt from None
        if isinstance(error, kinds):
            raise
