"""Fitting a layer to its examples, and testing it on scenarios that it has not seen."""

import copy
import dataclasses
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from mesa_layered._core.kernels import Floats
from mesa_layered.layers.layer import Fit, Layer, Values
from mesa_layered.layers.methods.network import Network

_HELD_OUT = 0.2


def train_layer(
    layer: Layer,
    examples: Iterable[tuple[Hashable, Values]],
    inputs_of: Callable[[Values], Floats],
    rng: np.random.Generator,
) -> Layer:
    """Return the layer with a new `Fit`. A fifth of the scenarios are held out for testing."""
    scenarios, inputs, targets = collect(layer, examples, inputs_of)
    count = scenarios.max() + 1
    held_out = rng.permutation(count)[scenarios] < max(1, round(_HELD_OUT * count))
    training_data, seed = (inputs[~held_out], targets[~held_out]), int(rng.integers(2**31))
    model = fit_copy(layer, *training_data, seed)
    fit = Fit(
        model,
        seed,
        constant=np.median(training_data[1], axis=0),
        targets=targets[held_out],
        predictions=np.reshape(
            model.predict(layer._as_features(inputs[held_out])), (-1, len(layer.outputs))
        ),
        training_data=None if isinstance(model, Network) else training_data,
    )
    return dataclasses.replace(layer, fit=fit)


def fit_copy(layer: Layer, inputs: Floats, targets: Floats, seed: int) -> Any:
    """Fit a copy of a layer's regressor. Each part without a ``random_state`` gets ``seed``."""
    import sklearn.base  # noqa: F401  # threadpoolctl limits only loaded libraries
    from threadpoolctl import threadpool_limits

    model = copy.deepcopy(layer.method)
    for part in (model, *getattr(model, "get_params", dict)().values()):
        if getattr(part, "random_state", 0) is None:
            part.random_state = seed
    # Threads would make the sums, and so the result, depend on the number of cores.
    with threadpool_limits(1):
        model.fit(layer._as_features(inputs), targets[:, 0] if targets.shape[1] == 1 else targets)
    return model


def collect(
    layer: Layer,
    examples: Iterable[tuple[Hashable, Values]],
    inputs_of: Callable[[Values], Floats],
) -> tuple[Any, Floats, Floats]:
    """Return the scenario number, the inputs and the targets of each example."""
    numbers: dict[Hashable, int] = {}
    batches = []
    for item in examples:
        if not (isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], Hashable)):
            raise TypeError(
                f"The examples of layer {layer.name!r} must be pairs of a scenario's label and a "
                f"dict of values, got a {type(item).__name__}."
            )
        scenario, values = item
        inputs = inputs_of(values).T
        targets = np.empty((len(inputs), len(layer.outputs)))
        for column, name in zip(targets.T, layer.outputs, strict=True):
            if name not in values or np.shape(values[name]) not in ((), column.shape):
                raise ValueError(
                    f"An example of layer {layer.name!r} needs a target {name!r} for each of its "
                    f"{len(column)} row(s)."
                )
            column[:] = values[name]
        if (known := ~np.isnan(targets).any(axis=1)).any():
            number = numbers.setdefault(scenario, len(numbers))
            batches.append((np.full(known.sum(), number), inputs[known], targets[known]))
    if len(numbers) < 2:
        raise ValueError(
            f"Layer {layer.name!r} needs examples from 2 or more scenarios, so that some can be "
            f"held out. It has them from {len(numbers)}."
        )
    scenarios, inputs, targets = map(np.concatenate, zip(*batches, strict=True))
    return scenarios, inputs, targets
