"""Vowpal Wabbit's contextual bandit with action-dependent features."""

import bisect
import itertools
from dataclasses import dataclass

import numpy as np

from benchmarks.league.peers.scaling import FeatureScaler, RewardScaler


@dataclass(frozen=True, kw_only=True)
class VowpalSettings:
    """The settings of `VowpalWabbit`.

    Attributes:
        exploration: The options that choose and set the exploration algorithm.
        terms: The options that cross the namespaces ``s``, the situation, and ``a``, the action.
        update: The options that choose the update rule. Without any, it is adaptive, normalised
            and invariant to importance weights.
        learning_rate: The learning rate.
        power_t: The exponent with which the learning rate decays.
        l2: The penalty on the squared weights.
        clip: The largest z-score of a feature.
        scale: The factor on the z-scores. Below 1, it slows the learning of their products.
    """

    exploration: str = "--squarecb --gamma_scale 1000"
    terms: str = "-q sa --cubic ssa"
    update: str = "--adaptive --invariant"
    learning_rate: float = 0.5
    power_t: float = 0.5
    l2: float = 0.0
    clip: float = 3.0
    scale: float = 0.5


class VowpalWabbit:
    """A workspace of ``--cb_explore_adf``, on standardised features and rewards."""

    def __init__(
        self,
        n_actions: int,
        *,
        rng: np.random.Generator,
        settings: VowpalSettings = VowpalSettings(),
    ) -> None:
        from vowpalwabbit import Workspace

        self._workspace = Workspace(
            f"--cb_explore_adf {settings.exploration} {settings.terms} {settings.update}",
            learning_rate=settings.learning_rate,
            power_t=settings.power_t,
            l2=settings.l2,
            random_seed=int(rng.integers(2**31)),
            quiet=True,
        )
        # Parsing is most of the cost, so the actions are parsed once, and a situation once.
        self._actions = [self._workspace.example(f"|a a{each}") for each in range(n_actions)]
        self._template = ""
        self._rng = rng
        self._scale = settings.scale
        self._standardise = FeatureScaler(settings.clip)
        self._rewards = RewardScaler()

    def act(self, situation: np.ndarray) -> int:
        if not self._template:
            self._template = "shared |s " + " ".join(f"f{i}:%.4f" for i in range(len(situation)))
        line = self._template % tuple((self._scale * self._standardise(situation)).tolist())
        self._examples = [self._workspace.example(line), *self._actions]
        chances = self._workspace.predict(self._examples)
        totals = list(itertools.accumulate(chances))
        action = bisect.bisect(totals, self._rng.random() * totals[-1])
        self._pending = action, chances[action]
        return action

    def reward(self, amount: float) -> None:
        action, chance = self._pending
        cost = -self._rewards.add(amount)
        # A label cannot be taken off again, so it goes on a new example.
        labelled = self._workspace.example(f"0:{cost:.5f}:{chance:.6g} |a a{action}")
        self._examples[1 + action] = labelled
        self._workspace.learn(self._examples)
