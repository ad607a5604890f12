"""Eight single-precision numbers that compiled code works on with one instruction.

Numba does that by itself only in long plain loops. The order of the arithmetic is fixed, so the
results are the same on a processor that has no such instructions. Bounds are not checked.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types

from mesa_layered._core.kernels import instruction

LANES = 8


class _Lanes(types.Type):
    pass


_LANES = _Lanes("lanes")
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_SINGLES = types.Array(types.float32, 1, "C")

extending.register_model(_Lanes)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _VECTOR)
)


def _address(context: Any, builder: Any, array: Any, start: Any) -> Any:
    data = context.make_array(_SINGLES)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), _VECTOR.as_pointer())


@instruction
def load(typing: Any, array: Any, start: Any) -> Any:
    """Return ``array[start : start + 8]``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, *arguments), align=4)

    return _LANES(_SINGLES, types.intp), emit


@instruction
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Set ``array[start : start + 8]``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, *arguments[:2]), align=4)

    return types.none(_SINGLES, types.intp, _LANES), emit


@instruction
def repeat(typing: Any, number: Any) -> Any:
    """Return a number eight times."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _VECTOR(None)
        for lane in range(LANES):
            lanes = builder.insert_element(lanes, arguments[0], ir.IntType(32)(lane))
        return lanes

    return _LANES(types.float32), emit


@instruction
def add_product(typing: Any, total: Any, one: Any, other: Any) -> Any:
    """Return ``total + one * other``, lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(arguments[0], builder.fmul(*arguments[1:]))

    return _LANES(_LANES, _LANES, _LANES), emit


@instruction
def add_up(typing: Any, lanes: Any) -> Any:
    """Return the sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for half in (4, 2, 1):
            others = ir.VectorType(ir.IntType(32), LANES)([lane ^ half for lane in range(LANES)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, others))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(_LANES), emit
