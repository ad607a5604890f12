"""A model's arguments as plain data, for a policy file. Reading them back imports and runs no code.

Classes and functions are saved by name, and looked up among those that are loaded already.
"""

import dataclasses
import enum
import sys
import types
from pathlib import Path
from typing import Any

import mesa
import numpy as np

from mesa_layered.experiments._user_code import is_users, subclasses_of


class NotSavedError(ValueError):
    """A value could not be saved, or names what this program does not have."""


def to_data(value: Any) -> Any:
    """Describe a value in what JSON can hold. Of one that cannot be saved, it keeps the class."""
    match value:
        case enum.Enum():
            return {"member": [to_data(type(value)), value.name]}
        case np.generic():
            return to_data(value.item())
        case None | bool() | int() | float() | str():
            return value
        case Path():
            return {"path": str(value)}
        case np.ndarray() if value.dtype.kind in "biuf":
            return {"array": value.tolist()}
        case type() | types.FunctionType():
            return {"name": [value.__module__, value.__qualname__]}
        case dict() if type(value) is dict:
            return {"dict": [[to_data(key), to_data(item)] for key, item in value.items()]}
        case list() | tuple() if type(value) in (list, tuple):
            return {type(value).__name__: [to_data(item) for item in value]}
    if _is_setting(type(value)):
        fields = {x.name: getattr(value, x.name) for x in dataclasses.fields(value)}
        return {"setting": [to_data(type(value)), to_data(fields)]}
    return {"unsaved": type(value).__name__}


def from_data(data: Any, model_class: type) -> Any:
    """Return the value that `to_data` described.

    Raises:
        NotSavedError: It cannot be made again.
    """

    def read(item: Any) -> Any:
        return from_data(item, model_class)

    match data:
        case None | bool() | int() | float() | str():
            return data
        case {"member": [kind, str(name)]} if issubclass(kind := read(kind), enum.Enum):
            return kind[name]
        case {"path": str(path)}:
            return Path(path)
        case {"array": values}:
            return np.array(values)
        case {"name": [str(module), str(name)]}:
            return _look_up(module, name, model_class)
        case {"dict": items}:
            return {read(key): read(item) for key, item in items}
        case {"list": items}:
            return list(map(read, items))
        case {"tuple": items}:
            return tuple(map(read, items))
        case {"setting": [kind, fields]} if _is_setting(kind := read(kind)):
            return kind(**read(fields))
    raise NotSavedError(f"a {data['unsaved']}, which a file cannot hold")


def _is_setting(kind: Any) -> bool:
    """Tell whether a class is one of this package's presets or GAs, which only hold values."""
    parts = str(kind.__module__).split(".")[:2]
    is_ours = parts in (["mesa_layered", "learners"], ["mesa_layered", "evolution"])
    return is_ours and dataclasses.is_dataclass(kind)


def _look_up(module_name: str, name: str, model_class: type) -> Any:
    """Find a class or a function. A script and the command know its module under other names."""
    for home in (module_name, *(base.__module__ for base in model_class.__mro__)):
        value: Any = sys.modules.get(home)
        for part in name.split("."):
            value = getattr(value, "__dict__", {}).get(part)
        if getattr(value, "__qualname__", None) == name and _may_be_named(value):
            return value
    local = [x for x in subclasses_of(object) if x.__qualname__ == name and _may_be_named(x)]
    if len(local) != 1:
        raise NotSavedError(f"{name} from {module_name}, which cannot be found by that name")
    return local[0]


def _may_be_named(value: Any) -> bool:
    """Tell whether a file may hand a value to a model. It may not reach into any library."""
    if isinstance(value, type) and (
        issubclass(value, mesa.Agent) or value.__module__.startswith("mesa_layered.")
    ):
        return True
    module = sys.modules.get(value.__module__)
    return module is not None and is_users(module)
