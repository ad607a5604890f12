"""The quickest way from Python into a learner's compiled rules."""

import functools
import importlib
import itertools
import struct
from collections.abc import Callable
from typing import Any

from mesa_layered._core.kernels import entry_for

_numbers = itertools.count(1)


class Calls:
    """The rules of learners of one shape, whose arguments always have the same types.

    Numba's look at those types would take longer than the rules do.

    Attributes:
        pack: Copies a situation into a buffer. It refuses text, and a wrong length.
        number: Tells it from all others in this process.
    """

    def __init__(self, rules: str, length: int, layout: tuple[Any, ...]) -> None:
        self._key, self.number = (rules, length, layout), next(_numbers)
        # With no features the buffer is empty, so packing fails and the learner finds out why.
        self.pack = struct.Struct(f"{length or 1}d").pack_into
        self.act, self.reward = (self._compiling(rules, name) for name in ("act", "reward"))

    def __reduce__(self) -> tuple[Any, ...]:
        return calls_for, self._key

    def _compiling(self, rules: str, name: str) -> Callable[..., Any]:
        def first_call(*args: Any) -> Any:
            setattr(self, name, entry_for(getattr(importlib.import_module(rules), name), args))
            return getattr(self, name)(*args)

        return first_call


@functools.cache
def calls_for(rules: str, length: int, layout: tuple[Any, ...]) -> Calls:
    """Return the calls into a module of rules, for situations and records of one shape."""
    return Calls(rules, length, layout)
