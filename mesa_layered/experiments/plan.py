"""What a comparison will run, checked before any of it starts."""

import dataclasses
import inspect
import itertools
import math
import numbers
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import mesa
import numpy as np

from mesa_layered import checks, saved
from mesa_layered.experiments.building import setting_names
from mesa_layered.experiments.changes import Adjust, Change, Teach
from mesa_layered.experiments.learned import read_learned
from mesa_layered.experiments.loading import declared_policies

MAX_RUNS = 1_000_000
MAX_SEED = 2**31 - 1
"""Seeds for training and tuning lie above it, so no test can meet them."""

_RESERVED = ("policy", "seed", "rng")


class Policy(NamedTuple):
    """The arguments that make a model follow a policy, and what is done to it afterwards.

    ``ablated`` is the policy, as it was given, that this is one of the ablations of, in a tuple.
    """

    arguments: Mapping[str, Any]
    changes: tuple[Change, ...] = ()
    ablated: tuple[Any, ...] = ()


Policies: TypeAlias = (
    Iterable[str | os.PathLike[str]]
    | Mapping[str, Mapping[str, Any] | Policy | str | os.PathLike[str]]
    | None
)
Metrics: TypeAlias = Iterable[str] | Mapping[str, str | Callable[[Any], float]] | None


class Variant(NamedTuple):
    """One policy under one choice of settings."""

    policy: str
    settings: dict[str, Any]
    arguments: dict[str, Any]
    changes: tuple[Change, ...]


@dataclasses.dataclass(frozen=True)
class Job:
    """All that a worker needs, besides the number of a variant and a seed."""

    model_class: type[mesa.Model]
    variants: list[Variant]
    metrics: Metrics = None
    steps: int | None = None
    train_runs: int = 0

    def __post_init__(self) -> None:
        if self.steps is not None:
            checks.whole_number("steps", self.steps, 1)
        checks.whole_number("train_runs", self.train_runs, 0, MAX_RUNS)
        if self.metrics is not None and not isinstance(self.metrics, Mapping):
            names = [self.metrics] if isinstance(self.metrics, str) else self.metrics
            vars(self)["metrics"] = {name: name for name in names}


def read_policies(model_class: type[mesa.Model], policies: Policies) -> dict[str, Policy]:
    """Resolve names and files. With no policies, take those that the model declares."""
    declared = declared_policies(model_class)
    if policies is None:
        policies = declared or {"default": {}}
    if not isinstance(policies, Mapping):
        listed = [policies] if isinstance(policies, str | os.PathLike) else list(policies)
        _require_distinct("policies", listed)
        policies = {str(each): each for each in listed}
    _require_distinct("policies", list(policies))
    return {
        str(name): _read_policy(model_class, declared, name, policies[name]) for name in policies
    }


def one_policy(model_class: type[mesa.Model], policy: Any) -> tuple[str | None, Policy]:
    """Resolve a name, a file, arguments or None. Also return the name that it goes back to."""
    read = read_policies(model_class, {"given": {} if policy is None else policy})["given"]
    files = [change for change in read.changes if isinstance(change, Teach)]
    return files[0].learned["policy"] if files else policy if isinstance(
        policy, str
    ) else None, read


def _read_policy(
    model_class: type,
    declared: dict[str, Mapping[str, Any]],
    name: str,
    given: Any,
    files: bool = True,
) -> Policy:
    if isinstance(given, Policy | Mapping):
        return given if isinstance(given, Policy) else Policy(given)
    if not isinstance(given, str | os.PathLike):
        raise TypeError(
            f"Policy {name!r} needs a name, a file or the model's arguments: {given!r}."
        )
    if given in declared:
        return Policy(declared[str(given)])
    if files and (str(given).lower().endswith(".json") or os.path.isfile(given)):  # noqa: PTH113
        learned = read_learned(given)
        arguments: Mapping[str, Any] = {}
        if (base := learned["policy"]) is not None:
            with saved.blaming(given):
                arguments = _read_policy(model_class, declared, name, base, False).arguments
        return Policy(arguments, (Teach(learned, frozen=True, source=str(Path(given))),))
    if "policy" not in inspect.signature(model_class).parameters:
        if not declared:
            raise ValueError(
                f"{model_class.__name__} has no policy {given!r}. Give it a parameter policy, "
                "or beside it a dict POLICIES with the arguments of each."
            )
        checks.one_of("policy", given, declared)
    if declared and all(arguments == {"policy": name} for name, arguments in declared.items()):
        checks.one_of("policy", given, declared)  # they are that parameter's values
    return Policy({"policy": given})


def plan_variants(
    model_class: type, policies: Mapping[str, Policy], settings: Mapping[str, Any], seeds: int
) -> list[Variant]:
    """Return every policy under every combination of the settings."""
    sweeps = {}
    for name, values in settings.items():
        if name in _RESERVED:
            raise ValueError(f"{name} is not a setting. Choose the policies and seeds instead.")
        if any(name in policy.arguments for policy in policies.values()):
            raise ValueError(f"{name} is given both as a setting and by a policy or range.")
        sweeps[name] = values_of(values)
    runs = seeds * len(policies) * math.prod(map(len, sweeps.values()))
    checks.whole_number("The number of runs", runs, 0, MAX_RUNS)
    for name, values in sweeps.items():
        _require_distinct(f"values of {name}", values)

    choices = [dict(zip(sweeps, row, strict=True)) for row in itertools.product(*sweeps.values())]
    return [
        _variant(model_class, name, policy, chosen)
        for chosen in choices
        for name, policy in policies.items()
    ]


def values_of(setting: Any) -> Sequence[Any]:
    """Return the values that a setting sweeps, or its one value."""
    if isinstance(setting, np.ndarray) and setting.ndim == 1:
        return setting.tolist()
    return setting if isinstance(setting, list | tuple | range) else [setting]


def _variant(model_class: type, name: str, policy: Policy, settings: dict[str, Any]) -> Variant:
    given = {**policy.arguments, **settings}
    arguments = {key: value for key, value in given.items() if "." not in key}
    if (known := setting_names(model_class)) is not None:
        for key in arguments:
            checks.one_of("setting", key, known)
    inner = {key: given[key] for key in given if key not in arguments}
    arguments = getattr(model_class, "read_settings", dict)(arguments)
    return Variant(name, settings, arguments, (*policy.changes, *[Adjust(inner)] * bool(inner)))


def _require_distinct(name: str, values: Sequence[Any]) -> None:
    # Equal numbers, such as 1 and 1.0, would share their rows.
    distinct = {value if isinstance(value, numbers.Real) else repr(value) for value in values}
    if not values or len(distinct) < len(values):
        raise ValueError(f"The {name} must be one or more, each given once, got {list(values)}.")
