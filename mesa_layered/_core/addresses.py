"""Memory by address: reaching a learner wherever it lies, and asking for it ahead of time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from mesa_layered._core.kernels import Records, kernel

_CACHE_LINE = 64  # bytes
_HEAD = 12 * _CACHE_LINE

# What it makes is called without the first argument.
_instruction: Callable[[Any], Callable[..., Any]] = extending.intrinsic


@_instruction
def moved_to(typing: Any, pool: Any, address: Any) -> Any:
    """Return a pool like this one, whose first row is the record at an address."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        original = builder.extract_value(arguments[0], 0)
        rows = context.make_array(pool[0])(context, builder, original)
        rows.data = builder.inttoptr(arguments[1], rows.data.type)
        return builder.insert_value(arguments[0], rows._getvalue(), 0)

    return pool(pool, types.int64), emit


@_instruction
def _prefetch(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, whole, whole, whole])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        # Data to read, and not to keep: it would push the model's own out of the cache.
        builder.call(function, [pointer, whole(0), whole(0), whole(1)])

    return types.void(types.int64), emit


@kernel
def prefetch(array: Records, count: int) -> None:
    """Ask for the first items of an array, all at once.

    In a large model a learner has left the processor's cache by its next turn, and waiting for
    its parts one after another takes longer than its rules.
    """
    for offset in range(0, count * array.itemsize, _CACHE_LINE):
        _prefetch(np.int64(array.ctypes.data) + offset)


@kernel
def prefetch_head(rows: Records) -> None:
    """Ask for the small fields that the first learner's record starts with."""
    for offset in range(0, min(rows.itemsize, _HEAD), _CACHE_LINE):
        _prefetch(np.int64(rows.ctypes.data) + offset)
