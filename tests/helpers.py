import functools

import mesa
import numpy as np
import pandas as pd

from mesa_layered import (
    AdaptivePreset,
    BaseLearner,
    CaseLearner,
    NetworkLearner,
    NetworkPreset,
    RuleLearner,
    TableLearner,
    TablePreset,
)

COLUMNS = ["x", "y", "action", "fitness"]


class Averaging(BaseLearner):
    """Epsilon-greedy on each action's mean reward. It knows nothing of masks."""

    def reset(self):
        self.means = np.zeros(self.n_actions)

    def select_action(self, situation):
        if not self.frozen and self.rng.random() < 0.2:
            return self.rng.integers(self.n_actions)
        return self.means.argmax()

    def update(self, situation, action, reward, last):
        self.means[action] += 0.1 * (reward - self.means[action])


VARIANTS = {
    "rules": RuleLearner,
    "ordered far-sighted rules": functools.partial(RuleLearner, ordered=True, discount=0.5),
    "a team's rules": lambda *args, rng, **options: RuleLearner(*args, rng=0, **options).teammate(
        rng=rng
    ),
    "cases": CaseLearner,
    "few far-sighted cases": functools.partial(
        CaseLearner, cap=6, preset=AdaptivePreset(discount=0.9)
    ),
    "fuzzy cases": functools.partial(CaseLearner, preset="fuzzy"),
    "the paper's cases": functools.partial(CaseLearner, preset="paper"),
    "tables": functools.partial(TableLearner, preset=TablePreset(whim=0.2)),
    "tables of labels": functools.partial(TableLearner, labels=True),
    "tables per action": functools.partial(TableLearner, per_action=True),
    "a team's tables": lambda *args, rng, **options: TableLearner(*args, rng=0, **options).teammate(
        rng=rng
    ),
    "network": NetworkLearner,
    "network per action": functools.partial(NetworkLearner, per_action=True),
    "symmetric network": functools.partial(NetworkLearner, preset=NetworkPreset(symmetric=True)),
    "own": Averaging,
}
"""Every kind of learner, by what makes one from ``n_actions``, ``rng`` and ``features``."""


def shown_to(learner, situation):
    """Return a situation in the shape that a learner takes."""
    if getattr(learner, "_per_action", False):
        return [[value + action for value in situation] for action in range(learner.n_actions)]
    return situation


def learner_with(*cases, preset="paper", n_actions=4, rng=0, **options):
    """Make a learner with cases given as (x, y, action, fitness)."""
    learner = CaseLearner(n_actions, rng=rng, features=["x", "y"], preset=preset, **options)
    learner.seed(pd.DataFrame(cases, columns=COLUMNS))
    return learner


def cases_of(learner):
    return sorted(map(tuple, learner.cases.iloc[:, :4].to_numpy().tolist()))


def state_of(learner):
    """Return all that can be seen of a learner, its last decision included."""
    try:
        return learner.to_data(), learner.frozen, repr(learner.explain())
    except ValueError:
        return learner.to_data(), learner.frozen


class Carrier(mesa.Agent):
    def __init__(self, model, learner, energy=0.0):
        super().__init__(model)
        self.learner, self.energy = learner, energy


def model_with(*learners):
    """Make a model whose agents carry the learners, with energies 0, 1, 2 and so on."""
    model = mesa.Model(rng=0)
    return model, [Carrier(model, learner, index) for index, learner in enumerate(learners)]
