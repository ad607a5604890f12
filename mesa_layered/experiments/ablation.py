"""Finding out which layer does the work, by taking each away."""

import collections
import contextlib
import dataclasses
from typing import Any

import numpy as np

from mesa_layered.evolution import InnerGA, OuterGA
from mesa_layered.experiments._discovery import Inventory
from mesa_layered.experiments._execution.plan import (
    Job,
    Policy,
    plan_variants,
    read_metrics,
    read_policy,
)
from mesa_layered.experiments._execution.rehearsal import ignoring_all_but, rehearse
from mesa_layered.experiments._execution.run import started, training_seed
from mesa_layered.experiments._execution.supervisor import BREEDING_LEARNER
from mesa_layered.experiments._user_code import ExperimentError
from mesa_layered.experiments.comparing import compare
from mesa_layered.experiments.comparison import Comparison
from mesa_layered.experiments.model_interface import ModelSource, model_class_from
from mesa_layered.layers import LayerStack


def ablate(model: ModelSource, policy: Any = None, **options: Any) -> Comparison:
    """Compare a model with itself less each part that learns. The options are those of `compare`.

    A model with learners is run with ``no learning``, the ``learner alone``, and as far as it has
    these GAs with the ``inner only``, the ``outer only`` and ``both``. The breeding in a
    `RuleLearner` counts as an inner GA, with or without a hook. A model with a stack is run
    ``whole``, and ``without`` each layer, whose outputs are then held at their means.

    Args:
        model: A Mesa model class, or ``"path/to/model.py:Class"``.
        policy: A policy's name, file or arguments; by default the model as it comes.
        **options: Such as ``seeds``, ``settings``, ``train_runs`` and ``out``.
    """
    model_class = model_class_from(model)
    base = read_policy(model_class, policy)._replace(ablated=(policy,))
    if base.overrides.file and base.overrides.file.state.learners:
        raise ValueError(
            f"The learners of {policy} are frozen, so taking their GAs away would change nothing. "
            "Ablate the policy itself, with train_runs."
        )
    variants = plan_variants(model_class, {"given": base}, options.get("settings"), 1)
    metrics = read_metrics(options.get("metrics"))
    job = Job(model_class, variants, metrics, options.get("steps"))
    examples = rehearse(job, training_seed(0, 0), observing=True)
    pilot = _Pilot(job)
    policies = _without_gas(base, examples | pilot.examples) | pilot.without_layers(base)
    if not policies:
        raise ValueError(
            f"{model_class.__name__} has nothing to take away: no learner, and no LayerStack that "
            "the model or its agents keep. Is this the policy that learns?"
        )
    intact = "whole" if "whole" in policies else list(policies)[-1]
    options["baseline"] = options.get("baseline") or intact
    return compare(model_class, policies, **options)


def _without_gas(base: Policy, examples: dict[str, Any]) -> dict[str, Policy]:
    if "learner" not in examples:
        return {}
    policies = {
        "no learning": base.but(without=(InnerGA, OuterGA), no_learning=True),
        "learner alone": base.but(without=(InnerGA, OuterGA)),
    }
    has_inner_ga = "InnerGA" in examples or BREEDING_LEARNER in examples
    if has_inner_ga:
        policies["inner only"] = base.but(without=(OuterGA,))
    if "OuterGA" in examples:
        policies["outer only"] = base.but(without=(InnerGA,))
    if has_inner_ga and "OuterGA" in examples:
        policies["both"] = base
    return policies


class _Pilot:
    """One whole run on a training seed, which shows the model's parts and what each layer gives."""

    def __init__(self, job: Job) -> None:
        self._stacks: dict[str, LayerStack] = {}
        self._means: dict[str, list[dict[str, float]]] = collections.defaultdict(list)
        self._measuring = contextlib.ExitStack()
        variant, seed = job.variants[0], training_seed(0, 0)
        with (
            self._measuring,
            started(job, variant, seed, observing=True, on_stack=self._measure) as running,
        ):
            # The comparison will report a fault of the model's own, for each run that has it.
            with ignoring_all_but(ExperimentError):
                running.finish()
            Inventory(running.simulation.model).require_complete_learners()
            self.examples = running.supervisor.examples
            self._measuring.close()

    def without_layers(self, base: Policy) -> dict[str, Policy]:
        """Return the whole policy, and one with each layer held at its mean."""
        policies = {"whole": base} if self._stacks else {}
        for name, stack in self._stacks.items():
            for layer in stack.layers:
                used = [x for x in self._means[name] if set(layer.outputs) <= x.keys()]
                if used:
                    values = np.mean([[x[output] for output in layer.outputs] for x in used], 0)
                    hold = Hold(name, layer.name, tuple(values.tolist()))
                    label = layer.name if len(self._stacks) == 1 else f"{layer.name} of {name}"
                    policies[f"without {label}"] = base.but(edits=(*base.overrides.edits, hold))
        return policies

    def _measure(self, stack: LayerStack, name: str) -> None:
        self._stacks.setdefault(name, stack)
        self._means[name].append(self._measuring.enter_context(stack.measuring()))


@dataclasses.dataclass(frozen=True)
class Hold:
    """Swaps one layer for constants, in each stack of a name."""

    stack: str
    layer: str
    values: tuple[float, ...]

    def __call__(self, stack: LayerStack, name: str) -> LayerStack:
        """See `StackEdit`."""
        has_it = name == self.stack and self.layer in (layer.name for layer in stack.layers)
        return stack.holding(self.layer, self.values) if has_it else stack
