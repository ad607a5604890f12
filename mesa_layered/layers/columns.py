"""Users' named values as rows of a table."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats, kernel


def measure(
    values: Mapping[str, Any], names: Collection[str], length: int | None = None
) -> int | None:
    """Return the one length of the named arrays, or None if all are numbers.

    ``length`` is what it must be.
    """
    try:
        lengths: set[int | None] = {
            len(values[name]) for name in names if hasattr(values[name], "__len__")
        }
        (found,) = (lengths or {None}) if length is None else lengths | {length}
    except (LookupError, TypeError, ValueError):
        raise _misshapen(values, names, length) from None
    return found


def fill(table: Floats, values: Mapping[str, Any], names: Collection[str]) -> None:
    """Put the named values in the first rows of a table. A number stands for a whole row."""
    try:
        for row, name in enumerate(names):
            table[row] = values[name]
    except (TypeError, ValueError, OverflowError):
        raise _misshapen(values, names, None) from None


def _misshapen(values: Mapping[str, Any], names: Collection[str], length: int | None) -> ValueError:
    find_fault(values, names)
    needed = "" if length is None else f" ({length})"
    shapes = ", ".join(f"{name} {np.shape(values[name])}" for name in names)
    return ValueError(
        f"Give a number or a 1-D array for each of these, all of one length{needed}. "
        f"The shapes are: {shapes}."
    )


def find_fault(values: Mapping[str, Any], names: Collection[str]) -> None:
    """Refuse named values that are missing, or are not finite numbers."""
    if not hasattr(values, "keys"):
        raise TypeError(f"Give the values as a dict from names to numbers, got {values!r}.")
    if missing := [name for name in names if name not in values]:
        raise ValueError(f"There is no value for {', '.join(missing)}.")
    for name in names:
        checks.finite_array(name, values[name])


@kernel
def all_finite(table: Floats) -> bool:
    """Tell whether a table is free of NaN and infinity."""
    others = 0
    for row in range(table.shape[0]):
        for column in range(table.shape[1]):
            others += not abs(table[row, column]) < np.inf
    return others == 0
