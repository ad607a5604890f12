"""A neural network that scikit-learn trains, and that then predicts from its own arrays."""

import copy
import dataclasses
import math
import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats, kernel
from mesa_layered.layers.methods.base import NETWORK, Operation
from mesa_layered.layers.methods.linear import weighted_sum

# The absolute loss is minimised by iteratively reweighted least squares.
_ROUNDS = {"squared": 1, "absolute": 4}
_SMALLEST_ERROR = 0.1  # in standard deviations of the target
_BLOCK = 128  # examples at a time, so that they fit in the CPU cache


class Weights(NamedTuple):
    """The weights of a network, for unscaled inputs. Each row is one unit, with its bias last."""

    hidden: Floats
    output: Floats
    limits: Floats


@dataclasses.dataclass
class Network:
    """A neural network for regression, with one hidden layer of sigmoid units, fitted by L-BFGS.

    The network standardises its inputs and targets. Its predictions are clipped to the range of the
    training targets.

    Args:
        hidden: The number of hidden units.
        loss: ``"squared"`` to predict the mean of a target, or ``"absolute"`` to predict its
            median.
        log_target: Whether to fit the logarithm of the targets, which must then be positive.
        iterations: The maximum number of L-BFGS iterations.
        decay: The weight decay: the strength of the L2 penalty on the weights.
        random_state: The seed of the initial weights. A `LayerStack` sets the seed if it is None.

    Attributes:
        weights_: The trained weights.
    """

    hidden: int = 16
    _: dataclasses.KW_ONLY
    loss: str = "squared"
    log_target: bool = False
    iterations: int = 500
    decay: float = 0.1
    random_state: int | None = None

    def __post_init__(self) -> None:
        checks.whole_number("hidden", self.hidden, 1, 10_000)
        checks.one_of("loss", self.loss, _ROUNDS)
        checks.flag("log_target", self.log_target)
        checks.whole_number("iterations", self.iterations, 1)
        checks.number("decay", self.decay, 0)

    def fit(self, inputs: ArrayLike, targets: ArrayLike) -> Self:
        """Train on ``inputs``, with a row for each example, and ``targets``, 1-D or 2-D."""
        from sklearn.exceptions import ConvergenceWarning  # slow to import
        from sklearn.neural_network import MLPRegressor

        x, y = checks.finite_array("inputs", inputs), checks.finite_array("targets", targets)
        y = y.reshape(len(y), -1)
        if self.log_target and y.min() <= 0:
            raise ValueError(f"log_target needs positive targets, got {y.min()}.")
        y = np.log(y) if self.log_target else y
        (x_mean, x_scale), (y_mean, y_scale) = _scale_of(x), _scale_of(y)
        net = MLPRegressor(
            hidden_layer_sizes=self.hidden,
            activation="logistic",
            solver="lbfgs",
            alpha=self.decay,
            max_iter=math.ceil(self.iterations / _ROUNDS[self.loss]),
            warm_start=True,
            tol=1e-6,
            random_state=self.random_state,
        )
        scaled_x, scaled_y = (x - x_mean) / x_scale, (y - y_mean) / y_scale
        sample_weights = np.ones(len(x))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            for _ in range(_ROUNDS[self.loss]):
                net.fit(scaled_x, scaled_y.squeeze(), sample_weights / sample_weights.mean())
                errors = abs(net.predict(scaled_x).reshape(y.shape) - scaled_y).mean(axis=1)
                sample_weights = 1 / np.maximum(errors, _SMALLEST_ERROR)

        hidden, output = net.coefs_[0].T / x_scale, net.coefs_[1].T * y_scale[:, None]
        biases = net.intercepts_[0] - hidden @ x_mean, net.intercepts_[1] * y_scale + y_mean
        self.weights_ = Weights(
            hidden=np.column_stack([hidden, biases[0]]).copy(),
            output=np.column_stack([output, biases[1]]).copy(),
            limits=np.column_stack([y.min(axis=0), y.max(axis=0)]),
        )
        return self

    def predict(self, inputs: ArrayLike) -> Floats:
        """Return a prediction, or a row of them, for each row of inputs."""
        columns = np.ascontiguousarray(np.atleast_2d(checks.finite_array("inputs", inputs)).T)
        (operation,) = self._operations(len(columns))
        predictions = np.empty((operation.width, columns.shape[1]))
        units = np.empty((len(self.weights_.hidden), _BLOCK))
        feed_forward(*self.weights_, self.log_target, columns, units, predictions)
        return predictions[0] if len(predictions) == 1 else predictions.T

    def _operations(self, inputs: int) -> list[Operation]:
        """See `Compilable`."""
        hidden, output, _ = self.weights_
        if inputs != hidden.shape[1] - 1:
            raise ValueError(f"The network has {hidden.shape[1] - 1} inputs, got {inputs}.")
        options = self.log_target, 0, 0
        return [Operation(NETWORK, len(output), self.weights_, options, len(hidden) * _BLOCK)]

    @property
    def _n_parameters(self) -> int:
        """See `Evolvable`."""
        return self.weights_.hidden.size + self.weights_.output.size

    def _perturbed(self, steps: Floats) -> Self:
        """See `Evolvable`.

        The typical size of a hidden weight is the median magnitude of the weights from its input.
        The typical size of an output weight is the median magnitude of the weights to its output.
        """
        clone, (hidden, output, limits) = copy.copy(self), self.weights_
        lower, upper = np.split(steps, [hidden.size])
        clone.weights_ = Weights(
            hidden + lower.reshape(hidden.shape) * np.median(abs(hidden), axis=0),
            output + upper.reshape(output.shape) * np.median(abs(output), axis=1, keepdims=True),
            limits,
        )
        return clone

    def to_data(self) -> dict[str, Any]:
        """Return the settings and the weights as data that JSON can hold."""
        weights = {name: array.tolist() for name, array in self.weights_._asdict().items()}
        return {"settings": dataclasses.asdict(self), "weights": weights}

    @classmethod
    def from_data(cls, data: dict[str, Any], inputs: int, outputs: int) -> Self:
        """Make a network from the data that `to_data` returned."""
        network = cls(**data["settings"])
        network.weights_ = Weights(
            **{k: checks.finite_array(k, v) for k, v in data["weights"].items()}
        )
        hidden = network.hidden
        shapes = [(hidden, inputs + 1), (outputs, hidden + 1), (outputs, 2)]
        if [array.shape for array in network.weights_] != shapes:
            raise ValueError(f"the weights are not those of a {inputs}-{hidden}-{outputs} network.")
        return network


@kernel
def feed_forward(
    hidden: Floats,
    output: Floats,
    limits: Floats,
    log_target: bool,
    columns: Floats,
    units: Floats,
    outputs: Floats,
) -> None:
    """Run the forward pass. Each row is one input or output. ``units`` is scratch space."""
    for first in range(0, columns.shape[1], _BLOCK):
        count = min(_BLOCK, columns.shape[1] - first)
        for unit, weights in enumerate(hidden):
            sums = units[unit, :count]
            weighted_sum(weights, columns, first, sums)
            for example in range(count):
                sums[example] = _logistic(sums[example])
        for index, weights in enumerate(output):
            sums, (lowest, highest) = outputs[index, first : first + count], limits[index]
            weighted_sum(weights, units, 0, sums)
            for example in range(count):
                sums[example] = min(max(sums[example], lowest), highest)
            for example in range(count if log_target else 0):
                sums[example] = np.exp(sums[example])


@kernel
def _logistic(z: float) -> float:
    """Return ``1 / (1 + exp(-z))`` to 13 digits, by a polynomial that can be vectorised."""
    small = -min(max(z, -40.0), 40.0) / 256
    power = 1.0
    for term in (1 / 8, 1 / 7, 1 / 6, 1 / 5, 1 / 4, 1 / 3, 1 / 2, 1.0):
        power = 1 + power * (small * term)
    for _ in range(8):
        power *= power
    return 1 / (1 + power)


def _scale_of(table: Floats) -> tuple[Floats, Floats]:
    varies = np.ptp(table, axis=0) > 0
    return table.mean(axis=0), np.where(varies, table.std(axis=0), 1)
