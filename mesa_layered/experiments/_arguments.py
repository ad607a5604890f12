"""A model's arguments as plain data, for a policy file. Reading them back imports and runs no code.

Classes and functions are saved by name, and looked up among those that are loaded already.
"""

import dataclasses
import enum
import functools
import sys
import types
from pathlib import Path
from typing import Any

import mesa
import numpy as np

from mesa_layered._core import plain_data
from mesa_layered.experiments._user_code import is_users, subclasses_of


class NotSavedError(ValueError):
    """A value could not be saved, or names what this program does not have."""


def to_data(value: Any) -> Any:
    """Describe a value in what JSON can hold. Of one that cannot be saved, it keeps the class."""
    return plain_data.encode(value, _describe)


def from_data(data: Any, model_class: type) -> Any:
    """Return the value that `to_data` described.

    Raises:
        NotSavedError: It cannot be made again.
    """
    return plain_data.decode(data, functools.partial(_rebuild, model_class=model_class))


def _describe(value: Any) -> Any:
    """Describe a value that is not plain data."""
    match value:
        case enum.Enum():
            return {"member": [to_data(type(value)), value.name]}
        case Path():
            return {"path": str(value)}
        case type() | types.FunctionType():
            return {"name": [value.__module__, value.__qualname__]}
        case None | int() | float() | str() | np.generic():
            return NotImplemented
        case np.ndarray() if value.dtype.kind in "biuf":
            return NotImplemented
    if type(value) in (dict, list, tuple):  # a subclass would come back as its base
        return NotImplemented
    if _is_setting(type(value)):
        fields = {x.name: getattr(value, x.name) for x in dataclasses.fields(value)}
        return {"setting": [to_data(type(value)), to_data(fields)]}
    return {"unsaved": type(value).__name__}


def _rebuild(data: Any, model_class: type) -> Any:
    """Return the value that `_describe` described."""
    read = functools.partial(from_data, model_class=model_class)
    match data:
        case {"member": [kind, str(name)]} if issubclass(kind := read(kind), enum.Enum):
            return kind[name]
        case {"path": str(path)}:
            return Path(path)
        case {"name": [str(module), str(name)]}:
            return _look_up(module, name, model_class)
        case {"setting": [kind, fields]} if _is_setting(kind := read(kind)):
            return kind(**read(fields))
        case {"unsaved": name}:
            raise NotSavedError(f"a {name}, which a file cannot hold")
    return NotImplemented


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
