"""Keepaway: keepers try to keep the ball inside a square and away from the takers."""

import math
import numbers
from collections.abc import Iterable
from types import MappingProxyType
from typing import Any, cast

import mesa
import numpy as np
import pandas as pd
from mesa.experimental.continuous_space import ContinuousSpace

from mesa_layered import Hooks, InnerGA, OuterGA, frozen

from .agents import Ball, Keeper, LearningKeeper, RandomKeeper, RuleKeeper, StackKeeper, Taker
from .coach import Coach
from .match import Match
from .physics import TICK
from .play import OVER

KEEPERS: dict[str, type[Keeper]] = {
    "random": RandomKeeper,
    "always-hold": Keeper,
    "hand-coded": RuleKeeper,
    "rules": LearningKeeper,
    "layered-ga": LearningKeeper,
    "td": LearningKeeper,
    "stack-frozen": StackKeeper,
    "stack-together": StackKeeper,
}
POLICIES: dict[str, dict[str, Any]] = {name: {"policy": name} for name in KEEPERS}
POLICIES["tuned-rule"] = {"policy": "hand-coded", "near": 1.32, "weight": 4.2, "enough": 25}

_RUN_OFF = 100  # metres around the square, since players follow a ball that is going out


def _require(kind: Any, least: int, **settings: Any) -> None:
    for name, value in settings.items():
        if not (isinstance(value, kind) and least <= value < math.inf):
            what = "number" if kind is numbers.Real else "whole number"
            raise ValueError(f"{name} must be a {what} from {least}, got {value!r}.")


class Keepaway(mesa.Model):
    """A step is a round of episodes. After the last, the keepers are frozen and tested.

    Args:
        policy: One of `KEEPERS`.
        keepers: How many there are. The takers are one fewer.
        side: The length of the square, in metres.
        rounds: How long the keepers train.
        episodes: Those of a round.
        test_episodes: Those of the test, which no training has seen.
        near: The hand-coded rule holds while no taker is within so many metres.
        weight: It scores a teammate by this times its distance from the takers, plus its angle.
        enough: It passes if the best score is above this.
        replicate: The seed under a name that `mesa.batch_run` leaves alone.
        rng: The seed.

    Attributes:
        hold_time: The mean seconds of a test episode.
        median_hold_time: Their median.
        stalled_share: The share of the test's time that went by in holds of 5 seconds or more with
            no taker within 3 metres. It would show a policy that exploits a fault of the takers.
    """

    version = 2
    """Rises with any change of rules that could move results."""

    lower_is_better = ("stalled_share",)
    metric_ranges = MappingProxyType({"hold_time": (0, math.inf), "stalled_share": (0, 1)})

    def __init__(
        self,
        *,
        policy: str = "stack-together",
        keepers: int = 3,
        side: float = 20,
        rounds: int = 20,
        episodes: int = 200,
        test_episodes: int = 300,
        near: float = 5,
        weight: float = 4,
        enough: float = 90,
        replicate: int | None = None,
        rng: int | None = None,
    ) -> None:
        super().__init__(rng=rng if replicate is None else replicate)
        if policy not in KEEPERS:
            raise ValueError(f"Unknown policy {policy!r}. Choose from: {', '.join(KEEPERS)}.")
        _require(int | np.integer, 3, keepers=keepers)
        _require(int | np.integer, 1, rounds=rounds, episodes=episodes, test_episodes=test_episodes)
        _require(numbers.Real, 10, side=side)
        _require(numbers.Real, 0, near=near, weight=weight, enough=enough)
        self.policy, self.rounds, self.episodes = policy, rounds, episodes
        self.rule = near, weight, enough
        # Drawn first, so that every policy meets the same starts.
        self._scenarios, self._tests = self.rng.spawn(2)
        self._test_episodes = test_episodes

        reach = side / 2 + _RUN_OFF
        self.space = ContinuousSpace([[-reach, reach]] * 2, random=self.random)
        self.keepers = [KEEPERS[policy](self.space, self, keepers) for _ in range(keepers)]
        self.takers = [Taker(self.space, self) for _ in range(keepers - 1)]
        self.ball = Ball(self.space, self)
        self.match = Match(self.space.agent_positions, keepers, side)

        self.hooks, self._coach = Hooks(self), None
        if policy == "layered-ga":
            self.hooks = Hooks(self, InnerGA(Keeper, every=1), OuterGA(Keeper, every=episodes))
        elif policy == "rules":  # the keepers see alike, so they share one rule base
            first, *others = cast(list[LearningKeeper], self.keepers)
            for keeper in others:
                keeper.learner = first.learner.teammate(rng=self.rng)
        elif KEEPERS[policy] is StackKeeper:
            self._coach = Coach(self.match, self.rng, together=policy == "stack-together")
            self.stack = self._coach.stack
        self._rounds: list[float] = []
        self.hold_time = self.median_hold_time = self.stalled_share = math.nan
        self.datacollector = mesa.DataCollector(
            {name: name for name in ("hold_time", "median_hold_time", "stalled_share")}
        )

    @property
    def history(self) -> pd.DataFrame:
        """The mean seconds of an episode in each round of training."""
        return pd.DataFrame(
            [*enumerate(self._rounds, 1)], columns=["round", "seconds_held_while_exploring"]
        )

    def step(self) -> None:
        self.match.keep_true(self.ball.position.base)  # copying a model parts the two arrays
        seeds = self._scenarios.integers(2**63, size=self.episodes).tolist()
        if self._coach and not self.stack.frozen:
            self._rounds.append(self._coach.improve(seeds))
        else:
            seconds, _ = self.play(seeds, self.hooks)
            self._rounds.append(float(seconds.mean()))
        if len(self._rounds) == self.rounds:
            self._test()
            self.running = False
        self.datacollector.collect(self)

    def play(self, seeds: Iterable[int], hooks: Hooks | None = None) -> tuple[Any, Any]:
        """Play an episode from each seed. Return the seconds of each, and those that stalled."""
        match, ticks = self.match, []
        for seed in seeds:
            match.start(seed)
            while match.holder != OVER:
                match.play(self.keepers[match.holder].choose(match.state()))
            for keeper in self.keepers:
                keeper.end_episode()
            if hooks:
                hooks.step()
            ticks.append((match.ticks, match.stalled_ticks))
        seconds, stalled = TICK * np.transpose(ticks)
        return seconds, stalled

    def _test(self) -> None:
        seeds = self._tests.integers(2**63, size=self._test_episodes).tolist()
        with frozen(self):
            seconds, stalled = self.play(seeds)
        self.hold_time, self.median_hold_time = float(seconds.mean()), float(np.median(seconds))
        self.stalled_share = float(stalled.sum() / seconds.sum())
