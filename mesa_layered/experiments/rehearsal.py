"""Trying each variant for one step, to refuse bad input before any long work."""

import dis
import inspect
from collections.abc import Collection, Mapping

import mesa

from mesa_layered import checks
from mesa_layered.experiments.building import seed_parameter
from mesa_layered.experiments.changes import Adjust, Teach
from mesa_layered.experiments.failures import is_interrupt
from mesa_layered.experiments.fingerprint import Fingerprint
from mesa_layered.experiments.parts import learners_of, parts_of
from mesa_layered.experiments.plan import Job, Variant
from mesa_layered.experiments.run import Running, metrics_of, started
from mesa_layered.layers import LayerStack
from mesa_layered.learners.cases import SituationLengthError
from mesa_layered.progress import counting


def rehearse(
    job: Job, seed: int, lower_is_better: Collection[str] = (), progress: bool = False
) -> None:
    """Refuse what no run could do. It also compiles the rules here, and not in every worker."""
    seed_parameter(job.model_class)  # which raises if there is none
    attributes = _attributes_set_by(job.model_class)
    if job.steps is None and "running" not in attributes:
        raise ValueError(
            f"{job.model_class.__name__} never sets running to False, so a run would not end. "
            "Give the number of steps."
        )
    made = adjusted = learning = False
    collected: list[str] = []
    for variant in counting(job.variants, "Getting ready", shown=progress):
        try:
            with started(job, variant, seed) as running:
                if not made:
                    _require_seeded(job, variant, seed, running.model)
                made = True
                inner = [change for change in variant.changes if isinstance(change, Adjust)]
                adjusted |= any(change.finds_its_parts(running.model) for change in inner)
                learning |= any(learners_of(running.model)) or bool(
                    parts_of(running.model, LayerStack)
                )
                _try_a_step(job, variant, running, attributes)
                collected += _collected_by(running.model)
        except Exception as error:
            if is_interrupt(error):
                raise KeyboardInterrupt from None
            if isinstance(error, ValueError | TypeError):
                raise
            # Any other error is the model's own, and its run will report it.
    dotted = [
        name
        for v in job.variants
        for c in v.changes
        if isinstance(c, Adjust)
        for name in c.settings
    ]
    if made and dotted and not adjusted:
        raise ValueError(f"No policy has all that {', '.join(dict.fromkeys(dotted))} would set.")
    for name in lower_is_better if made else ():
        checks.one_of("metric in lower_is_better:", name, dict.fromkeys(job.metrics or collected))
    if made and job.train_runs and not learning:
        raise ValueError("train_runs needs a policy with learners, and none of these has any.")


def _require_seeded(job: Job, variant: Variant, seed: int, model: mesa.Model) -> None:
    with started(job, variant, seed) as again:
        if len({str(each.rng.bit_generator.state) for each in (model, again.model)}) > 1:
            raise ValueError(
                f"Two {type(model).__name__}s made with one seed have different random states, so "
                "runs could not be paired or repeated. Pass it on: super().__init__(rng=...)."
            )


def _collected_by(model: mesa.Model) -> list[str]:
    return [name for x in parts_of(model, mesa.DataCollector).values() for name in x.model_vars]


def _try_a_step(job: Job, variant: Variant, running: Running, attributes: set[str]) -> None:
    try:
        running.step()
    except SituationLengthError as error:
        # Only now does a learner that names no features learn the length of its situations.
        for change in variant.changes:
            if isinstance(change, Teach):
                raise ValueError(f"{change.source} does not fit this model. {error}") from None
        return
    except (ValueError, TypeError):
        return  # the model's own, and its run will report it
    model = running.model
    if not isinstance(job.metrics, Mapping):
        if not any(
            collector.model_reporters for collector in parts_of(model, mesa.DataCollector).values()
        ):
            metrics_of(job, model)  # which says what is missing
        return
    collected = _collected_by(model)
    known = [*collected, *(name for name in dir(model) if not name.startswith("_"))]
    for source in job.metrics.values():
        # A model may set an attribute only at its end.
        if not callable(source) and source not in attributes:
            checks.one_of(
                "metric",
                source,
                [source] if source in known else dict.fromkeys([*collected, *_numbers(model)]),
            )


def _numbers(model: mesa.Model) -> list[str]:
    return [
        k for k, v in vars(model).items() if isinstance(v, int | float) and not k.startswith("_")
    ]


def _attributes_set_by(model_class: type) -> set[str]:
    """Return the attributes that the model's own code sets, and the user's code that it uses."""
    fingerprint = Fingerprint()
    fingerprint.of(model_class)
    own = [base for base in model_class.__mro__ if base.__module__.partition(".")[0] != "mesa"]
    methods = [
        inspect.unwrap(x) for base in own for x in vars(base).values() if inspect.isfunction(x)
    ]
    codes = [*fingerprint.codes, *(method.__code__ for method in methods)]
    return {
        step.argval
        for code in codes
        for step in dis.get_instructions(code)
        if step.opname == "STORE_ATTR"
    }
