"""Python values as what JSON can hold, and back, without losing their types. No code is stored."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Special: TypeAlias = Callable[[Any], Any]

_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}


def encode(value: Any, special: Special | None = None) -> Any:
    """Describe numbers, text, NumPy arrays, and lists, tuples, sets and dicts of them.

    ``special`` gets each value first, and returns its description or NotImplemented.

    Raises:
        TypeError: The value is of another kind, or holds one that is.
    """
    if special and (data := special(value)) is not NotImplemented:
        return data
    inner = functools.partial(encode, special=special)
    match value:
        case np.generic():
            return inner(value.item())
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray() if value.dtype.kind in "biuf":
            return {"array": [value.dtype.name, list(value.shape), encode(value.ravel().tolist())]}
        case dict():
            return {"dict": [[inner(key), inner(item)] for key, item in value.items()]}
        case list():
            return [inner(item) for item in value]
        case set() | frozenset():
            return {type(value).__name__: sorted(map(inner, value), key=repr)}
        case tuple() if type(value) is tuple:
            return {"tuple": [inner(item) for item in value]}
    raise TypeError(
        f"It holds a {type(value).__name__}, and a file can hold only numbers, text, NumPy arrays, "
        "and lists, tuples, sets and dicts of them."
    )


def decode(data: Any, special: Special | None = None) -> Any:
    """Return the value that `encode` described. ``special`` gets each description first."""
    if special and (value := special(data)) is not NotImplemented:
        return value
    inner = functools.partial(decode, special=special)
    match data:
        case list():
            return [inner(item) for item in data]
        case {"float": text}:
            return float(text)
        case {"array": [dtype, shape, values]}:
            return np.array(decode(values), dtype).reshape(shape)
        case {"dict": items}:
            return {inner(key): inner(item) for key, item in items}
        case dict():
            ((kind, items),) = data.items()
            return _COLLECTIONS[kind](inner(items))
    return data
