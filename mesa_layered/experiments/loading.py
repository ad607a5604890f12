"""Finding a user's model class, and the policies that it declares."""

import importlib
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import mesa

from mesa_layered import checks
from mesa_layered.experiments.failures import describe_error
from mesa_layered.experiments.fingerprint import is_users

ModelSource: TypeAlias = type[mesa.Model] | str


def model_class_from(source: ModelSource) -> type[mesa.Model]:
    """Return a model class itself, or the one that ``"path/to/model.py:Class"`` names."""
    if isinstance(source, str):
        file, _, name = source.rpartition(":")
        if not file.endswith(".py") or not os.path.isfile(file):  # noqa: PTH113
            raise ValueError(f"There is no model at {source!r}. Write path/to/model.py:Class.")
        found = vars(_import(Path(file).resolve()))
        models = [k for k, v in found.items() if isinstance(v, type) and issubclass(v, mesa.Model)]
        source = found[checks.one_of(f"model class in {file}:", name, models)]
    checks.subclass("The model", source, mesa.Model)
    return source


def declared_policies(model_class: type) -> dict[str, Mapping[str, Any]]:
    """Return the arguments of each policy in the ``POLICIES`` of a model's class or module."""
    homes = [
        home for base in model_class.__mro__ for home in (base, sys.modules.get(base.__module__))
    ]
    declared = next((home.POLICIES for home in homes if hasattr(home, "POLICIES")), ())  # type: ignore[union-attr]
    if isinstance(declared, Mapping):
        return dict(declared)
    return {name: {"policy": name} for name in declared} if isinstance(declared, Iterable) else {}


def _import(file: Path) -> Any:
    """Import a file as Python would from the top of its package, so that its own imports work."""
    root = file.parent
    while (root / "__init__.py").exists():
        root = root.parent
    parts = file.relative_to(root).with_suffix("").parts
    name, top = ".".join(parts), parts[0]
    if (loaded := sys.modules.get(name)) and Path(getattr(loaded, "__file__", None) or "") == file:
        return loaded
    if any("." in part for part in parts) or (
        top in sys.modules and not is_users(sys.modules[top])
    ):
        raise ValueError(f"{file} cannot be imported under the name {top!r}. Rename it.")
    for other in [key for key in sys.modules if key.partition(".")[0] == top]:
        del sys.modules[other]  # of another model, in a file of the same name
    sys.path[:] = dict.fromkeys([str(root), str(file.parent), *sys.path, str(Path.cwd())])
    importlib.invalidate_caches()
    try:
        return importlib.import_module(name)
    except Exception as error:
        raise ValueError(f"{file} cannot be imported. {describe_error(error)}") from error
