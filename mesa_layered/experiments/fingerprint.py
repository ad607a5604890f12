"""A hash of code and values as they are in memory, to tell one experiment from another.

Files on disk would not do: a notebook has none, and a module may be older than its file.
"""

import dis
import functools
import hashlib
import os
import site
import sys
import sysconfig
import types
from collections.abc import Iterator, Mapping, Set
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


class Fingerprint:
    """Follows users' code to all that it refers to. A library counts by its name and version.

    Attributes:
        modules: The users' modules that were met.
        codes: The code of their functions.
    """

    def __init__(self) -> None:
        self.modules: set[types.ModuleType] = set()
        self.codes: list[types.CodeType] = []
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
                self.codes.append(value)
                yield from (value.co_code, value.co_names, value.co_consts)
            case property():
                yield from (value.fget, value.fset)
            case staticmethod() | classmethod():
                yield value.__func__
            case functools.cached_property():
                yield value.func
            case os.PathLike():
                yield from (os.fspath(value), *contents_of(Path(value)))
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
                yield from value.items()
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
            yield from (value.__defaults__, value.__kwdefaults__, _cells(value))
        if module is not None and not is_users(module):
            yield (
                name,
                str(vars(sys.modules.get(name.partition(".")[0], module)).get("__version__")),
            )
            return
        self.modules |= {module} if module else set()
        if isinstance(value, types.FunctionType):
            yield from (value.__code__, *_references(value.__code__, value.__globals__))
        elif not isinstance(value, types.BuiltinFunctionType):
            yield getattr(value, "__bases__", ())
            for key, part in list(vars(value).items()):
                if not key.startswith(("__", "_abc_")) or isinstance(part, types.FunctionType):
                    yield key, part


def is_users(module: types.ModuleType) -> bool:
    """Tell whether a module is the user's own, and so may be edited or missing on a worker."""
    if module.__name__.partition(".")[0] in ("mesa", "mesa_layered"):
        return False
    place = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), None)
    return module.__name__ == "__main__" or _is_users_file(place)


def contents_of(path: Path) -> list[str]:
    """Return a hash of the file at a path, or of each file in the folder there."""
    hashes = []
    for file in sorted(path.iterdir()) if os.path.isdir(path) else [path]:  # noqa: PTH112
        if os.path.isfile(file):  # noqa: PTH113  # unlike Path's, this bears any text
            with file.open("rb") as stream:
                hashes.append(hashlib.file_digest(stream, "sha256").hexdigest()[:16])
    return hashes


@functools.cache
def _is_users_file(file: str | None) -> bool:
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    if file is None or not Path(file).exists():
        return False
    path = Path(file).resolve()
    installed = any(path.is_relative_to(Path(folder).resolve()) for folder in libraries)
    return not installed and "site-packages" not in path.parts


def _cells(function: types.FunctionType) -> list[Any]:
    return [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]


def _references(code: types.CodeType, namespace: dict[str, Any]) -> Iterator[Any]:
    """Yield the globals that code reads, and the users' files that it imports as it runs."""
    for instruction in dis.get_instructions(code):
        name = instruction.argval
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in namespace:
            yield namespace[name]
        elif instruction.opname == "IMPORT_NAME":
            home = Path(namespace.get("__file__", ".")).parent
            yield contents_of(home / f"{name.replace('.', '/')}.py")
        elif isinstance(name, types.CodeType):
            yield from _references(name, namespace)
