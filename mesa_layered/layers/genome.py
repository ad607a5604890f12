"""The parameters of a stack's layers as one vector, for any optimiser."""

import dataclasses
from collections.abc import Iterable
from typing import Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats
from mesa_layered.layers.layer import Layer, names
from mesa_layered.layers.stack import LayerStack


@runtime_checkable
class Evolvable(Protocol):
    """A method with parameters that an optimiser can change."""

    @property
    def _n_parameters(self) -> int:
        """The number of parameters."""

    def _perturbed(self, steps: Floats) -> Self:
        """Return a copy with a step added to each parameter, in units of its typical size."""


class Genome:
    """Maps a vector to a stack with changed parameters. The zero vector changes nothing.

    Args:
        stack: A trained stack.
        only: The layers to vary; by default all that have parameters and are not frozen.

    Attributes:
        size: The length of a vector.
    """

    def __init__(self, stack: LayerStack, only: str | Iterable[str] | None = None) -> None:
        able = {x.name: x for x in stack.layers if not x.frozen and isinstance(x.model, Evolvable)}
        if not able:
            raise ValueError(
                "No layer can be evolved. Evolution needs a Weighted, a PowerLaw, a FuzzySystem or "
                "a Network that is not frozen."
            )
        chosen = able if only is None else names("only", only)
        self._stack = stack
        self._layers = [able[checks.one_of("layer to evolve:", name, able)] for name in chosen]
        self._ends = np.cumsum([layer.model._n_parameters for layer in self._layers], dtype=int)
        self.size = int(self._ends[checks.whole_number("The number of layers", len(chosen), 1) - 1])

    def stack_at(self, vector: ArrayLike) -> LayerStack:
        """Return the stack whose parameters are changed by ``vector``, of length `size`."""
        steps = checks.finite_array("The vector", vector)
        if steps.shape != (self.size,):
            raise ValueError(f"The vector needs {self.size} numbers, got the shape {steps.shape}.")
        parts = zip(self._layers, np.split(steps, self._ends[:-1]), strict=True)
        moved = {
            layer.name: _with_model(layer, layer.model._perturbed(part)) for layer, part in parts
        }
        layers = [moved.get(layer.name, layer) for layer in self._stack.layers]
        return LayerStack(layers, inputs=self._stack.inputs, links=self._stack.links)


def _with_model(layer: Layer, model: Evolvable) -> Layer:
    if layer.fit is None:
        return dataclasses.replace(layer, method=model)
    return dataclasses.replace(layer, fit=dataclasses.replace(layer.fit, model=model))
