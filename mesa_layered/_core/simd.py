"""Several single-precision numbers that compiled code works on with one instruction.

Numba does that by itself only in long plain loops. Such *lanes* are added, subtracted and
multiplied with the usual operators, also by plain numbers. The order of the arithmetic is fixed, so
the results are the same on a processor that has no such instructions. Bounds are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

from mesa_layered._core.kernels import instruction

_SINGLES = types.Array(types.float32, 1, "C")
_INDEX = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"lanes{count}")


def _vector(kind: _Lanes) -> ir.VectorType:
    return ir.VectorType(ir.FloatType(), kind.count)


extending.register_model(_Lanes)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _vector(kind))
)


def _address(context: Any, builder: Any, kind: _Lanes, array: Any, start: Any) -> Any:
    data = context.make_array(_SINGLES)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), _vector(kind).as_pointer())


def _as_lanes(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Emit each argument as the lanes that the signature returns. A number is repeated."""
    kind, converted = signature.return_type, []
    for given, value in zip(signature.args, arguments, strict=True):
        if given != kind:
            number = context.cast(builder, value, given, types.float32)
            first = builder.insert_element(_vector(kind)(None), number, _INDEX(0))
            value = builder.shuffle_vector(first, first, ir.VectorType(_INDEX, kind.count)(None))
        converted.append(value)
    return converted


def lanes_of(count: int) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Return the two functions with which kernels make so many lanes, a power of two.

    ``load(array, start)`` returns ``array[start : start + count]``, and ``repeat(number)`` has the
    number in each lane.
    """
    kind = _Lanes(count)

    @instruction
    def load(typing: Any, array: Any, start: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.load(_address(context, builder, kind, *arguments), align=4)

        return kind(_SINGLES, types.intp), emit

    @instruction
    def repeat(typing: Any, number: Any) -> Any:
        return kind(types.float32), lambda *given: _as_lanes(*given)[0]

    return load, repeat


@instruction
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write lanes to an array, from ``start`` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, lanes, *arguments[:2]), align=4)

    return types.none(_SINGLES, types.intp, lanes), emit


@instruction
def clip(typing: Any, lanes: Any, least: Any, most: Any) -> Any:
    """Return the lanes, each held between two numbers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, low, high = _as_lanes(context, builder, signature, arguments)
        values = builder.select(builder.fcmp_ordered(">", values, low), values, low)
        return builder.select(builder.fcmp_ordered("<", values, high), values, high)

    return lanes(lanes, types.float32, types.float32), emit


@instruction
def add_up(typing: Any, lanes: Any) -> Any:
    """Return the sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, half = arguments[0], lanes.count
        while half := half // 2:
            others = ir.VectorType(_INDEX, lanes.count)([x ^ half for x in range(lanes.count)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, others))
        return builder.extract_element(sums, _INDEX(0))

    return types.float32(lanes), emit


def _define(operation: Callable[..., Any], name: str) -> None:
    """Let an operator take lanes on its left, and lanes or a number on its right."""

    def result(left: Any, right: Any) -> Any:
        fits = isinstance(left, _Lanes) and (right == left or isinstance(right, types.Number))
        return left if fits else None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, name)(*_as_lanes(context, builder, signature, arguments))

    extending.type_callable(operation)(lambda context: result)
    for right in (_Lanes, types.Number):
        extending.lower_builtin(operation, _Lanes, right)(emit)


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
