"""Checks of users' input. Each message names the setting, the bad value and the remedy."""

import difflib
import math
import numbers
import reprlib
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WHOLE = (int, np.integer)
_REAL = (float, int, numbers.Real)  # the last alone would do, but is slow to test


def whole_number(name: str, value: Any, least: int, most: int = 10**15) -> int:
    """Return ``value`` as an int, if it is a whole number from ``least`` to ``most``."""
    if isinstance(value, bool) or not isinstance(value, _WHOLE):
        raise TypeError(f"{name} must be a whole number, got {value!r}.")
    _require_range(name, value, least, most)
    return int(value)


def number(name: str, value: Any, least: float = -math.inf, most: float = math.inf) -> float:
    """Return ``value`` as a float, if it is a finite number from ``least`` to ``most``."""
    if isinstance(value, bool) or not isinstance(value, _REAL):
        raise TypeError(f"{name} must be a number, got {value!r}.")
    if value != value or abs(value) == math.inf:  # isfinite overflows on a huge int
        raise ValueError(f"{name} must be finite, got {value}.")
    _require_range(name, value, least, most)
    return float(value)


def finite_array(name: str, values: Any) -> NDArray[np.float64]:
    """Return ``values`` as floats, if they are all finite numbers."""
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise TypeError(f"{name} must hold numbers, got {reprlib.repr(values)}.") from None
    if not (finite := np.isfinite(array)).all():
        raise ValueError(f"{name} must be finite, got {array[~finite][0]}.")
    return array


def flag(name: str, value: Any) -> bool:
    """Return ``value`` as a bool, if it is one."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    """Return ``value``, if it is among ``choices``. The error suggests the closest one."""
    if isinstance(value, str) and value in choices:
        return value
    closest = difflib.get_close_matches(str(value).lower(), choices, n=1)
    hint = f" Did you mean {closest[0]!r}?" if closest else ""
    raise ValueError(f"Unknown {name} {value!r}.{hint} Choose from: {', '.join(choices)}.")


def function(name: str, value: Any) -> Callable[..., Any]:
    """Return ``value``, if it can be called."""
    if not callable(value):
        raise TypeError(f"{name} must be a function, got {value!r}.")
    return value


def subclass(name: str, value: Any, base: type) -> None:
    """Refuse anything but ``base`` or a subclass of it."""
    if not (isinstance(value, type) and issubclass(value, base)):
        raise TypeError(f"{name} must be {base.__name__} or a subclass of it, got {value!r}.")


def generator(rng: Any) -> np.random.Generator:
    """Return ``rng`` if it is a NumPy generator, or a new one if it is an integer seed."""
    if isinstance(rng, np.random.Generator):
        return rng
    if isinstance(rng, _WHOLE):
        return np.random.default_rng(whole_number("rng", rng, 0, 2**128))
    raise TypeError(
        f"rng must be a NumPy Generator, such as model.rng, or an integer seed, got {rng!r}."
    )


def _require_range(name: str, value: Any, least: float, most: float) -> None:
    if value < least:
        raise ValueError(f"{name} must be at least {least:,}, got {value}.")
    if value > most:
        raise ValueError(f"{name} must be at most {most:,}, got {value}.")
