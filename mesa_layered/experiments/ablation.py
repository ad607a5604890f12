"""Finding out which layer does the work, by taking each away."""

import contextlib
import dataclasses
from typing import Any

import mesa

from mesa_layered.evolution import Hooks, InnerGA, OuterGA
from mesa_layered.experiments.changes import Teach, Without
from mesa_layered.experiments.comparison import Comparison
from mesa_layered.experiments.loading import ModelSource, model_class_from
from mesa_layered.experiments.parts import learners_of, parts_of
from mesa_layered.experiments.plan import Job, Policy, Variant, one_policy, plan_variants
from mesa_layered.experiments.rehearsal import rehearse
from mesa_layered.experiments.run import started, training_seed
from mesa_layered.experiments.runner import compare
from mesa_layered.layers import LayerStack


def ablate(model: ModelSource, policy: Any = None, **options: Any) -> Comparison:
    """Compare a model with itself less each part that learns. The options are those of `compare`.

    A model with learners is run with ``no learning``, the ``learner alone``, and as far as it has
    these GAs with the ``inner only``, the ``outer only`` and ``both``. A model with a stack is run
    ``whole``, and ``without`` each layer, whose outputs are then held at their means.

    Args:
        model: A Mesa model class, or ``"path/to/model.py:Class"``.
        policy: A policy's name, file or arguments; by default the model as it comes.
        **options: Such as ``seeds``, ``settings``, ``train_runs`` and ``out``.
    """
    model_class = model_class_from(model)
    _, base = one_policy(model_class, policy)
    if any(isinstance(change, Teach) and change.learned["learners"] for change in base.changes):
        raise ValueError(
            f"The learners of {policy} are frozen, so taking their GAs away would change nothing. "
            "Ablate the policy itself, with train_runs."
        )
    first, *_ = plan_variants(model_class, {"": base}, options.get("settings") or {}, 1)
    job = Job(model_class, [first], options.get("metrics"), options.get("steps"))
    rehearse(job, training_seed(0, 0))
    changes = _without_gas(job, first) | _without_layers(job, first)
    if not changes:
        raise ValueError(
            f"{model_class.__name__} has nothing to take away: no learner, and no LayerStack in an "
            "attribute of the model or of its agents. Is this the policy that learns?"
        )
    policies = {
        name: Policy(base.arguments, (*base.changes, *more), ablated=(policy,))
        for name, more in changes.items()
    }
    intact = "whole" if "whole" in changes else list(changes)[-1]
    options["baseline"] = options.get("baseline") or intact
    return compare(model_class, policies, **options)


def _without_gas(job: Job, variant: Variant) -> dict[str, tuple[Any, ...]]:
    with started(job, variant, training_seed(0, 0)) as running:
        if not any(learners_of(running.model)):
            return {}
        hooks = [hook for x in parts_of(running.model, Hooks).values() for hook, _ in x.timetable]
    inner, outer = (any(isinstance(hook, ga) for hook in hooks) for ga in (InnerGA, OuterGA))
    offered = {
        "no learning": (True, Without((InnerGA, OuterGA), learning=True)),
        "learner alone": (True, Without((InnerGA, OuterGA))),
        "inner only": (inner, Without((OuterGA,))),
        "outer only": (outer, Without((InnerGA,))),
        "both": (inner and outer, Without(())),
    }
    return {name: (change,) for name, (fits, change) in offered.items() if fits}


def _without_layers(job: Job, variant: Variant) -> dict[str, tuple[Any, ...]]:
    """Watch one run, on a training seed, for what each layer usually gives."""
    with started(job, variant, training_seed(0, 0)) as running, contextlib.ExitStack() as watching:
        stacks = parts_of(running.model, LayerStack)
        means = {name: watching.enter_context(stack.measuring()) for name, stack in stacks.items()}
        if stacks:
            running.finish()
    changes: dict[str, tuple[Any, ...]] = {"whole": ()} if stacks else {}
    for name, stack in stacks.items():
        for layer in stack.layers:
            if set(layer.outputs) <= means[name].keys():  # or else the model never used it
                values = tuple(means[name][output] for output in layer.outputs)
                label = layer.name if len(stacks) == 1 else f"{layer.name} of {name}"
                changes[f"without {label}"] = (Hold(name, layer.name, values),)
    return changes


@dataclasses.dataclass(frozen=True)
class Hold:
    """Swaps one layer of a model's stack for constants."""

    stack: str
    layer: str
    values: tuple[float, ...]

    def __call__(self, model: mesa.Model) -> None:
        """See `Change`."""
        stack = parts_of(model, LayerStack)[self.stack]
        stack.layers = stack.holding(self.layer, self.values).layers
