"""What a built-in method hands to compiled code."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

Rows: TypeAlias = NDArray[np.int64]

PYTHON, FUZZY, NETWORK, WEIGHTED, POWER_LAW, COUNT, TOTAL, PICK = range(8)


class Operation(NamedTuple):
    """A kernel to run, and what it needs.

    Attributes:
        code: Which kernel.
        width: How many of the layer's outputs it writes.
        arrays: Its constants, each 2-D, of floats or of indices.
        options: Three more numbers.
        scratch: How many floats it needs to work in.
    """

    code: int
    width: int
    arrays: Sequence[NDArray] = ()
    options: tuple[float, float, float] = (0, 0, 0)
    scratch: int = 0


@runtime_checkable
class Compilable(Protocol):
    """A method that needs no Python when a stack runs."""

    def operations(self, inputs: int) -> list[Operation]:
        """Return what gives the outputs, in their order, from so many inputs."""
