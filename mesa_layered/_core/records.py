"""Record arrays as plain data, field by field."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def plain(array: NDArray) -> Any:
    """Return an array as lists, in a dict by field if it has fields."""
    if array.dtype.names is None:
        return array.tolist()
    return {name: plain(array[name]) for name in array.dtype.names}


def fill(array: NDArray, data: Any) -> None:
    """Set an array to what `plain` made of one like it."""
    for name in array.dtype.names or ():
        fill(array[name], data[name])
    if array.dtype.names is None:
        values = np.array(data, array.dtype)
        if not (values.size or array.size):  # empty lists do not keep the later axes
            return
        if values.shape != array.shape or not np.isfinite(values).all():
            raise ValueError(f"an array should hold finite numbers in the shape {array.shape}.")
        array[...] = values
