"""Saving and loading a layer's rules, parameters and trained model. Code is never saved."""

import dataclasses
import numbers
from typing import Any

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats
from mesa_layered.layers.layer import Fit, Layer
from mesa_layered.layers.methods.fuzzy import FuzzySystem
from mesa_layered.layers.methods.linear import PowerLaw, Weighted
from mesa_layered.layers.methods.network import Network
from mesa_layered.layers.training import fit_copy
from mesa_layered.learners._validation import LARGEST

_HELD_OUT_FIELDS = ("targets", "predictions")


def layer_to_data(layer: Layer) -> dict[str, Any]:
    """Return the state of a layer as data that JSON can hold."""
    data = _signature(layer)
    if isinstance(layer.method, FuzzySystem):
        data["fuzzy"] = layer.method.to_data()
    elif isinstance(layer.method, Weighted | PowerLaw):
        data["numbers"] = dataclasses.asdict(layer.method)
    elif isinstance(layer.method, Network) and layer.examples is None:
        data["network"] = layer.method.to_data()
    if fit := layer.fit:
        data["fit"] = {
            name: getattr(fit, name).tolist() for name in ("constant", *_HELD_OUT_FIELDS)
        }
        data["fit"]["seed"] = fit.seed
        if fit.training_data is None:
            data["fit"]["network"] = fit.model.to_data()
        else:  # saving any regressor would need pickle, so it is fitted again on loading
            data["fit"]["parameters"] = _parameters(layer.method)
            data["fit"]["lessons"] = [table.tolist() for table in fit.training_data]
    return data


def layer_from_data(layer: Layer, data: dict[str, Any]) -> Layer:
    """Return a copy of the layer with the state that `layer_to_data` saved."""
    for what, own in _signature(layer).items():
        if data[what] != own:
            raise ValueError(
                f"layer {layer.name!r} was saved with the {what} {data[what]}, not {own}."
            )
    if "fuzzy" in data:
        return dataclasses.replace(layer, method=FuzzySystem.from_data(data["fuzzy"]))
    if "numbers" in data:
        return dataclasses.replace(layer, method=type(layer.method)(**data["numbers"]))
    inputs, outputs = len(layer.inputs), len(layer.outputs)
    if "network" in data:
        return dataclasses.replace(
            layer, method=Network.from_data(data["network"], inputs, outputs)
        )
    if "fit" not in data:
        return dataclasses.replace(layer, fit=None)

    fit = data["fit"]
    seed, training_data = checks.whole_number("seed", fit["seed"], 0, 2**31), None
    if "network" in fit:
        model = Network.from_data(fit["network"], inputs, outputs)
    else:
        for name, own in _parameters(layer.method).items():
            if (theirs := fit["parameters"].get(name, own)) != own:
                raise ValueError(f"layer {layer.name!r} was saved with {name}={theirs}, not {own}.")
        training_data = _table(fit["lessons"][0], inputs), _table(fit["lessons"][1], outputs)
        model = fit_copy(layer, *training_data, seed)
    targets, predictions = (_table(fit[name], outputs) for name in _HELD_OUT_FIELDS)
    constant = _table([fit["constant"]], outputs)[0]
    return dataclasses.replace(
        layer, fit=Fit(model, seed, constant, targets, predictions, training_data)
    )


def _signature(layer: Layer) -> dict[str, Any]:
    method = "fuzzy system" if isinstance(layer.method, FuzzySystem) else layer.how
    return {"inputs": list(layer.inputs), "outputs": list(layer.outputs), "method": method}


def _parameters(regressor: Any) -> dict[str, str]:
    """Return a regressor's hyperparameters as text. A nested estimator gives its class name."""
    plain = (str, numbers.Number, type(None))

    def written(value: Any) -> str:
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(written, value))}]"
        return str(value) if isinstance(value, plain) else type(value).__name__

    return {k: written(v) for k, v in getattr(regressor, "get_params", dict)().items()}


def _table(rows: Any, width: int) -> Floats:
    table = checks.finite_array("A table", rows)
    if table.shape[1:] != (width,):
        raise ValueError(f"a table has the shape {table.shape}, and should have {width} columns.")
    checks.number("The largest size in a table", float(abs(table).max(initial=0)), 0, LARGEST)
    return table
