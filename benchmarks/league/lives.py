"""One life of a learner in a task whose actions pay at once, and its score."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

DECISIONS = 3000
OPENING = 300


class Player(Protocol):
    """What the league asks of a learner."""

    def act(self, situation: Any, /) -> int: ...

    def reward(self, amount: float, /) -> None: ...


Maker = Callable[..., Player]
"""It is called as ``make(n_actions, rng=generator)``."""


@dataclass(frozen=True)
class Life:
    """All that can happen in a life, drawn beforehand, so that every learner has the same luck.

    Attributes:
        situations: What the learner sees, with a row per decision and a column per feature.
        expected: The expected rewards, with a row per decision and a column per action.
        paid: The rewards that the learner would get, in the same shape.
    """

    situations: np.ndarray
    expected: np.ndarray
    paid: np.ndarray

    @classmethod
    def noisy(
        cls, situations: np.ndarray, expected: np.ndarray, noise: float, rng: np.random.Generator
    ) -> Self:
        """Pay the expected reward plus normal noise with the standard deviation ``noise``."""
        return cls(situations, expected, expected + rng.normal(0, noise, (len(expected), 1)))

    @classmethod
    def bernoulli(
        cls, situations: np.ndarray, chances: np.ndarray, rng: np.random.Generator
    ) -> Self:
        """Pay 1 with the given chances, and else 0."""
        return cls(situations, chances, (rng.random((len(chances), 1)) < chances).astype(float))

    @property
    def n_actions(self) -> int:
        return self.expected.shape[1]

    def score(self, actions: np.ndarray) -> float:
        """Score the first actions of the life: 0 for random play and 1 for perfect play.

        It counts expected rewards, so the noise of a reward reaches it only through learning.
        """
        expected = self.expected[: len(actions)]
        earned = expected[np.arange(len(actions)), actions].sum()
        by_chance, at_best = expected.mean(axis=1).sum(), expected.max(axis=1).sum()
        return float((earned - by_chance) / (at_best - by_chance))


Task = Callable[[np.random.Generator], Life]


class Result(NamedTuple):
    """The scores over a life and over its opening, and the process time per decision."""

    score: float
    opening: float
    microseconds: float
    n_features: int


def play(make: Maker, task: Task, seed: int) -> Result:
    """Let a new learner live one life."""
    rng = np.random.default_rng(seed)
    life = task(rng)
    learner = make(life.n_actions, rng=rng.spawn(1)[0])

    # Unpacked now, so that the timed loop adds only a look-up to the learner's work.
    rounds = list(zip(np.ascontiguousarray(life.situations), life.paid.tolist(), strict=True))
    chosen = []
    start = time.process_time()
    for situation, paid in rounds:
        action = learner.act(situation)
        learner.reward(paid[action])
        chosen.append(action)
    seconds = time.process_time() - start

    actions = np.array(chosen)
    return Result(
        score=life.score(actions),
        opening=life.score(actions[:OPENING]),
        microseconds=1e6 * seconds / len(actions),
        n_features=life.situations.shape[1],
    )
