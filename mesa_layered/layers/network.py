"""A neural network that scikit-learn trains, and that then predicts from its own arrays."""

import dataclasses
import math
import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from mesa_layered import checks
from mesa_layered.kernels import Floats

# Absolute errors are squared ones, each weighted by its inverse as the round before left it.
_ROUNDS = {"squared": 1, "absolute": 4}
_SMALLEST_ERROR = 0.1  # in standard deviations of the target


class Weights(NamedTuple):
    """A trained network, for inputs in their own units. The hidden units are ``tanh``."""

    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats
    lowest: Floats
    highest: Floats


@dataclasses.dataclass
class Network:
    """A regressor with one layer of sigmoid units, fitted by L-BFGS.

    It scales inputs and targets itself, and never predicts beyond the targets that it has seen.

    Args:
        hidden: How many hidden units it has.
        loss: ``"squared"`` to predict the mean of a target, ``"absolute"`` its median.
        log_target: Whether to fit the logarithm of the targets, which must then be positive.
        iterations: The most iterations of training.
        decay: The penalty on large weights.
        random_state: The seed of its first weights. A `LayerStack` gives it one.

    Attributes:
        weights_: What it has learned.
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
        """Learn from a row of inputs, and a target or a row of them, for each example."""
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
        emphasis = np.ones(len(x))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            for _ in range(_ROUNDS[self.loss]):
                net.fit(scaled_x, scaled_y.squeeze(), emphasis / emphasis.mean())
                errors = abs(net.predict(scaled_x).reshape(y.shape) - scaled_y).mean(axis=1)
                emphasis = 1 / np.maximum(errors, _SMALLEST_ERROR)

        # The logistic of z is (1 + tanh(z / 2)) / 2, and NumPy's tanh cannot overflow.
        hidden, output = net.coefs_[0].T / x_scale / 2, net.coefs_[1].T * y_scale[:, None] / 2
        self.weights_ = Weights(
            hidden=hidden,
            hidden_bias=(net.intercepts_[0] / 2 - hidden @ x_mean)[:, None],
            output=output,
            output_bias=(net.intercepts_[1] * y_scale + y_mean + output.sum(axis=1))[:, None],
            lowest=y.min(axis=0)[:, None],
            highest=y.max(axis=0)[:, None],
        )
        self.weights_ = Weights(*map(np.ascontiguousarray, self.weights_))
        return self

    def predict(self, inputs: ArrayLike) -> Floats:
        """Return a prediction, or a row of them, for each row of inputs."""
        predictions = self.apply(checks.finite_array("inputs", inputs).T)
        return predictions[0] if len(predictions) == 1 else predictions.T

    def apply(self, columns: Floats) -> Floats:
        """Map a row of numbers for each input to a row for each output."""
        weights = self.weights_
        hidden = weights.hidden.dot(columns)
        hidden += weights.hidden_bias
        outputs = weights.output.dot(np.tanh(hidden, hidden))
        outputs += weights.output_bias
        np.minimum(np.maximum(outputs, weights.lowest, out=outputs), weights.highest, out=outputs)
        return np.exp(outputs, outputs) if self.log_target else outputs

    def to_data(self) -> dict[str, Any]:
        """Describe the trained network in what JSON can hold."""
        weights = {name: array.tolist() for name, array in self.weights_._asdict().items()}
        return {"settings": dataclasses.asdict(self), "weights": weights}

    @classmethod
    def from_data(cls, data: dict[str, Any], inputs: int, outputs: int) -> Self:
        """Make the network that `to_data` described."""
        network = cls(**data["settings"])
        network.weights_ = Weights(
            **{k: checks.finite_array(k, v) for k, v in data["weights"].items()}
        )
        hidden = network.hidden
        shapes = [(hidden, inputs), (hidden, 1), (outputs, hidden), *[(outputs, 1)] * 3]
        if [array.shape for array in network.weights_] != shapes:
            raise ValueError(f"the weights are not those of a {inputs}-{hidden}-{outputs} network.")
        return network


def _scale_of(table: Floats) -> tuple[Floats, Floats]:
    varies = np.ptp(table, axis=0) > 0
    return table.mean(axis=0), np.where(varies, table.std(axis=0), 1)
