"""What an outer GA remembers of each agent: its age, and its recent rewards."""

import dataclasses
import weakref
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from mesa_layered._core.kernels import Floats

_FOUNDER = 10**6  # an age beyond any grace


@dataclasses.dataclass(slots=True)
class _Life:
    """The life of an agent's present learner.

    Attributes:
        age: In generations.
        totals: The count and the sum of the learner's rewards, at the ends of recent generations.
        learner: A weak reference to the learner, or None in a life that was loaded.
    """

    age: int
    totals: list[tuple[float, float]]
    learner: Any = None

    def is_of(self, learner: Any) -> bool:
        """Tell whether a learner is the same as before, and has not gone back in time."""
        is_same = self.learner is None or self.learner() is learner
        return is_same and learner.tally.rewards >= self.totals[-1][0]


class Lives:
    """The agents of one population. Those of its first generation count as adults.

    Agents are known by identity, since Mesa 3.3 gives out ids again in a copy of a model.
    """

    def __init__(self) -> None:
        self._lives = weakref.WeakKeyDictionary[Any, _Life]()
        self._loaded: dict[int, _Life] = {}  # by unique_id, until the next generation
        self._has_founders = False

    def note(self, learners: Mapping[Any, Any], generations: int) -> None:
        """End a generation for the agents that are alive, and remember so many generations."""
        before, self._lives = self._lives, weakref.WeakKeyDictionary()
        for agent, learner in learners.items():
            life = before.get(agent) or self._loaded.pop(agent.unique_id, None)
            if life is None or not life.is_of(learner):
                life = _Life(0 if self._has_founders else _FOUNDER, [(0, 0)])
            totals = [*life.totals[-max(generations, 1) :], _totals(learner)]
            self._lives[agent] = _Life(life.age + 1, totals, weakref.ref(learner))
        self._loaded, self._has_founders = {}, bool(learners)

    def begin(self, agent: Any, learner: Any) -> None:
        """Start a new life in an agent."""
        self._lives[agent] = _Life(0, [_totals(learner)], weakref.ref(learner))
        self._has_founders = True

    def is_adult(self, agent: Any, grace: int) -> bool:
        """Tell whether an agent has lived through more generations than its grace."""
        return self._lives[agent].age > grace

    def mean_rewards(self) -> Floats:
        """Return each agent's recent mean reward, shrunk towards the mean of all agents.

        That mean weighs as much as a fifth of an average agent's rewards.
        """
        ends = [(life.totals[0], life.totals[-1]) for life in self._lives.values()]
        counts, sums = np.diff(np.array(ends, float).reshape(-1, 2, 2), axis=1)[:, 0].T
        if not counts.any():
            return np.zeros(len(counts))
        prior = counts.mean() / 5
        return (sums + prior * sums.sum() / counts.sum()) / (counts + prior)

    def to_data(self) -> list[Any]:
        """Describe the lives in what JSON can hold."""
        lives = self._loaded | {agent.unique_id: life for agent, life in self._lives.items()}
        return [[id_, life.age, life.totals] for id_, life in lives.items()]

    @classmethod
    def from_data(cls, data: list[Any]) -> Self:
        """Make what `to_data` described."""
        lives = cls()
        for id_, age, totals in data:
            first, *later = ((float(count), float(total)) for count, total in totals)
            lives._loaded[int(id_)] = _Life(int(age), [first, *later])
        lives._has_founders = bool(data)
        return lives

    def __getstate__(self) -> dict[str, Any]:
        lives = [(agent, x.age, x.totals, x.learner()) for agent, x in self._lives.items()]
        return vars(self) | {"_lives": [life for life in lives if life[-1] is not None]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lives=weakref.WeakKeyDictionary())
        for agent, age, totals, learner in state["_lives"]:
            self._lives[agent] = _Life(age, totals, weakref.ref(learner))


def _totals(learner: Any) -> tuple[float, float]:
    tally = learner.tally
    return tally.rewards, tally.reward_sum
