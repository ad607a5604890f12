"""The learning classifier system XCSF, from the package ``xcsf``."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.league.peers.scaling import FeatureScaler, RewardScaler


@dataclass(frozen=True, kw_only=True)
class XCSFSettings:
    """The settings of `XCSF`.

    Attributes:
        exploration: The decisions per action after which epsilon has fallen from 1 to a half.
        population: The most classifiers.
        spread: The least half-width of a new hyperrectangle. Features lie between -1 and 1.
        rls_features: The most features with which the linear predictions learn by recursive least
            squares (RLS). The package's RLS takes cubic time, so with more features they learn
            by normalised least mean squares (NLMS).
        rls_variance: The prior variance of a weight under RLS.
        eta: The learning rate of NLMS.
        x0: The constant feature of a prediction.
        e0: The error that counts as accurate, in standard deviations of the reward.
        beta: The learning rate of a classifier's error and fitness.
        theta_ea: The mean age of an action set at which the evolutionary algorithm runs.
        clip: The z-score of a feature that is mapped to 1.
    """

    exploration: float = 1.0
    population: int = 1000
    spread: float = 1.0
    rls_features: int = 20
    rls_variance: float = 3.0
    eta: float = 0.4
    x0: float = 0.5
    e0: float = 0.5
    beta: float = 0.1
    theta_ea: int = 6
    clip: float = 2.0


class XCSF:
    """XCSF on single-step trials, with epsilon-greedy exploration that decays."""

    def __init__(
        self,
        n_actions: int,
        *,
        rng: np.random.Generator,
        settings: XCSFSettings = XCSFSettings(),
    ) -> None:
        self._n_actions = n_actions
        self._rng = rng
        self._settings = settings
        self._standardise = FeatureScaler(settings.clip)
        self._rewards = RewardScaler()

    def act(self, situation: np.ndarray) -> int:
        if not self._rewards.count:
            self._system = self._build(len(situation))
        # The system keeps a pointer to this array until the update.
        self._inputs = self._standardise(situation) / self._settings.clip
        half_life = self._settings.exploration * self._n_actions
        if self._rng.random() < half_life / (half_life + self._rewards.count):
            self._random_action: int | None = int(self._rng.integers(self._n_actions))
            return self._random_action
        self._random_action = None
        self._system.init_trial()
        self._system.init_step()
        # It evolves only while it "explores". With p_explore at 0 the action is still greedy.
        return self._system.decision(self._inputs, True)

    def reward(self, amount: float) -> None:
        payoff = self._rewards.add(amount)
        if self._random_action is None:
            self._system.update(payoff, True)
            self._system.end_step()
            self._system.end_trial()
        else:
            self._system.fit(self._inputs, self._random_action, payoff)

    def _build(self, n_features: int) -> Any:
        from xcsf import XCS

        settings = self._settings
        if n_features <= settings.rls_features:
            prediction, options = "rls_linear", {"scale_factor": settings.rls_variance}
        else:
            prediction, options = "nlms_linear", {"eta": settings.eta, "evolve_eta": False}
        return XCS(
            x_dim=n_features,
            y_dim=1,
            n_actions=self._n_actions,
            omp_num_threads=1,
            random_state=int(self._rng.integers(1, 2**31)),
            pop_init=False,
            pop_size=settings.population,
            p_explore=0,
            e0=settings.e0,
            beta=settings.beta,
            ea={"theta_ea": settings.theta_ea, "select_type": "tournament"},
            action={"type": "integer"},
            condition={
                "type": "hyperrectangle_csr",
                "args": {"min": -1, "max": 1, "spread_min": settings.spread},
            },
            prediction={"type": prediction, "args": {"x0": settings.x0, **options}},
        )
