"""LinUCB with a linear model for each action, in plain NumPy."""

from dataclasses import dataclass

import numpy as np

from benchmarks.league.peers.scaling import FeatureScaler, RewardScaler


@dataclass(frozen=True, kw_only=True)
class LinUCBSettings:
    """The settings of `LinUCB`.

    Attributes:
        alpha: The width of the confidence bound, in standard deviations of the reward.
        ridge: The penalty on the squared weights.
        intercept: The constant feature. A larger one is penalised less.
        clip: The largest z-score of a feature.
    """

    alpha: float = 1.0
    ridge: float = 3.0
    intercept: float = 2.0
    clip: float = 3.0


class LinUCB:
    """Ridge regression by Sherman-Morrison updates, with an upper confidence bound."""

    def __init__(
        self,
        n_actions: int,
        *,
        rng: np.random.Generator,
        settings: LinUCBSettings = LinUCBSettings(),
    ) -> None:
        self._n_actions = n_actions
        self._settings = settings
        self._standardise = FeatureScaler(settings.clip)
        self._rewards = RewardScaler()

    def act(self, situation: np.ndarray) -> int:
        settings, rewards = self._settings, self._rewards
        if not rewards.count:
            self._start(len(situation) + 1)
        inputs = self._inputs
        inputs[1:] = self._standardise(situation)
        gains = self._inverses @ inputs
        variances = gains @ inputs
        bounds = np.vecdot(gains, self._sums)
        bounds += settings.alpha * rewards.deviation * np.sqrt(variances)
        # This shrinks values towards the mean reward, as if all rewards had been centred on it.
        bounds += settings.ridge * rewards.mean / settings.intercept * gains[:, 0]
        action = int(bounds.argmax())
        self._pending = action, gains[action], variances[action]
        return action

    def reward(self, amount: float) -> None:
        action, gain, variance = self._pending
        self._inverses[action] -= gain[:, None] * (gain / (1 + variance))
        self._sums[action] += amount * self._inputs
        self._rewards.add(amount)

    def _start(self, size: int) -> None:
        self._inputs = np.full(size, self._settings.intercept)
        self._inverses = np.tile(np.eye(size) / self._settings.ridge, (self._n_actions, 1, 1))
        self._sums = np.zeros((self._n_actions, size))
