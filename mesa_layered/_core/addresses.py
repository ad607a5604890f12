"""Memory by address: reaching many blocks from one compiled loop, and prefetching them.

No address is kept from one call of a kernel to the next.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np import arrayobj

from mesa_layered._core.kernels import Memory, Records, instruction, kernel

CACHE_LINE = 64  # bytes
_HEADER = 17 * CACHE_LINE

# In the C interfaces of Python and NumPy, these follow the head of an object.
_FIRST_ITEM, _DATA_POINTER = tuple.__basicsize__, object.__basicsize__


def addresses_of(memories: tuple[Memory, ...]) -> Records:
    """Return what `memory_at` takes for blocks that lie anywhere. Keep ``memories`` meanwhile."""
    addresses = np.empty(len(memories), np.int64)
    _find_data(id(memories) + _FIRST_ITEM, addresses)
    return addresses


@kernel
def _find_data(objects: int, addresses: Records) -> None:
    for index in range(len(addresses)):
        addresses[index] = _load(_load(objects + addresses.itemsize * index) + _DATA_POINTER)


@instruction
def _load(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], cgutils.intp_t.as_pointer()))

    return types.int64(types.int64), emit


@instruction
def memory_at(typing: Any, rows: Any, row: Any) -> Any:
    """Return the memory of a block, from the rows of a pool or from `addresses_of`.

    A block that is reached by address has memory of length 0, so it cannot grow.
    """
    kind = types.Array(types.uint8, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = context.make_array(rows)(context, builder, arguments[0])
        if rows.ndim == 2:
            length = builder.extract_value(given.shape, 1)
            data = builder.gep(given.data, [builder.mul(arguments[1], length)])
        else:
            length, address = cgutils.intp_t(0), builder.gep(given.data, [arguments[1]])
            data = builder.inttoptr(builder.load(address), cgutils.voidptr_t)
        memory, byte = context.make_array(kind)(context, builder), cgutils.intp_t(1)
        arrayobj.populate_array(memory, data, [length], [byte], byte, meminfo=None)
        return memory._getvalue()

    return kind(rows, types.intp), emit


@instruction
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
    for offset in range(0, count * array.itemsize, CACHE_LINE):
        _prefetch(np.int64(array.ctypes.data) + offset)


@kernel
def prefetch_item(array: Records, index: np.uint64) -> None:
    """Ask for one item of an array."""
    _prefetch(np.int64(array.ctypes.data) + np.int64(index) * array.itemsize)


@kernel
def prefetch_header(memory: Memory) -> None:
    """Ask for the fields and the small arrays that a block starts with."""
    prefetch(memory, _HEADER)
