"""Users' named values as one checked table, with a row for each variable."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from mesa_layered import checks
from mesa_layered.kernels import Floats, kernel


def gather(
    values: Mapping[str, Any], names: Collection[str], length: int | None = None
) -> tuple[Floats, bool]:
    """Return the named values as a table, and whether each was one number.

    A number among arrays stands for all their entries. ``length`` is how many there must be.
    """
    try:
        table = np.array([values[name] for name in names], np.float64)
    except (KeyError, IndexError, TypeError, ValueError, OverflowError):
        return _gather_slowly(values, names, length)
    if single := table.ndim == 1 and length is None:
        table = table.reshape(-1, 1)
    if table.ndim != 2 or length not in (None, table.shape[1]) or not all_finite(table):
        return _gather_slowly(values, names, length)
    return table, single


def _gather_slowly(
    values: Mapping[str, Any], names: Collection[str], length: int | None
) -> tuple[Floats, bool]:
    """Spread numbers over arrays, or find what is wrong."""
    if not hasattr(values, "keys"):
        raise TypeError(f"Give the values as a dict from names to numbers, got {values!r}.")
    if missing := [name for name in names if name not in values]:
        raise ValueError(f"There is no value for {', '.join(missing)}.")
    columns = [checks.finite_array(name, values[name]) for name in names]
    if length is None:
        length = next((len(column) for column in columns if column.ndim), 1)
    table = np.empty((len(columns), length))
    for row, name, column in zip(table, names, columns, strict=True):
        if column.shape not in ((), (length,)):
            raise ValueError(
                f"{name} must be a number, or one for each of {length} rows, "
                f"got the shape {column.shape}."
            )
        row[:] = column
    return table, False


@kernel
def all_finite(table: Floats) -> bool:
    """Tell whether a table is free of NaN and infinity."""
    finite = np.True_
    for value in table.flat:
        finite &= abs(value) < np.inf
    return bool(finite)
