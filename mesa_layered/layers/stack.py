"""The layered learning of "A Hybrid Neuro-Fuzzy Approach to Intelligent Behavior Acquisition"."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import functools
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import FunctionType, MappingProxyType, MethodType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from mesa_layered._core import checks, saved
from mesa_layered._core.copying import copy_function, is_copying_a_model
from mesa_layered._core.kernels import Floats
from mesa_layered._core.progress import progress_bar
from mesa_layered._core.supervision import current_supervisor
from mesa_layered.layers._engine.evaluation import Evaluation
from mesa_layered.layers._engine.plan import Plan
from mesa_layered.layers.explanation import Explanation, explain
from mesa_layered.layers.layer import Examples, Layer, Values, names
from mesa_layered.layers.methods.fuzzy import FuzzySystem
from mesa_layered.layers.methods.linear import Constant
from mesa_layered.layers.serialization import layer_from_data, layer_to_data
from mesa_layered.layers.training import collect, train_layer
from mesa_layered.layers.wiring import Wiring

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ERRORS = ["layer", "output", "error", "constant_error", "held_out"]

_FUNCTIONS = (FunctionType, MethodType, functools.partial)


class LayerStack:
    """A graph of layers. A layer's outputs feed later layers' inputs, or shape their examples.

    Examples:
        >>> seconds = Layer("seconds", lambda gap, speed: gap / speed)
        >>> brake = Layer("brake", lambda seconds: seconds < 2)
        >>> stack = LayerStack([seconds, brake], inputs=["gap", "speed"])
        >>> stack({"gap": 30, "speed": 20})
        {'seconds': 1.5, 'brake': 1.0}

    Args:
        layers: The layers, in any order.
        inputs: The names of the stack's inputs, or a dict of them by kind of row.
        links: For each link, the two kinds of row that it joins. A link is also a kind of row.

    Raises:
        ValueError: An input is missing, layers form a cycle, or names clash.
    """

    def __init__(
        self,
        layers: Iterable[Layer],
        *,
        inputs: Iterable[str] | Mapping[str, Iterable[str]],
        links: Mapping[str, tuple[str, str]] | None = None,
    ) -> None:
        given = list(layers)
        checks.whole_number("The number of layers", len(given), 1, 500)
        for layer in given:
            checks.subclass("The class of each layer", type(layer), Layer)
        self._wiring = Wiring(given, inputs, links or {})
        self._made_in = current_supervisor().token
        self._set_layers({layer.name: layer for layer in given})

    @property
    def layers(self) -> tuple[Layer, ...]:
        """The layers in topological order: each comes after the layers that it depends on."""
        return tuple(self._layers.values())

    @layers.setter
    def layers(self, layers: Iterable[Layer]) -> None:
        checked = self._with({layer.name: layer for layer in layers})
        current_supervisor().protect(self)
        self._wiring = checked._wiring
        self._set_layers(checked._layers)

    @property
    def frozen(self) -> bool:
        """Whether `train` leaves a trained stack unchanged, as when a saved policy is tested."""
        supervisor = current_supervisor()
        return self._frozen or (supervisor.keeps_frozen and self._prepared_in == supervisor.token)

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        current_supervisor().protect(self)
        self._frozen = frozen

    @property
    def inputs(self) -> Mapping[str, tuple[str, ...]]:
        """The stack's own inputs, by kind of row."""
        return MappingProxyType(self._wiring.inputs)

    @property
    def links(self) -> Mapping[str, tuple[str, str]]:
        """The two kinds of row that each link joins."""
        return MappingProxyType(self._wiring.links)

    @property
    def kinds(self) -> Mapping[str, str]:
        """The kind of row that each input and output belongs to."""
        return MappingProxyType(self._wiring.kinds)

    @property
    def trained(self) -> bool:
        """Whether every layer can be used."""
        return all(layer.trained for layer in self.layers)

    @property
    def errors(self) -> pd.DataFrame:
        """The mean absolute error of each learned output on held-out scenarios.

        For comparison, ``constant_error`` is the error of always predicting the training median.
        """
        rows = [
            (layer.name, output, error, constant_error, len(fit.targets))
            for layer in self.layers
            if (fit := layer.fit)
            for output, error, constant_error in zip(
                layer.outputs,
                abs(fit.predictions - fit.targets).mean(axis=0),
                abs(fit.constant - fit.targets).mean(axis=0),
                strict=True,
            )
        ]
        return pd.DataFrame(rows, columns=_ERRORS)

    _frozen = False
    _prepared_in = 0
    _plans: dict[tuple[str, ...], Plan]
    _totals: dict[str, Floats] | None = None
    __iter__ = None  # so that mesa.batch_run treats a stack as one value

    def __getitem__(self, name: str) -> Layer:
        return self._layers[checks.one_of("layer", name, self._layers)]

    def __call__(self, values: Values, *outputs: str) -> dict[str, Any]:
        """Return the named outputs, or all outputs. Only the layers that they need are run.

        ``values`` holds a number or a 1-D array for each input. For each link it holds two arrays
        of row indices, one for each end of the link. If every input is a number, every output is a
        number.
        """
        if not all(isinstance(name, str) for name in outputs):
            raise TypeError(f"Name the outputs one by one, as in stack(values, *{outputs[0]!r}).")
        found = Evaluation(self._plan(*outputs), values)
        wanted = outputs or self._wiring.sources
        return {name: found[name].item() if found.single else found[name] for name in wanted}

    def __repr__(self) -> str:
        return "\n".join(
            f"{layer.name} ({layer.how}{'' if layer.trained else ', untrained'}), for each "
            f"{self._wiring.places[layer.name].kind}: "
            f"{', '.join(layer.inputs) or '-'} -> {', '.join(layer.outputs)}"
            for layer in self.layers
        )

    def train(
        self,
        *,
        rng: np.random.Generator | int = 0,
        only: str | Iterable[str] | None = None,
        rounds: int = 1,
        progress: bool = True,
    ) -> Self:
        """Train the layers that learn, in order, and return the stack. See `errors` afterwards.

        If training fails, the stack is unchanged.

        Args:
            rng: A NumPy generator or a seed. A layer's random numbers do not depend on the other
                layers.
            only: The layers to train; by default all that are not both frozen and trained.
            rounds: How often each layer is trained. With more than one round the layers are trained
                together, because later rounds draw their examples with the whole trained stack.
            progress: Whether to show a progress bar.
        """
        root = int(checks.generator(rng).integers(2**63))
        checks.whole_number("rounds", rounds, 1, 10_000)
        chosen = list(self._layers) if only is None else names("only", only)
        for name in () if only is None else chosen:
            if self[name].examples is None or (self[name].frozen and self[name].trained):
                raise ValueError(f"Layer {name!r} is frozen, or has no examples to learn from.")
        if self.frozen and self.trained:
            return self
        draft = self._with(self._layers)
        for round_ in range(rounds):
            for name, layer in draft._layers.items():
                if name in chosen and layer.examples and not (layer.frozen and layer.trained):
                    seed = [root, round_, *name.encode()]
                    draft._train(layer, np.random.default_rng(seed), progress)
        self._set_layers(draft._layers)
        return self

    def test(
        self, name: str, examples: Examples | None = None, *, rng: np.random.Generator | int = 1
    ) -> pd.DataFrame:
        """Run a layer on a new sample of its own examples, or on other examples.

        Returns:
            A row for each example. The columns are the layer's inputs, each target, each prediction
            (``predicted_`` and the target's name), and ``scenario`` as a number.
        """
        layer = self[name]
        if not hasattr(layer.method, "fit"):
            raise ValueError(f"Layer {name!r} does not learn, so it has nothing to be tested on.")
        source = checks.function("examples", examples or layer.examples)
        drawn = source(self, checks.generator(rng))
        scenarios, inputs, targets = collect(layer, drawn, self._inputs_of(layer))
        table = np.hstack([inputs, targets, layer._apply(inputs.T).T])
        columns = [*layer.inputs, *layer.outputs, *(f"predicted_{x}" for x in layer.outputs)]
        return pd.DataFrame(table, columns=columns).assign(scenario=scenarios)

    def replace(self, name: str, /, **changes: Any) -> Self:
        """Return a stack in which one `Layer` has new arguments. The other layers stay trained.

        The changed layer stays trained only if ``frozen`` is the only change.
        """
        if isinstance(method := changes.get("method"), FuzzySystem):
            changes = {"inputs": (), "outputs": ()} | changes
        if "method" in changes and not hasattr(method, "fit"):
            changes = {"examples": None, "shaped_by": ()} | changes
        if changes.keys() - {"frozen"}:
            changes = {"fit": None} | changes
        return self._with(self._layers | {name: dataclasses.replace(self[name], **changes)})

    def holding(self, name: str, values: Sequence[float]) -> Self:
        """Return a stack in which one layer always gives these values, one for each output."""
        layer, place = self[name], self._wiring.places[name]
        # The layer still needs an input of its own kind, which gives the number of rows.
        inputs = layer.inputs if place.owner is None else self.inputs[place.kind][:1]
        return self.replace(name, method=Constant(tuple(values)), inputs=inputs)

    @contextlib.contextmanager
    def measuring(self) -> Iterator[dict[str, float]]:
        """Yield a dict that, on exit, holds the mean of each output over the block's calls."""
        means: dict[str, float] = {}
        self._plans, self._totals = {}, defaultdict(lambda: np.zeros(2))
        try:
            yield means
            means |= {k: float(total / rows) for k, (total, rows) in self._totals.items() if rows}
        finally:
            self._plans = {}
            del self._totals

    def explain(self, values: Values, output: str, row: int = 0) -> Explanation:
        """Trace one row of an output back to the inputs, with the fuzzy rules that fired."""
        source = self._wiring.sources[checks.one_of("output", output, self._wiring.sources)]
        found = Evaluation(self._plan(output), values)
        row = checks.whole_number("row", row, 0, len(found[output]) - 1)
        return explain(found, source, row)

    def _plan(self, *outputs: str) -> Plan:
        """Return the plan that computes the named outputs, or all outputs."""
        if self._prepared_in != current_supervisor().token:
            current_supervisor().prepare(self)
        if outputs not in self._plans:
            for name in outputs:
                checks.one_of("output", name, self._wiring.kinds)
            wanted = outputs or self._wiring.sources
            self._plans[outputs] = Plan(self._wiring, self._layers, wanted, self._totals)
        return self._plans[outputs]

    def draw(self) -> Figure:
        """Return a Matplotlib figure of the graph. Dashed arrows shape examples."""
        from mesa_layered.layers.drawing import draw  # Matplotlib is slow to import

        return draw(self._wiring, self._layers)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save what the layers have learned, and their fuzzy systems, as JSON."""
        saved.save(path, "stack", self.to_data())

    def load(self, path: str | os.PathLike[str]) -> Self:
        """Load the file that a stack with the same layers saved, and return this stack."""
        with saved.loading(path, "stack") as data:
            self.load_data(data)
        return self

    def to_data(self) -> dict[str, Any]:
        """Return the data that `save` writes."""
        return {"layers": {layer.name: layer_to_data(layer) for layer in self.layers}}

    def load_data(self, data: dict[str, Any]) -> None:
        """Load the data that `to_data` returned."""
        if (layers := data["layers"]).keys() != self._layers.keys():
            raise ValueError(f"it has the layers {list(layers)}, not {list(self._layers)}.")
        self._set_layers({x.name: layer_from_data(x, layers[x.name]) for x in self.layers})

    def __copy__(self) -> Self:
        clone = object.__new__(type(self))
        vars(clone).update(vars(self))  # layers and plans are replaced, and never changed
        clone._made_in = current_supervisor().token
        return clone

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Share the layers, but let any function that uses a copied model use the copy."""
        clone = memo[id(self)] = self.__copy__()
        for layer in self.layers:
            calls: dict[str, Any] = {"method": layer.method, "examples": layer.examples}
            functions: Any = {k: v for k, v in calls.items() if isinstance(v, _FUNCTIONS)}
            if functions and is_copying_a_model(memo):
                for function in functions.values():
                    copy_function(function, memo)
            if (copies := copy.deepcopy(functions, memo)) != functions:
                rebound = dataclasses.replace(layer, **copies)
                clone._layers, clone._plans = clone._layers | {layer.name: rebound}, {}
        return clone

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_plans": {}}

    def _set_layers(self, layers: Mapping[str, Layer]) -> None:
        current_supervisor().protect(self)
        self._layers = {name: layers[name] for name in self._wiring.order}
        self._plans = {}

    def _with(self, layers: Mapping[str, Layer]) -> Self:
        stack = type(self)(layers.values(), inputs=self.inputs, links=self.links)
        stack._prepared_in = self._prepared_in
        return stack

    def _inputs_of(self, layer: Layer) -> Callable[[Values], Floats]:
        return lambda values: Evaluation(self._plan(*layer.inputs), values).inputs_of(layer)

    def _train(self, layer: Layer, rng: np.random.Generator, progress: bool) -> None:
        assert layer.examples
        with progress_bar(progress) as bar:
            examples = bar.track(layer.examples(self, rng), description=f"Training {layer.name}")
            trained = train_layer(layer, examples, self._inputs_of(layer), rng)
        self._set_layers(self._layers | {layer.name: trained})
