"""Linear methods: a weighted sum, a constant, and a power law, which is linear in logarithms."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats, kernel
from mesa_layered.layers.methods.base import POWER_LAW, WEIGHTED, Operation

_LARGEST_LOGARITHM = 100.0


@dataclass(frozen=True)
class Weighted:
    """A weighted sum of the inputs, plus a bias.

    With ``bias=None`` the sum has no bias, and evolution does not add one.
    """

    weights: Sequence[float]
    bias: float | None = 0.0

    def __post_init__(self) -> None:
        if hasattr(self.weights, "keys"):
            raise TypeError("weights go with the inputs in order, so give them as a list.")
        weights = tuple(checks.finite_array("weights", self.weights).ravel().tolist())
        bias = None if self.bias is None else checks.number("bias", self.bias)
        vars(self).update(weights=weights, bias=bias)

    def _operations(self, inputs: int) -> list[Operation]:
        """See `Compilable`."""
        if inputs != len(self.weights):
            raise ValueError(f"It has {len(self.weights)} weights for {inputs} inputs.")
        return [Operation(WEIGHTED, 1, [np.array([[*self.weights, self.bias or 0.0]])])]

    @property
    def _n_parameters(self) -> int:
        """See `Evolvable`."""
        return len(self.weights) if self.bias is None else len(self.weights) + 1

    def _perturbed(self, steps: Floats) -> Self:
        """See `Evolvable`. A parameter's typical size is its magnitude, or 1 if that is 0."""
        numbers = np.array([*self.weights, self.bias or 0.0])[: self._n_parameters]
        moved = (numbers + steps * np.where(numbers == 0, 1, abs(numbers))).tolist()
        return type(self)(moved[: len(self.weights)], None if self.bias is None else moved[-1])

    def __str__(self) -> str:
        return "weighted sum"


@dataclass(frozen=True)
class Constant:
    """A method that returns the same outputs for any inputs."""

    values: tuple[float, ...]

    def _operations(self, inputs: int) -> list[Operation]:
        """See `Compilable`."""
        return [Weighted([0] * inputs, value)._operations(inputs)[0] for value in self.values]

    def __str__(self) -> str:
        return "constant"


@kernel
def weighted_sum(weights: Floats, table: Floats, first: int, sums: Floats) -> None:
    """Write the weighted sum of a table's rows, from column ``first`` on. The bias comes last."""
    bias = weights[-1]
    for example in range(len(sums)):
        sums[example] = bias
    for row in range(len(weights) - 1):
        weight, values = weights[row], table[row, first:]
        for example in range(len(sums)):
            sums[example] += weight * values[example]


@dataclasses.dataclass(frozen=True)
class PowerLaw:
    """Computes ``factor`` times the product of ``(1 + input / scale) ** exponent`` over inputs.

    An input far below its scale has little effect. A negative input counts as 0.
    """

    exponents: Sequence[float]
    scales: Sequence[float]
    factor: float = 1.0

    def __post_init__(self) -> None:
        for name in ("exponents", "scales"):
            vars(self)[name] = tuple(checks.finite_array(name, vars(self)[name]).ravel().tolist())
        vars(self)["factor"] = checks.number("factor", self.factor)
        if len(self.scales) != len(self.exponents) or min(*self.scales, self.factor, 1) <= 0:
            raise ValueError(
                f"Give a scale for each exponent. Scales and factor must be positive, got {self!r}."
            )

    def _operations(self, inputs: int) -> list[Operation]:
        """See `Compilable`."""
        if inputs != len(self.exponents):
            raise ValueError(f"It has {len(self.exponents)} exponents for {inputs} inputs.")
        terms = np.array([self.exponents, self.scales], float)
        return [Operation(POWER_LAW, 1, [terms], (np.log(self.factor), 0, 0))]

    @property
    def _n_parameters(self) -> int:
        """See `Evolvable`."""
        return len(self.exponents) + 1

    def _perturbed(self, steps: Floats) -> Self:
        """See `Evolvable`. The exponents and the factor change, and the scales do not."""
        exponents = (self.exponents + steps[:-1]).tolist()
        return type(self)(exponents, self.scales, self.factor * np.exp(steps[-1]))

    def __str__(self) -> str:
        return "power law"


@kernel
def multiply_powers(terms: Floats, log_factor: float, columns: Floats, products: Floats) -> None:
    """Write the product for each column. ``terms`` has a row of exponents and one of scales."""
    for example in range(len(products)):
        products[example] = log_factor
    for index, values in enumerate(columns):
        exponent, per_scale = terms[0, index], 1 / terms[1, index]
        for example in range(len(products)):
            products[example] += exponent * np.log(1 + max(values[example], 0.0) * per_scale)
    for example in range(len(products)):
        products[example] = np.exp(min(products[example], _LARGEST_LOGARITHM))
