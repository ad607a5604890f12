"""What a comparison will run, checked before any of it starts."""

import contextlib
import dataclasses
import functools
import itertools
import math
import numbers
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import mesa
import numpy as np
import pandas as pd

from mesa_layered._core import checks, saved
from mesa_layered.experiments import _arguments
from mesa_layered.experiments._execution.overrides import Overrides, Preload
from mesa_layered.experiments._execution.own_learners import (
    classes_of_shared_learners,
    own_learner_classes,
)
from mesa_layered.experiments._execution.supervisor import RunSupervisor
from mesa_layered.experiments.model_interface import (
    Builder,
    MetricSources,
    Recipe,
    declared_policies,
    parameters_of,
    takes_any_name,
)
from mesa_layered.experiments.policy_state import PolicyFile

MAX_RUNS = 1_000_000
MAX_SEED = 2**31 - 1
"""Seeds for training and tuning lie above it, so no test can meet them."""

POINT = "point"
"""The column that numbers the rows of a table of settings."""

_RESERVED = ("policy", "seed", "rng")


class Policy(NamedTuple):
    """What makes a model follow a policy.

    Attributes:
        arguments: The model's arguments, and any dotted settings.
        overrides: What is changed from outside.
        name: The declared policy that it goes back to, if any.
        ablated: The policy, as it was given, that this is one of the ablations of, in a tuple.
    """

    arguments: Mapping[str, Any]
    overrides: Overrides = Overrides()
    name: str | None = None
    ablated: tuple[Any, ...] = ()

    def but(self, **overrides: Any) -> "Policy":
        """Return the policy with other overrides."""
        return self._replace(overrides=self.overrides.but(**overrides))


Policies: TypeAlias = (
    Iterable[str | os.PathLike[str]]
    | Mapping[str, Mapping[str, Any] | Policy | str | os.PathLike[str]]
    | None
)
Metrics: TypeAlias = Iterable[str] | Mapping[str, str | Callable[[Any], float]] | None
Settings: TypeAlias = Mapping[str, Any] | pd.DataFrame | Sequence[Mapping[str, Any]] | None


class Variant(NamedTuple):
    """One policy under one choice of settings."""

    policy: str
    settings: dict[str, Any]
    recipe: Recipe
    overrides: Overrides


@dataclasses.dataclass(frozen=True, eq=False)
class Job:
    """All that a worker needs, besides the number of a variant and a seed.

    Attributes:
        model_class: The model.
        variants: What to run.
        metrics: What to read at the end; None for all that was collected.
        steps: The most steps in a run.
        train_runs: How many runs train each test.
        repeated: The variants and seeds that are run twice, to see that they repeat.
        watches_files: Whether each run reports the files that it opens.
    """

    model_class: type[mesa.Model]
    variants: list[Variant]
    metrics: MetricSources | None = None
    steps: int | None = None
    train_runs: int = 0
    repeated: frozenset[tuple[int, int]] = frozenset()
    watches_files: bool = False

    def __post_init__(self) -> None:
        if self.steps is not None:
            checks.whole_number("steps", self.steps, 1)
        checks.whole_number("train_runs", self.train_runs, 0, MAX_RUNS)

    def one_of_each_policy(self) -> list[int]:
        """Return the number of the first variant of each policy."""
        numbered = reversed(list(enumerate(self.variants)))
        return sorted({variant.policy: number for number, variant in numbered}.values())

    @functools.cached_property
    def own_learner_classes(self) -> list[type]:
        """The user's own classes of learner in this process."""
        return own_learner_classes()

    @functools.cached_property
    def classes_of_shared_learners(self) -> list[type]:
        """Those of them that a run needs to know even if it changes and saves nothing."""
        return classes_of_shared_learners(self.model_class)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}


def read_metrics(metrics: Metrics) -> MetricSources | None:
    """Return the source of each metric by its name."""
    if metrics is None or isinstance(metrics, Mapping):
        return metrics
    return {name: name for name in ([metrics] if isinstance(metrics, str) else metrics)}


def read_policies(model_class: type[mesa.Model], policies: Policies) -> dict[str, Policy]:
    """Resolve names and files. With no policies, take those that the model declares."""
    if policies is None:
        policies = list(declared_policies(model_class)) or {"default": {}}
    if not isinstance(policies, Mapping):
        listed = [policies] if isinstance(policies, str | os.PathLike) else list(policies)
        _require_distinct("policies", listed)
        policies = {str(each): each for each in listed}
    _require_distinct("policies", list(policies))
    return {str(name): read_policy(model_class, policies[name], name) for name in policies}


def read_policy(model_class: type[mesa.Model], given: Any, label: str = "given") -> Policy:
    """Resolve a name, a file, arguments, or None for the model as it comes."""
    if isinstance(given, Policy):
        return given
    if given is None or isinstance(given, Mapping):
        return Policy(given or {})
    if not isinstance(given, str | os.PathLike):
        raise TypeError(
            f"Policy {label!r} needs a name, a file or the model's arguments: {given!r}."
        )
    is_file = str(given).lower().endswith(".json") or os.path.isfile(given)  # noqa: PTH113
    if is_file and given not in declared_policies(model_class):
        return _policy_in(given, model_class)
    return _named_policy(model_class, str(given))


def _named_policy(model_class: type, name: str) -> Policy:
    declared = declared_policies(model_class)
    if name in declared:
        return Policy(declared[name], name=name)
    if "policy" not in parameters_of(model_class):
        if declared:
            checks.one_of("policy", name, declared)
        if not takes_any_name(model_class):
            raise ValueError(
                f"{model_class.__name__} has no policy {name!r}. Give it a parameter policy, "
                "or beside it a dict POLICIES with the arguments of each."
            )
    if declared and all(arguments == {"policy": each} for each, arguments in declared.items()):
        checks.one_of("policy", name, declared)  # they are that parameter's values
    return Policy({"policy": name}, name=name)


def _policy_in(path: str | os.PathLike[str], model_class: type) -> Policy:
    """Read a file, with the arguments that it was trained with."""
    file, arguments = PolicyFile.read(path), dict[str, Any]()
    with saved.blaming(path):
        if file.name is not None and (not file.arguments or declared_policies(model_class)):
            arguments |= _named_policy(model_class, file.name).arguments
        for name, data in file.arguments.items():
            try:
                arguments[name] = _arguments.from_data(data, model_class)
            except _arguments.NotSavedError as error:
                arguments.setdefault(name, error)  # a setting may yet give it
    preload = Preload(file.state, frozen=True, source=str(Path(path)))
    return Policy(arguments, Overrides(file=preload), file.name)


def plan_variants(
    model_class: type[mesa.Model], policies: Mapping[str, Policy], settings: Settings, seeds: int
) -> list[Variant]:
    """Return every policy under every combination of the settings, or at every point."""
    runs_of_each = seeds * len(policies)
    points = _points(settings, runs_of_each)
    checks.whole_number("The number of runs", runs_of_each * len(points), 0, MAX_RUNS)
    for name in points[0]:
        if name in _RESERVED:
            raise ValueError(f"{name} is not a setting. Choose the policies and seeds instead.")
        if any(name in x.arguments and not x.overrides.file for x in policies.values()):
            raise ValueError(f"{name} is given both as a setting and by a policy or range.")
    is_table = not isinstance(settings, Mapping | None)
    builder = Builder(model_class, functools.partial(_trial, functools.cache(own_learner_classes)))
    return [
        Variant(name, {POINT: number} | point if is_table else point, *_resolve(builder, x, point))
        for number, point in enumerate(points)
        for name, x in policies.items()
    ]


@contextlib.contextmanager
def _trial(own_classes: Callable[[], list[type]]) -> Iterator[None]:
    """Let the builder make a model that leaves no trace in the learners that runs share."""
    supervisor = RunSupervisor(Overrides())
    try:
        with supervisor.active(own_classes()):
            yield
    finally:
        supervisor.undo()


def values_of(setting: Any) -> Sequence[Any]:
    """Return the values that a setting sweeps, or its one value."""
    if isinstance(setting, np.ndarray) and setting.ndim == 1:
        return setting.tolist()
    return setting if isinstance(setting, list | tuple | range) else [setting]


def _points(settings: Settings, runs_of_each: int) -> list[dict[str, Any]]:
    """Return each combination of swept settings, or each row of a table."""
    if isinstance(settings, Mapping | None):
        sweeps = {name: values_of(values) for name, values in (settings or {}).items()}
        runs = runs_of_each * math.prod(map(len, sweeps.values()))
        checks.whole_number("The number of runs", runs, 0, MAX_RUNS)
        for name, values in sweeps.items():
            _require_distinct(f"values of {name}", values)
        return [dict(zip(sweeps, row, strict=True)) for row in itertools.product(*sweeps.values())]
    rows: Any = settings
    if isinstance(settings, pd.DataFrame) and settings.columns.is_unique:
        rows = settings.to_dict("records")
    if not (
        isinstance(rows, list | tuple)
        and rows
        and all(isinstance(row, Mapping) and row.keys() == rows[0].keys() for row in rows)
        and all(isinstance(name, str) and name != POINT for name in rows[0])
    ):
        raise TypeError(
            "settings must be a dict, or a table with one row or more: a DataFrame or a list of "
            f"dicts. Name each column once, after a setting, and none {POINT!r}."
        )
    for number, row in enumerate(rows):
        for name, value in row.items():
            if value is pd.NA or (isinstance(value, float) and math.isnan(value)):
                raise ValueError(f"Row {number} of the settings has no value for {name}.")
    return [dict(row) for row in rows]


def _resolve(builder: Builder, policy: Policy, point: dict[str, Any]) -> tuple[Recipe, Overrides]:
    given = {**policy.arguments, **point}
    for name, value in given.items():
        if isinstance(value, _arguments.NotSavedError) and policy.overrides.file:
            raise ValueError(
                f"{policy.overrides.file.source} was trained with an argument {name}: {value}. "
                f"Give {name} as a setting."
            )
    dotted = {name: given.pop(name) for name in list(given) if "." in name}
    return builder.recipe(given), policy.overrides.but(settings=dotted)


def _require_distinct(name: str, values: Sequence[Any]) -> None:
    # Equal numbers, such as 1 and 1.0, would share their rows.
    distinct = {value if isinstance(value, numbers.Real) else repr(value) for value in values}
    if not values or len(distinct) < len(values):
        raise ValueError(f"The {name} must be one or more, each given once, got {list(values)}.")
