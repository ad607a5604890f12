"""Making a user's model, however it takes its seed and its settings."""

import copy
import functools
import inspect
import sys
from collections.abc import Mapping
from typing import Any


def build(model_class: type, arguments: Mapping[str, Any], seed: int) -> Any:
    """Make a model with its own copy of each argument, since a run may change them."""
    own = {name: _copied(value) for name, value in arguments.items()}
    parameter = seed_parameter(model_class)
    if parameter != "scenario":
        return model_class(**own, **{parameter: seed})
    direct = {name: own.pop(name) for name in _parameters(model_class) if name in own}
    values = dict(direct.pop("scenario", None) or ()) | own | {"rng": seed}
    values = {
        name: value for name, value in values.items() if name not in ("model", "_scenario_id")
    }
    return model_class(**direct, scenario=_scenario_class(model_class)(**values))


def seed_parameter(model_class: type) -> str:
    """Return the parameter through which a model gets its seed."""
    parameters = _parameters(model_class)
    for name in ("rng", "seed", *["scenario"] * bool(_scenario_class(model_class))):
        if name in parameters:
            return name
    if setting_names(model_class) is None:
        return "rng"
    raise TypeError(
        f"{model_class.__name__} takes no seed. Give it a parameter rng=None, "
        "and pass that on with super().__init__(rng=rng)."
    )


def setting_names(model_class: type) -> list[str] | None:
    """Return the names of a model's settings, or None if it takes any."""
    parameters = _parameters(model_class)
    if any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        return None
    names = [name for name in parameters if name not in ("seed", "rng")]
    if "scenario" in names and not parameters.keys() & {"seed", "rng"}:
        names += getattr(_scenario_class(model_class), "_scenario_defaults", ())
    return names


@functools.lru_cache(maxsize=16)
def _parameters(model_class: type) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(model_class).parameters


def _scenario_class(model_class: type) -> Any:
    """Return the ``Scenario`` class of Mesa 3.5 that a model's constructor refers to."""
    base = getattr(sys.modules.get("mesa.experimental.scenarios"), "Scenario", None)
    if base is None or "scenario" not in _parameters(model_class):
        return None
    known = getattr(inspect.unwrap(model_class.__init__), "__globals__", {}).values()  # type: ignore[misc]
    own = [x for x in known if isinstance(x, type) and issubclass(x, base) and x is not base]
    return own[0] if len(own) == 1 else base


def _copied(value: Any) -> Any:
    try:
        return copy.deepcopy(value)
    except TypeError:  # such as an open file, which all runs then share
        return value
