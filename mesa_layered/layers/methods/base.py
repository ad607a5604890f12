"""The interface of a method: the operations that it compiles to, and its table of inputs."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats, kernel

Rows: TypeAlias = NDArray[np.int64]

PYTHON, FUZZY, NETWORK, WEIGHTED, POWER_LAW, COUNT, TOTAL, PICK = range(8)


class Operation(NamedTuple):
    """One call of a kernel, with its constants.

    Attributes:
        code: The code of the kernel, such as `FUZZY`.
        width: The number of the layer's outputs that the kernel writes.
        arrays: The kernel's constants, as 2-D arrays of floats or of indices.
        options: Three scalar settings of the kernel.
        scratch: The number of floats of scratch space that the kernel needs.
    """

    code: int
    width: int
    arrays: Sequence[NDArray] = ()
    options: tuple[float, float, float] = (0, 0, 0)
    scratch: int = 0


@runtime_checkable
class Compilable(Protocol):
    """A method that the engine can run without calling Python."""

    def _operations(self, inputs: int) -> list[Operation]:
        """Return the operations that compute the outputs, given the number of inputs."""


def common_length(
    values: Mapping[str, Any], names: Collection[str], length: int | None = None
) -> int | None:
    """Return the common length of the named arrays, or None if all values are numbers.

    If ``length`` is given, the arrays must have that length.
    """
    try:
        lengths: set[int | None] = {
            len(values[name]) for name in names if hasattr(values[name], "__len__")
        }
        (found,) = (lengths or {None}) if length is None else lengths | {length}
    except (LookupError, TypeError, ValueError):
        raise _shape_error(values, names, length) from None
    return found


def fill_table(table: Floats, values: Mapping[str, Any], names: Collection[str]) -> None:
    """Copy the named values to the first rows of a table. A number fills a whole row."""
    try:
        for row, name in enumerate(names):
            table[row] = values[name]
    except (TypeError, ValueError, OverflowError):
        raise _shape_error(values, names, None) from None


def _shape_error(
    values: Mapping[str, Any], names: Collection[str], length: int | None
) -> ValueError:
    check_values(values, names)
    needed = "" if length is None else f" ({length})"
    shapes = ", ".join(f"{name} {np.shape(values[name])}" for name in names)
    return ValueError(
        f"Give a number or a 1-D array for each of these, all of one length{needed}. "
        f"The shapes are: {shapes}."
    )


def check_values(values: Mapping[str, Any], names: Collection[str]) -> None:
    """Raise an error if a named value is missing, or is not made of finite numbers."""
    if not hasattr(values, "keys"):
        raise TypeError(f"Give the values as a dict from names to numbers, got {values!r}.")
    if missing := [name for name in names if name not in values]:
        raise ValueError(f"There is no value for {', '.join(missing)}.")
    for name in names:
        checks.finite_array(name, values[name])


@kernel
def all_finite(table: Floats) -> bool:
    """Return True if a table has no NaN and no infinity."""
    others = 0
    for row in range(table.shape[0]):
        for column in range(table.shape[1]):
            others += not abs(table[row, column]) < np.inf
    return others == 0
