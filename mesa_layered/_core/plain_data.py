"""Python values as what JSON can hold, and back, without losing their types. No code is stored."""

import math
from typing import Any

import numpy as np

_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}


def encode(value: Any) -> Any:
    """Describe numbers, text, NumPy arrays, and lists, tuples, sets and dicts of them.

    Raises:
        TypeError: The value is of another kind, or holds one that is.
    """
    match value:
        case np.generic():
            return encode(value.item())
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray() if value.dtype.kind in "biuf":
            return {"array": [value.dtype.name, list(value.shape), encode(value.ravel().tolist())]}
        case dict():
            return {"dict": [[encode(key), encode(item)] for key, item in value.items()]}
        case list():
            return [encode(item) for item in value]
        case set() | frozenset():
            return {type(value).__name__: sorted(map(encode, value), key=repr)}
        case tuple() if type(value) is tuple:
            return {"tuple": [encode(item) for item in value]}
    raise TypeError(
        f"It holds a {type(value).__name__}, and a file can hold only numbers, text, NumPy arrays, "
        "and lists, tuples, sets and dicts of them."
    )


def decode(data: Any) -> Any:
    """Return the value that `encode` described."""
    match data:
        case list():
            return [decode(item) for item in data]
        case {"float": text}:
            return float(text)
        case {"array": [dtype, shape, values]}:
            return np.array(decode(values), dtype).reshape(shape)
        case {"dict": items}:
            return {decode(key): decode(item) for key, item in items}
        case dict():
            ((kind, items),) = data.items()
            return _COLLECTIONS[kind](decode(items))
    return data
