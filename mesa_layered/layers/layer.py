"""A layer as the paper defines it (inputs, outputs, method and examples), and its trained state."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterable, KeysView, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats
from mesa_layered.layers.methods.base import PYTHON, Compilable, Operation
from mesa_layered.layers.methods.fuzzy import FuzzySystem
from mesa_layered.layers.methods.neighbours import Gathering
from mesa_layered.layers.methods.network import Network

if TYPE_CHECKING:
    from mesa_layered.layers.stack import LayerStack

Values: TypeAlias = Mapping[str, Any]
Examples: TypeAlias = "Callable[[LayerStack, np.random.Generator], Iterable[tuple[Any, Values]]]"


@dataclasses.dataclass(frozen=True, eq=False)
class Fit:
    """The result of training a layer. Each table has a row for each example.

    Attributes:
        model: The trained copy of the layer's method.
        seed: The random seed of the model.
        constant: The median of each target in training.
        targets: The targets of the scenarios that were held out.
        predictions: The model's predictions for those targets.
        training_data: The inputs and targets that the model was trained on; None for a `Network`.
    """

    model: Any
    seed: int
    constant: Floats
    targets: Floats
    predictions: Floats
    training_data: tuple[Floats, Floats] | None


@dataclasses.dataclass(frozen=True, eq=False)
class Layer:
    """One step of a stack, which computes named outputs from named inputs.

    Args:
        name: The name of the layer.
        method: A function that takes one array for each input; a `FuzzySystem`; a `Network` or any
            scikit-learn regressor; `Weighted` or `PowerLaw`; or a method that gathers from
            neighbours, such as `Total`.
        inputs: The names of the inputs; by default a function's parameters, or a fuzzy system's
            inputs.
        outputs: The names of the outputs; by default the layer's name, or a fuzzy system's outputs.
        examples: The source of a regressor's training data. ``examples(stack, rng)`` yields pairs
            of a scenario's label and a dict. The dict holds the stack's inputs and the targets for
            this layer's outputs. A row whose target is NaN is skipped.
        shaped_by: The layers that ``examples`` uses. These layers are trained first.
        frozen: Whether later training skips the layer once it has been trained.
        fit: The result of training, or None before training.
    """

    name: str
    method: Any
    _: dataclasses.KW_ONLY
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    examples: Examples | None = None
    shaped_by: Sequence[str] = ()
    frozen: bool = False
    fit: Fit | None = dataclasses.field(default=None, repr=False)

    def __post_init__(self) -> None:
        checks.subclass("The class of a layer's name", type(self.name), str)
        try:
            inputs, outputs = _default_names(self.method)
            given = {
                "inputs": names("inputs", self.inputs) or inputs,
                "outputs": names("outputs", self.outputs) or outputs or (self.name,),
                "shaped_by": names("shaped_by", self.shaped_by),
            }
            vars(self).update(given)
            checks.flag("frozen", self.frozen)
            _check_method(self)
        except (ValueError, TypeError) as error:
            raise type(error)(f"Layer {self.name!r}: {error}") from None

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @property
    def trained(self) -> bool:
        """Whether the layer can be used: it has been trained, or needs no training."""
        return self.examples is None or self.fit is not None

    @property
    def how(self) -> str:
        """A short description of the layer's method."""
        if isinstance(self.method, Network):
            return f"{len(self.inputs)}-{self.method.hidden}-{len(self.outputs)} network"
        if isinstance(self.method, Compilable):
            return str(self.method)
        return "function" if inspect.isroutine(self.method) else type(self.method).__name__

    @property
    def model(self) -> Any:
        """The object that computes the outputs: the method, or its trained copy."""
        if not self.trained:
            raise ValueError(f"Layer {self.name!r} is not trained. Call the stack's train().")
        return self.fit.model if self.fit else self.method

    @functools.cached_property
    def _operations(self) -> list[Operation]:
        """The operations that the engine runs for this layer."""
        if isinstance(self.model, Compilable):
            return self.model._operations(len(self.inputs))
        return [Operation(PYTHON, len(self.outputs))]

    def _as_features(self, examples: Floats) -> Any:
        """Return the examples as a DataFrame if the regressor selects columns by name."""
        return pd.DataFrame(examples, columns=list(self.inputs)) if self._wants_names else examples

    @functools.cached_property
    def _wants_names(self) -> bool:
        parts: dict[str, Any] = getattr(self.method, "get_params", dict)()
        picks = any(name.rpartition("__")[2] == "transformers" for name in parts)
        return picks or hasattr(self.method, "feature_names_in_")

    def _apply(self, columns: Floats) -> Floats:
        """Call the function or regressor. Each row is one input, or in the result one output."""
        model, outputs = self.model, np.empty((len(self.outputs), columns.shape[1]))
        if not outputs.size:  # scikit-learn refuses an empty table
            return outputs
        if hasattr(model, "predict"):
            result = np.transpose(model.predict(self._as_features(columns.T)))
        else:
            result = model(*[columns[row] for row in range(len(columns))])  # quicker than *columns
        try:
            outputs[:] = result if len(outputs) == 1 else np.reshape(result, outputs.shape)
        except (ValueError, TypeError):
            raise ValueError(
                f"Layer {self.name!r} must return {len(outputs)} array(s) of {outputs.shape[1]} "
                f"numbers, got {result!r}."
            ) from None
        return outputs


def names(what: str, given: str | Iterable[str]) -> tuple[str, ...]:
    """Return one name or several as a tuple. Each name must be a string, and unique."""
    if isinstance(given, Set) and not isinstance(given, KeysView):
        raise TypeError(f"{what} must be in order, so give a list and not a set: {given!r}.")
    listed = (given,) if isinstance(given, str) else tuple(given)
    if not all(isinstance(name, str) for name in listed) or len(set(listed)) < len(listed):
        raise ValueError(f"{what} must be names, each given once, got {given!r}.")
    return listed


def _default_names(method: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if isinstance(method, FuzzySystem):
        return tuple(method.inputs), tuple(method.outputs)
    if inspect.isfunction(method):
        parameters = inspect.signature(method).parameters.values()
        plain = (p for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD)
        return tuple(p.name for p in plain if p.default is p.empty), ()
    return (), ()


def _check_method(layer: Layer) -> None:
    method, learns = layer.method, hasattr(layer.method, "fit")
    usable = callable(method) or hasattr(method, "predict") or isinstance(method, Compilable)
    if isinstance(method, type) or not usable:
        raise TypeError(
            "method must be a function, a FuzzySystem, a regressor such as Network(16), or a "
            f"gathering such as Smallest('near'), got {method!r}."
        )
    if layer.examples is not None:
        checks.function("examples", layer.examples)
        if not learns:
            raise TypeError(f"It has examples, but its method ({layer.how}) cannot learn.")
    elif learns and not _is_fitted(method):
        raise ValueError(f"Its method ({layer.how}) needs examples to learn from.")

    if not layer.inputs and not isinstance(method, Gathering):
        raise ValueError("Name its inputs.")
    if isinstance(method, FuzzySystem):
        if (own := _default_names(method)) != (layer.inputs, layer.outputs):
            raise ValueError(f"Its inputs and outputs must be its fuzzy system's: {own}.")
    elif inspect.isfunction(method):
        bound = inspect.signature(method).bind(*layer.inputs).arguments
        if crossed := [k for k, given in bound.items() if k != given and k in layer.inputs]:
            raise ValueError(
                f"Inputs go to parameters in order, so {crossed[0]} would get {bound[crossed[0]]}. "
                "Put them in the same order."
            )
    elif layer.trained and (width := sum(op.width for op in layer._operations)) != len(
        layer.outputs
    ):
        raise ValueError(f"It gives {width} outputs, so name {width}: got {layer.outputs}.")


def _is_fitted(regressor: Any) -> bool:
    if hasattr(regressor, "__sklearn_is_fitted__"):
        return regressor.__sklearn_is_fitted__()
    return any(name.endswith("_") for name in vars(regressor))
