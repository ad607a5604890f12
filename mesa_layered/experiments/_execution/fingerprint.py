"""A hash of code and values as they are in memory, to tell one experiment from another.

Files on disk are not enough: a notebook has none, and a module may be older than its file.
"""

import contextlib
import functools
import hashlib
import io
import os
import sys
import types
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from mesa_layered._core.supervision import Supervised
from mesa_layered.experiments._user_code import is_users
from mesa_layered.layers import LayerStack

_LOCATIONS = ("__file__", "__path__", "__package__", "_cloudpickle_submodules")


class Fingerprint:
    """Follows users' code to all that it refers to. A library counts by its name and version.

    A function refers to what cloudpickle would send with it to a worker.

    Attributes:
        modules: The users' modules that were met.
    """

    def __init__(self) -> None:
        self.modules: set[types.ModuleType] = set()
        self._known: dict[int, tuple[Any, str]] = {}

    def of(self, value: Any) -> str:
        """Return the hash of a value."""
        if value is None or type(value) in (bool, int, float, complex, str):
            return repr(value)
        if id(value) not in self._known:
            self._known[id(value)] = value, "a cycle"
            sha = hashlib.sha256(type(value).__name__.encode())
            for part in self._parts(value):
                sha.update(part if isinstance(part, bytes) else f"{self.of(part)},".encode())
            self._known[id(value)] = value, sha.hexdigest()[:16]
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> Iterator[Any]:
        value = getattr(value, "py_func", value) if callable(value) else value  # Numba's
        match value:
            case type() | types.FunctionType() | types.ModuleType() | types.BuiltinFunctionType():
                yield from self._code_parts(value)
            case types.CodeType():
                yield from (value.co_code, value.co_names, value.co_varnames, value.co_consts)
            case types.CellType():
                yield from [] if value == types.CellType() else [value.cell_contents]
            case Supervised():
                yield from (type(value), value.frozen, value.to_data())  # type: ignore[attr-defined]
            case LayerStack():
                yield from (value.layers, value.inputs, value.links, value.frozen)
            case property():
                yield from (value.fget, value.fset)
            case staticmethod() | classmethod():
                yield value.__func__
            case functools.cached_property():
                yield value.func
            case os.PathLike():
                yield os.fspath(value)
            case np.ndarray() | np.generic() if value.dtype != object:
                # Field by field, since the padding of a record holds arbitrary bytes.
                yield from (str(value.dtype), value.shape)
                array: Any = np.asarray(value)
                yield from (array[name] for name in array.dtype.names or ())
                yield b"" if array.dtype.names else array.tobytes()
            case pd.DataFrame() | pd.Series():
                yield value.to_csv()
            case bytes():
                yield value
            case Set():
                yield from sorted(map(self.of, value))
            case Mapping():
                yield from (x for x in value.items() if not _is_location(x[0]))
            case list() | tuple():
                yield from value
            case _:
                yield from self._object_parts(value)

    def _object_parts(self, value: Any) -> Iterator[Any]:
        yield type(value)
        if callable(value) and hasattr(value, "__wrapped__"):
            yield value.__wrapped__
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:  # such as a lock or an open file, whose state is no part of a model
            return
        yield from (list(part) if isinstance(part, Iterator) else part for part in recipe)

    def _code_parts(self, value: Any) -> Iterator[Any]:
        is_module = isinstance(value, types.ModuleType)
        name = value.__name__ if is_module else value.__module__ or "builtins"
        module = value if is_module else sys.modules.get(name)
        yield getattr(value, "__qualname__", name)
        if isinstance(value, types.FunctionType):  # a library's decorator may hold a user's code
            yield from (value.__defaults__, value.__kwdefaults__, value.__closure__)
        if module is not None and not is_users(module):
            yield (
                name,
                str(vars(sys.modules.get(name.partition(".")[0], module)).get("__version__")),
            )
            return
        self.modules |= {module} if module else set()
        if isinstance(value, types.FunctionType):
            with by_value([module] if module else []):
                reduced = cloudpickle.Pickler(io.BytesIO()).reducer_override(value)
            yield value.__code__ if reduced is NotImplemented else reduced
        elif not isinstance(value, types.BuiltinFunctionType):
            yield getattr(value, "__bases__", ())
            for key, part in list(vars(value).items()):
                if not key.startswith(("__", "_abc_")) or isinstance(part, types.FunctionType):
                    yield key, part


def _is_location(key: Any) -> bool:
    """Tell whether a key says where a module lies, which changes no result."""
    return isinstance(key, str) and key in _LOCATIONS


@contextlib.contextmanager
def by_value(modules: Iterable[types.ModuleType]) -> Iterator[None]:
    """In a ``with`` block, let cloudpickle take the code of some modules along."""
    already = (*cloudpickle.list_registry_pickle_by_value(), "__main__")
    chosen = [x for x in modules if x.__name__ not in already and sys.modules.get(x.__name__) is x]
    for module in chosen:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in chosen:
            cloudpickle.unregister_pickle_by_value(module)
