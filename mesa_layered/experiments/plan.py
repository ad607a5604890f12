"""What a comparison will run, checked before any of it starts."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import mesa
import numpy as np

from mesa_layered import checks

MAX_RUNS = 1_000_000

_RESERVED = ("policy", "seed", "rng")


class Variant(NamedTuple):
    """One policy under one choice of settings."""

    policy: str
    settings: dict[str, Any]
    arguments: dict[str, Any]


def plan_variants(
    policies: Iterable[str] | Mapping[str, Mapping[str, Any]],
    settings: Mapping[str, Any],
    seeds: int,
) -> list[Variant]:
    """Return every policy under every combination of the settings."""
    if not isinstance(policies, Mapping):
        names = [policies] if isinstance(policies, str) else list(policies)
        _require_distinct("policies", names)
        policies = {name: {"policy": name} for name in names}
    _require_distinct("policies", list(policies))
    for name, arguments in policies.items():
        if not isinstance(arguments, Mapping):
            raise TypeError(
                f"Policy {name!r} needs a dict of the model's arguments, got {arguments!r}."
            )

    sweeps = {}
    for name, values in settings.items():
        if name in _RESERVED:
            raise ValueError(f"{name} is not a setting. Choose the policies and seeds instead.")
        if any(name in arguments for arguments in policies.values()):
            raise ValueError(f"{name} is given both as a setting and by a policy. Keep one.")
        sweeps[name] = values_of(values)
    runs = seeds * len(policies) * math.prod(map(len, sweeps.values()))
    checks.whole_number("The number of runs", runs, 0, MAX_RUNS)
    for name, values in sweeps.items():
        _require_distinct(f"values of {name}", values)

    choices = [dict(zip(sweeps, row, strict=True)) for row in itertools.product(*sweeps.values())]
    return [
        Variant(policy, chosen, {**arguments, **chosen})
        for chosen in choices
        for policy, arguments in policies.items()
    ]


def values_of(setting: Any) -> Sequence[Any]:
    """Return the values that a setting sweeps, or its one value."""
    if isinstance(setting, np.ndarray) and setting.ndim == 1:
        return setting.tolist()
    return setting if isinstance(setting, list | tuple | range) else [setting]


def build(model_class: type[mesa.Model], variant: Variant, seed: int) -> Any:
    """Make the model of one run."""
    model = model_class(**variant.arguments, rng=seed)
    if not isinstance(getattr(model, "datacollector", None), mesa.DataCollector):
        raise TypeError(
            f"{model_class.__name__} needs a mesa.DataCollector in its attribute datacollector: "
            "the last row that it collects is the result of a run."
        )
    return model


def _require_distinct(name: str, values: Sequence[Any]) -> None:
    if not values or len(set(map(repr, values))) < len(values):
        raise ValueError(f"The {name} must be one or more, each given once, got {list(values)}.")
