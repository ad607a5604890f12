"""The team task of "Using Layered GA in Multi-agent Learning", by Nouri and Habibi."""

import math
from collections.abc import Callable
from types import MappingProxyType
from typing import Any

import mesa
import numpy as np
import pandas as pd

from mesa_layered import (
    AdaptivePreset,
    CaseLearner,
    Hooks,
    InnerGA,
    NetworkLearner,
    NetworkPreset,
    OuterGA,
    TableLearner,
    TablePreset,
    frozen,
)
from mesa_layered.compiled import pool, streams

from .physics import make_rig
from .team_loop import POLES, SENSES, Script, balance, place

TRAINING_TICKS, TEST_TICKS = 500, 10_000

_NETWORK = NetworkPreset(hidden=2, trial=10**9, episodes=6, repeats=1, mutation=0.1, symmetric=True)
_SCRIPTS = {"random": [], "hand-coded": [0.1, 0.2, 2.0, 0.5]}
_LEARNERS: dict[str, tuple[Callable[..., Any], Any]] = {
    "layered-ga": (CaseLearner, AdaptivePreset(discount=0.95)),
    "td": (TableLearner, TablePreset(discount=0.95, half_life=50_000)),
    "esp": (NetworkLearner, _NETWORK),
}


class Pusher(mesa.Agent):
    """Stands at the cart's side, and in each tick pushes it along its line or rests."""

    def __init__(self, model: mesa.Model, angle: float, policy: str) -> None:
        super().__init__(model)
        self.line = math.cos(angle), math.sin(angle)
        if policy in _LEARNERS:
            kind, preset = _LEARNERS[policy]
            self.learner = kind(2, rng=model.rng, features=SENSES, preset=preset)


class TeamPole(mesa.Model):
    """Pushers stand evenly around a cart that moves in a plane. A step is a round of episodes.

    After the last round the team is frozen, and tested from starts that it has never seen.

    Args:
        policy: One of `POLICIES`.
        pushers: How many there are.
        rounds: How long they train.
        episodes: Those of a round.
        test_starts: Those of the test.
        replicate: The seed under a name that `mesa.batch_run` leaves alone.
        rng: The seed.
    """

    POLICIES = (*_SCRIPTS, *_LEARNERS)
    metric_ranges = MappingProxyType(
        {"success_rate": (0, 1), "test_ticks": (0, TEST_TICKS), "longest": (0, TEST_TICKS)}
    )

    def __init__(
        self,
        *,
        policy: str = "esp",
        pushers: int = 4,
        rounds: int = 80,
        episodes: int = 100,
        test_starts: int = 50,
        replicate: int | None = None,
        rng: int | None = None,
    ) -> None:
        super().__init__(rng=rng if replicate is None else replicate)
        if policy not in self.POLICIES:
            raise ValueError(f"Unknown policy {policy!r}. Choose from: {', '.join(self.POLICIES)}.")
        counts = {
            "pushers": pushers,
            "rounds": rounds,
            "episodes": episodes,
            "test_starts": test_starts,
        }
        for name, count in counts.items():
            least = 3 if name == "pushers" else 1
            if not isinstance(count, int | np.integer) or count < least:
                raise ValueError(f"{name} must be a whole number from {least}, got {count!r}.")
        self.policy, self.rounds, self.episodes, self.test_starts = (
            policy,
            rounds,
            episodes,
            test_starts,
        )
        # Drawn first, so that every policy meets the same starts.
        self._training_starts, self._test_starts = streams(self.rng), streams(self.rng)
        self.rig = make_rig(POLES)
        self.pushers = [Pusher(self, math.tau * n / pushers, policy) for n in range(pushers)]
        self.lines = np.array([pusher.line for pusher in self.pushers])
        self.actions, self._senses = np.zeros(pushers, int), np.zeros(len(SENSES))
        self._team: Any = (
            pool(pusher.learner for pusher in self.pushers)
            if policy in _LEARNERS
            else Script(np.array(_SCRIPTS[policy], float), streams(self.rng))
        )
        self.hooks = Hooks(self)
        if policy == "layered-ga":
            self.hooks = Hooks(self, InnerGA(Pusher, every=1), OuterGA(Pusher, every=episodes))

        self._rounds: list[float] = []
        self.success_rate = self.test_ticks = self.longest = math.nan
        self.datacollector = mesa.DataCollector(
            {name: name for name in ("success_rate", "test_ticks", "longest")}
        )

    @property
    def history(self) -> pd.DataFrame:
        """The mean ticks of an episode in each round of training."""
        return pd.DataFrame([*enumerate(self._rounds, 1)], columns=["round", "ticks_in_training"])

    def step(self) -> None:
        ticks = []
        for _ in range(self.episodes):
            ticks.append(self.play(self._training_starts, TRAINING_TICKS))
            self.hooks.step()
        self._rounds.append(float(np.mean(ticks)))
        if len(self._rounds) == self.rounds:
            self._test()
            self.running = False
        self.datacollector.collect(self)

    def play(self, starts: Any, most_ticks: int) -> int:
        """Return for how many ticks the pole stays up, from a new start or with None from now."""
        if starts is not None:
            place(self.rig, starts)
        return balance(self.rig, self._team, self.lines, most_ticks, self._senses, self.actions)

    def _test(self) -> None:
        with frozen(self):
            ticks = np.array(
                [self.play(self._test_starts, TEST_TICKS) for _ in range(self.test_starts)]
            )
        self.success_rate = float(np.mean(ticks == TEST_TICKS))
        self.test_ticks, self.longest = float(ticks.mean()), int(ticks.max())
