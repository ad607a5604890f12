"""Compilation: the one decorator that every rule wears, and methods for named tuples."""

import functools
import hashlib
import logging
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import overload_method
from numpy.typing import NDArray

Record: TypeAlias = Any
"""One row of a record array. Compiled code reads its fields as attributes."""

Records: TypeAlias = NDArray[Any]
"""A record array."""

Floats: TypeAlias = NDArray[np.float64]

Function = TypeVar("Function", bound=Callable[..., Any])

_PROCESS_TOKEN = uuid.uuid4().hex[:12]

# Under the default error model every call pays for reference counting.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False, "forceinline": True}

_DISPATCHED: set[str] = set()


def kernel(function: Function) -> Function:
    """Compile a rule with Numba on first use, and cache it safely on disk.

    Numba's own cache gives wrong results in two ways, and the function's name is the cure for
    both. It names the cache files, so a hash of this package's sources in it stops a cached
    caller from keeping the old code of a callee. It also names the machine code, where record
    types appear only as a per-process count, so a token of this process in it stops code that
    two processes compiled for different records from being linked to each other.
    """
    function.__qualname__ += f"_{_source_hash()}"
    compiled = numba.njit(cache=True, **_OPTIONS)(function)
    function.__qualname__ += f"_{_PROCESS_TOKEN}"
    _announce_compilation()
    return cast(Function, compiled)


def interpreted(rule: Function) -> Function:
    """Return a kernel's body as plain Python, so that it can be handed Python objects."""
    return cast(Function, getattr(rule, "py_func", rule))


def record(**fields: Any) -> np.dtype[np.void]:
    """Make an aligned record type from ``name=type`` and ``name=(type, shape)`` pairs."""
    return np.dtype(list(fields.items()), align=True)


def compiled_methods(cls: type) -> None:
    """Let compiled code call the kernels that a named tuple has as methods.

    A rule that calls ``team.decide(world)`` then runs compiled when given that named tuple,
    and `interpreted` when given any Python object with the same methods. Passing the
    functions themselves would defeat the cache.
    """
    for name, method in vars(cls).items():
        if hasattr(method, "py_func") and name not in _DISPATCHED:
            _DISPATCHED.add(name)
            _dispatch(name, method.py_func)


def _dispatch(name: str, example: Callable[..., Any]) -> None:
    @functools.wraps(example)  # Numba wants the signature that every such method has
    def method_of(named_tuple: Any, *args: Any) -> Any:
        return getattr(named_tuple.instance_class, name).py_func

    overload_method(numba.types.BaseNamedTuple, name, jit_options=_OPTIONS)(method_of)


@functools.cache
def _source_hash() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


class _CompilationNotice(event.Listener):
    """Says once why the program has paused. Numba sends no event for a cached function."""

    given = False

    def on_start(self, event: event.Event) -> None:
        if not self.given and event.data["dispatcher"].py_func.__qualname__.endswith(
            _PROCESS_TOKEN
        ):
            self.given = True
            logging.getLogger("mesa_layered").warning(
                "mesa-layered is compiling its rules. Later runs load them from a cache."
            )

    def on_end(self, event: event.Event) -> None:
        pass


@functools.cache
def _announce_compilation() -> None:
    event.register("numba:compile", _CompilationNotice())
