"""The simplest methods: a weighted sum, and a constant."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats, kernel
from mesa_layered.layers.operations import WEIGHTED, Operation


@dataclass(frozen=True)
class Weighted:
    """Multiplies each input by its weight, and adds them up with a bias.

    With ``bias=None`` there is none, and evolution adds none.
    """

    weights: Sequence[float]
    bias: float | None = 0.0

    def __post_init__(self) -> None:
        if hasattr(self.weights, "keys"):
            raise TypeError("weights go with the inputs in order, so give them as a list.")
        weights = tuple(checks.finite_array("weights", self.weights).ravel().tolist())
        bias = None if self.bias is None else checks.number("bias", self.bias)
        vars(self).update(weights=weights, bias=bias)

    def operations(self, inputs: int) -> list[Operation]:
        """See `Compilable`."""
        if inputs != len(self.weights):
            raise ValueError(f"It has {len(self.weights)} weights for {inputs} inputs.")
        return [Operation(WEIGHTED, 1, [np.array([[*self.weights, self.bias or 0.0]])])]

    @property
    def n_parameters(self) -> int:
        """See `Evolvable`."""
        return len(self.weights) + (self.bias is not None)

    def nudged(self, steps: Floats) -> Self:
        """See `Evolvable`. A number's usual size is its own, or 1 if it is 0."""
        numbers = np.array([*self.weights, self.bias or 0.0])[: self.n_parameters]
        moved = (numbers + steps * np.where(numbers == 0, 1, abs(numbers))).tolist()
        return type(self)(moved[: len(self.weights)], None if self.bias is None else moved[-1])

    def __str__(self) -> str:
        return "weighted sum"


@dataclass(frozen=True)
class Constant:
    """Gives the same outputs whatever its inputs."""

    values: tuple[float, ...]

    def operations(self, inputs: int) -> list[Operation]:
        """See `Compilable`."""
        return [Weighted([0] * inputs, value).operations(inputs)[0] for value in self.values]

    def __str__(self) -> str:
        return "constant"


@kernel
def weigh(weights: Floats, table: Floats, first: int, sums: Floats) -> None:
    """Write a weighted sum of a table's rows, from the column ``first`` on. The bias comes last."""
    bias = weights[-1]
    for example in range(len(sums)):
        sums[example] = bias
    for row in range(len(weights) - 1):
        weight, values = weights[row], table[row, first:]
        for example in range(len(sums)):
            sums[example] += weight * values[example]
