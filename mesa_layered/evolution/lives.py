"""What an outer GA remembers of each agent: its age, and its rewards of late."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from mesa_layered._core.kernels import Floats
from mesa_layered.learners import Tally

_FOUNDER = 10**6  # an age beyond any grace


class Lives:
    """The agents of one population, by their ids. Those of its first generation count as adults."""

    def __init__(self) -> None:
        self._ages: dict[int, int] = {}
        self._totals: dict[int, list[tuple[float, float]]] = {}  # of rewards: count and sum

    def note(self, tallies: Mapping[int, Tally], generations: int) -> None:
        """End a generation for those who are alive, and remember so many."""
        newcomer = 0 if self._ages else _FOUNDER
        self._ages = {id_: self._ages.get(id_, newcomer) + 1 for id_ in tallies}
        self._totals = {
            id_: [
                *self._totals.get(id_, [(0, 0)])[-max(generations, 1) :],
                (x.rewards, x.reward_sum),
            ]
            for id_, x in tallies.items()
        }

    def begin(self, id_: int, tally: Tally) -> None:
        """Start a new life in an agent."""
        self._ages[id_], self._totals[id_] = 0, [(tally.rewards, tally.reward_sum)]

    def is_adult(self, id_: int, grace: int) -> bool:
        """Tell whether an agent has lived through more generations than its grace."""
        return self._ages[id_] > grace

    def mean_rewards(self) -> Floats:
        """Return each one's recent mean reward, pulled to that of all by a fifth of a count."""
        ends = np.array([(x[0], x[-1]) for x in self._totals.values()], float).reshape(-1, 2, 2)
        counts, sums = (ends[:, 1] - ends[:, 0]).T
        if not counts.any():
            return np.zeros(len(counts))
        prior = counts.mean() / 5
        return (sums + prior * sums.sum() / counts.sum()) / (counts + prior)

    def to_data(self) -> list[Any]:
        """Describe them in what JSON can hold."""
        return [[id_, age, self._totals[id_]] for id_, age in self._ages.items()]

    @classmethod
    def from_data(cls, data: list[Any]) -> Self:
        """Make what `to_data` described."""
        lives = cls()
        lives._ages = {int(id_): int(age) for id_, age, _ in data}
        lives._totals = {int(id_): [(float(n), float(s)) for n, s in x] for id_, _, x in data}
        return lives
