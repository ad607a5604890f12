"""Compilation: the one decorator that every rule wears, and dispatch by owner."""

import functools
import hashlib
import inspect
import logging
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from mesa_layered._core.linking import PACKAGE, CalleeCompiler, Kernel

Record: TypeAlias = Any
"""One row of a record array. Compiled code reads its fields as attributes."""

Records: TypeAlias = NDArray[Any]
"""A record array."""

Floats: TypeAlias = NDArray[np.float64]

Singles: TypeAlias = NDArray[np.float32]

Memory: TypeAlias = NDArray[np.uint8]
"""The bytes of a block. See `mesa_layered._core.layouts`."""

Indices: TypeAlias = NDArray[np.uint32]
"""Unsigned, which spares compiled code the test for a negative index."""

Vector: TypeAlias = Floats | tuple[float, ...]

Function = TypeVar("Function", bound=Callable[..., Any])
Module = TypeVar("Module")

# Rules are small, so calls and reference counting would otherwise cost more than they do.
_OPTIONS: Any = {
    "error_model": "numpy",
    "forceinline": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}

instruction: Callable[[Any], Callable[..., Any]] = intrinsic
"""Marks a function that emits machine code. Kernels call it without its first argument."""


def kernel(function: Function) -> Function:
    """Compile a rule with Numba on first use, and cache it safely on disk.

    A rule works in the arrays that it is given, and cannot allocate any.

    Numba's own cache lets a caller keep the old code of a callee that was edited in another
    file. The cache files are named after the function, so its name gets a hash of this
    package's sources, and of the Python files beside a rule of your own.
    """
    return _compiled(function, _OPTIONS)


def rare_kernel(function: Function) -> Function:
    """Compile a `kernel` that seldom runs. Its callers stay small, as it is not inlined."""
    return _compiled(function, _OPTIONS | {"forceinline": False})


def _compiled(function: Function, options: dict[str, Any]) -> Function:
    file = Path(function.__code__.co_filename)
    function.__qualname__ += f"_{source_hash()}"
    if file.is_file() and not file.is_relative_to(PACKAGE):
        # What was cached for a file under one module name cannot be loaded under another.
        function.__qualname__ += f"_{_folder_hash(file.parent)}_{function.__module__}"
    _listener().names[function] = function.__qualname__
    compiled = numba.njit(cache=file.is_file(), **options)(function)
    if file.is_relative_to(PACKAGE):
        compiled.__class__ = Kernel
    if file.is_file():
        # Numba numbers a function's cache files. Two processes that compile it for different
        # types at once would take the same number, and later runs would load the wrong code.
        files = compiled._cache._cache_file
        files._data_name = lambda number: files._data_name_pattern.format(number=_unique_number())
    return cast(Function, compiled)


def _unique_number() -> int:
    return uuid.uuid4().int % 10**12


def view(function: Function) -> Function:
    """Mark a helper of kernels that returns part of an array, which a kernel itself cannot."""
    return cast(Function, numba.njit(inline="always")(function))


def interpreted(rule: Function) -> Function:
    """Return a kernel's body as plain Python, so that it can be handed Python objects."""
    return cast(Function, getattr(rule, "py_func", rule))


def unchecked(rule: Function) -> Function:
    """Wrap a kernel whose arguments always have the same types, so that they are checked once.

    For named tuples of many arrays the check takes far longer than the call.
    """
    entry = None

    def call(*args: Any) -> Any:
        nonlocal entry
        entry = entry or _entry(rule, args)
        return entry(*args)

    return cast(Function, call)


class _UncheckedModule:
    def __init__(self, module: Any, names: Iterable[str]) -> None:
        for name in names:
            setattr(self, name, functools.partial(self._first_call, getattr(module, name), name))

    def _first_call(self, rule: Any, name: str, *args: Any) -> Any:
        kinds = (x.annotation for x in inspect.signature(interpreted(rule)).parameters.values())
        typical = tuple(bool(x) if kind is bool else x for x, kind in zip(args, kinds, strict=True))
        setattr(self, name, _entry(rule, typical))
        return getattr(self, name)(*args)


def unchecked_kernels(module: Module, *names: str) -> Module:
    """Return a stand-in for a module, with some of its kernels `unchecked` and at no other cost.

    A parameter that is annotated as ``bool`` takes any object, for its truth.
    """
    return cast(Module, _UncheckedModule(module, names))


def _entry(rule: Any, args: tuple[Any, ...]) -> Callable[..., Any]:
    """Return a kernel's code for arguments like these. It is unsafe with any other types."""
    return rule.compile(tuple(map(numba.typeof, args)))


def record(**fields: Any) -> np.dtype[np.void]:
    """Make an aligned record type from ``name=type`` and ``name=(type, shape)`` pairs."""
    return np.dtype(list(fields.items()), align=True)


def dispatched(method: Function) -> Function:
    """Turn a method into a function ``f(owner, ...)`` that calls the owner's of that name.

    In compiled code the owner is a named tuple whose method is a kernel. In an `interpreted`
    rule it is any object. So one rule can run at both speeds, where passing it the functions
    themselves would defeat the cache.
    """
    return cast(Function, _dispatcher(method.__name__))


class _MethodCall:
    """Calls the method of a name. Unlike a closure, it still compiles after pickling."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, owner: Any, *args: Any, **keywords: Any) -> Any:
        return getattr(owner, self.__name__)(*args, **keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return _dispatcher, (self.__name__,)


@functools.cache
def _dispatcher(name: str) -> _MethodCall:
    def implement(owner: Any, *args: Any, **keywords: Any) -> Any:
        return interpreted(getattr(owner.instance_class, name))

    call = _MethodCall(name)
    # If strict, Numba would want every such method to have the same names and annotations.
    overload(call, jit_options=_OPTIONS | {"pipeline_class": CalleeCompiler}, strict=False)(
        implement
    )
    return call


@functools.cache
def source_hash() -> str:
    """Return a hash of this package's code, for the name of anything that is cached."""
    pages = PACKAGE.glob("ui/**/*.py")  # which move no result
    return _hash_of({*PACKAGE.rglob("*.py")} - {*pages})


def _folder_hash(folder: Path) -> str:
    return _hash_of(filter(Path.is_file, folder.glob("*.py")))


def _hash_of(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(files)))).hexdigest()[:12]


class _Listener(event.Listener):
    """Acts whenever a kernel is about to be compiled, and not loaded from the cache."""

    def __init__(self) -> None:
        self.names: dict[Callable[..., Any], str] = {}
        self._announced = False

    def on_start(self, event: event.Event) -> None:
        function = event.data["dispatcher"].py_func
        if function not in self.names:
            return
        # Machine code is named after the function and a per-process count of record types.
        # Code cached by two processes for different records could share a name, and be mixed up.
        function.__qualname__ = f"{self.names[function]}_{_unique_number()}"
        if not self._announced:
            self._announced = True
            logging.getLogger("mesa_layered").warning(
                "mesa-layered is compiling its rules. Later runs load them from a cache."
            )

    def on_end(self, event: event.Event) -> None:
        pass


@functools.cache
def _listener() -> _Listener:
    listener = _Listener()
    event.register("numba:compile", listener)
    return listener
