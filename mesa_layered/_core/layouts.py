"""Records with arrays of any length, so that a kernel is compiled once for all their shapes.

Such a record is a *block*: a header with the fields, followed by the arrays. The header says where
each array lies. A kernel reads fields and arrays alike as attributes, such as ``base.n_cases`` and
``base.cases[index]``. `mesa_layered._core.blocks` has the Python side.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import lower_getattr_generic
from numba.np import arrayobj

from mesa_layered._core.kernels import Memory, Record, instruction, kernel, rare_kernel, record

# Where an array starts, in bytes. Its shape is the last axes of (planes, rows, length).
SPAN = record(start="u4", length="u4", rows="u2", planes="u2", itemsize="u2", grows="?")
_AXES = ("planes", "rows", "length")
_POINTER = cgutils.voidptr_t


class Array(NamedTuple):
    """An array in a `Layout`. If it ``grows``, then `grow` doubles its last axis."""

    dtype: Any
    ndim: int = 1
    grows: bool = False


class Layout:
    """The fields and the arrays of one kind of block, given as for `record` or as an `Array`.

    Attributes:
        arrays: The arrays by name, in their order in memory. The first holds the `SPAN` of each.
        header: The record type of the header.
    """

    def __init__(self, **members: Any) -> None:
        arrays = {name: x for name, x in members.items() if isinstance(x, Array)}
        fields = {name: x for name, x in members.items() if name not in arrays}
        # Those that grow come last, so that the others never move, and small ones come first.
        ordered = sorted(arrays, key=lambda name: (arrays[name].grows, arrays[name].ndim))
        self.arrays = {"spans": Array(SPAN)} | {name: arrays[name] for name in ordered}
        self.header = record(spans=(SPAN, (len(self.arrays),)), **fields)
        self.__module__ = sys._getframe(1).f_globals["__name__"]

    def __reduce__(self) -> str:
        """Copy and pickle a layout as a class is, by the name that its module has for it."""
        return next(k for k, x in vars(sys.modules[self.__module__]).items() if x is self)


class _BlockType(types.Record):
    """Numba's type for a block. Like any record, it is passed as a pointer."""

    def __init__(self, layout: Layout) -> None:
        header: Any = numba.from_dtype(layout.header)
        fields: Any = [(name, field._asdict()) for name, field in header.fields.items()]
        super().__init__(fields, header.size, header.aligned)
        self.arrays = {
            name: types.Array(numba.from_dtype(np.dtype(array.dtype)), array.ndim, "C")
            for name, array in layout.arrays.items()
        }
        self.growing = [name for name, array in layout.arrays.items() if array.grows]
        self.name += f"{self.arrays}{self.growing}"

    def typeof(self, key: str) -> Any:
        return self.arrays[key] if key in self.arrays else super().typeof(key)


extending.register_model(_BlockType)(extending.models.RecordModel)


def _member(context: Any, builder: Any, kind: _BlockType, block: Any, name: str) -> Any:
    """Emit the code for ``block.name``."""
    if name not in kind.arrays:
        return arrayobj.record_getattr(context, builder, kind, block, name)

    def read(field: str) -> Any:
        dtype, offset = SPAN[field], dict(SPAN.fields or {})[field][1]
        offset += list(kind.arrays).index(name) * SPAN.itemsize
        stored = context.get_data_type(numba.from_dtype(dtype))
        value = builder.load(cgutils.get_record_member(builder, block, offset, stored))
        if name not in kind.growing:  # so the compiler need not read it again after each store
            value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return builder.zext(value, cgutils.intp_t)

    array_type = kind.arrays[name]
    item = context.get_data_type(array_type.dtype)
    shape = [read(axis) for axis in _AXES[-array_type.ndim :]]
    strides = [cgutils.intp_t(context.get_abi_sizeof(item))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.gep(builder.bitcast(block, cgutils.voidptr_t), [read("start")])
    array = context.make_array(array_type)(context, builder)
    data = builder.bitcast(data, array.data.type)
    arrayobj.populate_array(array, data, shape, strides, strides[-1], meminfo=None)
    return array._getvalue()


lower_getattr_generic(_BlockType)(_member)


def opener(layout: Layout) -> Callable[[Memory], Record]:
    """Return a function with which kernels read the memory of a block that has this layout."""
    kind = _BlockType(layout)

    @instruction
    def open_block(typing: Any, memory: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            array = context.make_array(memory)(context, builder, arguments[0])
            return builder.bitcast(array.data, context.get_value_type(kind))

        return kind(memory), emit

    return open_block


def allocator(layout: Layout) -> Callable[[Memory, int], Record]:
    """Return a function with which a kernel makes a block of zeros as its scratch space.

    The function takes what `header_for` returns. Pass the block to `release` when the work is done.
    """
    kind = _BlockType(layout)

    @instruction
    def allocate(typing: Any, header: Any, size: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            given = context.make_array(header)(context, builder, arguments[0])
            block = _call_c(builder, "calloc", _POINTER, arguments[1], cgutils.intp_t(1))
            cgutils.raw_memcpy(builder, block, given.data, given.nitems, 1)
            # The compiler takes a header to be constant, so it must not see it being written.
            hiding = ir.FunctionType(_POINTER, [_POINTER])
            block = builder.asm(hiding, "", "=r,0,~{memory}", [block], side_effect=True)
            return builder.bitcast(block, context.get_value_type(kind))

        return kind(header, types.intp), emit

    return allocate


@instruction
def release(typing: Any, block: Any) -> Any:
    """Free a block from an `allocator`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _call_c(builder, "free", ir.VoidType(), builder.bitcast(arguments[0], _POINTER))

    return types.void(block), emit


def _call_c(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@instruction
def as_vector(typing: Any, values: Any) -> Any:
    """View packed bytes, which Python makes the quickest, as floats. Pass a `Vector` through.

    None and the empty tuple become an empty array, and a table becomes its rows end to end.
    """
    kind = types.Array(types.float64, 1, "C", readonly=True)
    if values in (types.none, types.Tuple(())):
        return kind(values), lambda context, *_: context.get_constant_null(kind)
    is_table = isinstance(values, types.Array) and values.ndim == 2
    if is_table and (values.layout, values.dtype) != ("C", types.float64):
        raise TypingError("A table of options must be a C-contiguous array of float64.")
    if not (is_table or isinstance(values, types.Bytes)):
        return values(values), lambda context, builder, signature, arguments: arguments[0]

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        packed = context.make_array(values)(context, builder, arguments[0])
        array, size = context.make_array(kind)(context, builder), cgutils.intp_t(8)
        data, length = (
            builder.bitcast(packed.data, array.data.type),
            packed.nitems if is_table else builder.udiv(packed.nitems, size),
        )
        arrayobj.populate_array(array, data, [length], [size], size, meminfo=None)
        return array._getvalue()

    return kind(values), emit


_open_any = opener(Layout())


@kernel
def size_after(memory: Memory, doublings: int) -> int:
    """Return the bytes that a block would fill after growing so many times."""
    spans = _open_any(memory).spans
    last = spans[len(spans) - 1]
    size = last.start + _row_bytes(last) * last.rows * last.planes
    for span in spans:
        if span.grows:
            size += _row_bytes(span) * span.rows * span.planes * (2**doublings - 1)
    return size


@rare_kernel
def grow(memory: Memory) -> bool:
    """Double the last axis of a block's growing arrays, with zeros, if its memory is enough."""
    end, spans = size_after(memory, 1), _open_any(memory).spans
    if end > len(memory):
        return False
    for index in range(len(spans) - 1, 0, -1):  # from the end, so that nothing is overwritten
        span = spans[index]
        if span.grows:
            width = _row_bytes(span)
            for row in range(span.rows * span.planes - 1, -1, -1):
                end -= 2 * width
                _move_bytes(memory[end:], memory[span.start + row * width :], width)
                memory[end + width : end + 2 * width].fill(0)
            span.start, span.length = end, 2 * span.length
    return True


@instruction
def _move_bytes(typing: Any, target: Any, source: Any, count: Any) -> Any:
    """Copy bytes between two arrays that may overlap."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        to, of = (context.make_array(target)(context, builder, x).data for x in arguments[:2])
        cgutils.raw_memmove(builder, to, of, arguments[2], 1)

    return types.void(target, source, types.intp), emit


@kernel
def _row_bytes(span: Record) -> int:
    return int(np.int64(span.length) * np.int64(span.itemsize))
