"""Extremely randomised trees from scikit-learn, refitted on the history of each action."""

import math
from dataclasses import dataclass

import numba
import numpy as np
import sklearn
from sklearn.tree import ExtraTreeRegressor

from benchmarks.league.peers.scaling import RewardScaler

_NODE = np.dtype(
    [("left", "i4"), ("right", "i4"), ("feature", "i4"), ("threshold", "f8"), ("value", "f8")]
)


@dataclass(frozen=True, kw_only=True)
class TreeSettings:
    """The settings of `ExtraTrees`.

    Attributes:
        trees: The number of trees for each action.
        leaf: The fewest examples in a leaf.
        features: The share of the features that a split considers.
        growth: The share by which an action's history grows before its trees are refitted.
        optimism: The bonus of an action, in standard deviations among its trees.
        curiosity: The bonus of an action that was tried once, in standard deviations of the
            reward. It falls with the square root of the tries.
        clock: Whether the number of the decision is a feature, so that trees can follow a change.
    """

    trees: int = 20
    leaf: int = 2
    features: float = 1.0
    growth: float = 0.1
    optimism: float = 0.25
    curiosity: float = 2.0
    clock: bool = False


class ExtraTrees:
    """A forest for each action, with an upper confidence bound.

    `ExtraTreesRegressor` spends milliseconds on checks and dispatch in each call. So this class
    fits the same trees one by one, and walks them in compiled code.
    """

    def __init__(
        self,
        n_actions: int,
        *,
        rng: np.random.Generator,
        settings: TreeSettings = TreeSettings(),
    ) -> None:
        self._settings = settings
        self._tree = ExtraTreeRegressor(
            min_samples_leaf=settings.leaf,
            max_features=settings.features,
            random_state=np.random.RandomState(rng.integers(2**31)),
        )
        self._situations: list[list[np.ndarray]] = [[] for _ in range(n_actions)]
        self._amounts: list[list[float]] = [[] for _ in range(n_actions)]
        self._due = [0.0] * n_actions
        self._forests = [np.zeros((settings.trees, 1), _NODE)] * n_actions
        self._bonuses = np.zeros(n_actions)
        self._rewards = RewardScaler()

    def act(self, situation: np.ndarray) -> int:
        settings, decision = self._settings, self._rewards.count
        inputs = np.empty(len(situation) + settings.clock, np.float32)
        inputs[-1] = decision
        inputs[: len(situation)] = situation
        if decision < len(self._forests):
            action = decision
        else:
            bounds = [_upper_bound(forest, inputs, settings.optimism) for forest in self._forests]
            action = int((self._rewards.deviation * self._bonuses + bounds).argmax())
        self._pending = action, inputs
        return action

    def reward(self, amount: float) -> None:
        action, inputs = self._pending
        self._rewards.add(amount)
        self._situations[action].append(inputs)
        self._amounts[action].append(amount)
        tries = len(self._amounts[action])
        self._bonuses[action] = self._settings.curiosity / math.sqrt(tries)
        if tries >= self._due[action]:
            self._due[action] = tries * (1 + self._settings.growth)
            self._forests[action] = self._fit(action)

    def _fit(self, action: int) -> np.ndarray:
        """Return new trees for an action, with a row of nodes for each."""
        situations = np.array(self._situations[action], order="F")
        amounts = np.array(self._amounts[action])
        forest = np.zeros((self._settings.trees, 2 * len(amounts)), _NODE)
        with sklearn.config_context(skip_parameter_validation=True):
            for row in forest:
                tree = self._tree.fit(situations, amounts, check_input=False).tree_
                nodes = row[: tree.node_count]
                nodes["left"], nodes["right"] = tree.children_left, tree.children_right
                nodes["feature"], nodes["threshold"] = tree.feature, tree.threshold
                nodes["value"] = tree.value.ravel()
        return forest


@numba.njit
def _upper_bound(forest: np.ndarray, inputs: np.ndarray, optimism: float) -> float:
    """Return the mean of the trees' predictions, plus a multiple of their standard deviation."""
    values = np.empty(len(forest))
    for tree, nodes in enumerate(forest):
        node = nodes[0]
        while node["left"] > 0:
            goes_left = inputs[node["feature"]] <= node["threshold"]
            node = nodes[node["left"] if goes_left else node["right"]]
        values[tree] = node["value"]
    return float(values.mean() + optimism * values.std())
