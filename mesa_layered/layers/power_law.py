"""A product of powers, for quantities that multiply, such as a flux and the share that arrives."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats, kernel
from mesa_layered.layers.operations import POWER_LAW, Operation

_LARGEST_LOGARITHM = 100.0


@dataclasses.dataclass(frozen=True)
class PowerLaw:
    """Gives ``factor`` times the product of ``(1 + input / scale) ** exponent`` over the inputs.

    So an input well below its scale hardly counts. One below 0 counts as 0.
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

    def operations(self, inputs: int) -> list[Operation]:
        """See `Compilable`."""
        if inputs != len(self.exponents):
            raise ValueError(f"It has {len(self.exponents)} exponents for {inputs} inputs.")
        terms = np.array([self.exponents, self.scales], float)
        return [Operation(POWER_LAW, 1, [terms], (np.log(self.factor), 0, 0))]

    @property
    def n_parameters(self) -> int:
        """See `Evolvable`."""
        return len(self.exponents) + 1

    def nudged(self, steps: Floats) -> Self:
        """See `Evolvable`. The scales stay."""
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
