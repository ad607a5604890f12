"""The policies that learn: each one's learner, what it senses and is paid, and its GAs."""

import dataclasses
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mesa_layered._core import checks
from mesa_layered.evolution import InnerGA, OuterGA
from mesa_layered.learners import (
    CaseLearner,
    NetworkLearner,
    NetworkPreset,
    RuleLearner,
    RulePreset,
    TableLearner,
    TablePreset,
)
from mesa_layered.pursuit.agents import PredatorAgent
from mesa_layered.pursuit.scripts import SCRIPTS
from mesa_layered.pursuit.senses import (
    FEATURES,
    LABELS,
    MEASURES,
    POSITIONS,
    label_views,
    measure_views,
    position_views,
)
from mesa_layered.pursuit.world import CYCLES_PER_GENERATION, N_MOVES, World

PAPER_INNER_GA = InnerGA(PredatorAgent, every=3, mutation_half_life=100 * CYCLES_PER_GENERATION)
"""The paper's GA inside each predator."""
PAPER_OUTER_GA = OuterGA(
    PredatorAgent,
    every=CYCLES_PER_GENERATION,
    fitness="energy",
    grace=0,
    replacement=1,
    on_birth=operator.methodcaller("be_born"),
)
"""The paper's, which judges a newborn by the energy of its short life."""

DEFAULT_OUTER_GA = OuterGA(
    PredatorAgent, every=CYCLES_PER_GENERATION, on_birth=operator.methodcaller("be_born")
)
"""The library's, which judges adults by their recent rewards."""


class Learning(NamedTuple):
    """A policy that learns.

    Attributes:
        learner: The class of its learners.
        preset: Theirs.
        inner_ga: What breeds their cases, if anything.
        outer_ga: What replaces them, if anything.
        features: The names of what they sense.
        write_views: What writes that for each move, if it differs by move.
        shares_reward: Whether all are paid the team's reward, and not their own.
    """

    learner: Any
    preset: Any
    inner_ga: InnerGA | None = None
    outer_ga: OuterGA | None = None
    features: tuple[str, ...] = FEATURES
    write_views: Callable[..., None] | None = None
    shares_reward: bool = False

    def views(self, world: World, index: int) -> Any:
        """Return a predator's situation, with a row for each move."""
        assert self.write_views
        views = np.empty((N_MOVES, len(self.features)))
        self.write_views(world, index, views.ravel())
        return views

    def make_learner(self, seed: int, others: list[Any], features: Any, cap: int) -> Any:
        """Make one predator's learner, given the others so far. Tables and rules are the team's."""
        options = {"features": features, "preset": self.preset, "rng": seed}
        if self.learner is CaseLearner:
            return CaseLearner(N_MOVES, cap=cap, **options)
        if self.learner is NetworkLearner:
            return NetworkLearner(N_MOVES, per_action=True, **options)
        if others:
            return others[0].teammate(rng=seed)
        if self.learner is RuleLearner:
            return RuleLearner(features=features, rng=seed, **vars(self.preset))
        return TableLearner(N_MOVES, per_action=True, labels="shared", capacity=2**20, **options)


def _energy_rate(predator: PredatorAgent) -> float:
    return predator.energy / max(predator.age, 1)


LEARNING = {
    "inner-ga": Learning(CaseLearner, "paper", PAPER_INNER_GA),
    "outer-ga": Learning(CaseLearner, "paper", None, PAPER_OUTER_GA),
    "layered-ga": Learning(CaseLearner, "paper", PAPER_INNER_GA, PAPER_OUTER_GA),
    "fuzzy-ga": Learning(CaseLearner, "fuzzy", PAPER_INNER_GA, DEFAULT_OUTER_GA),
    "esp": Learning(
        NetworkLearner,
        NetworkPreset(hidden=3, members=32, trial=40, repeats=6, mutation=0.05),
        features=MEASURES,
        write_views=measure_views,
        shares_reward=True,
    ),
    "layered-td": Learning(
        TableLearner,
        TablePreset(discount=0.9, step=0.35, exploration=0.2, half_life=115_000, whim=0.005),
        # Teammates' rewards are equal, and settings take long to tell.
        outer_ga=dataclasses.replace(
            DEFAULT_OUTER_GA, every=50 * CYCLES_PER_GENERATION, fitness=_energy_rate, grace=1
        ),
        features=LABELS,
        write_views=label_views,
        shares_reward=True,
    ),
    "layered-rules": Learning(
        RuleLearner,
        RulePreset(discount=0.9),
        features=POSITIONS,
        write_views=position_views,
        shares_reward=True,
    ),
}

PAPER_POLICIES = (*SCRIPTS, "inner-ga", "outer-ga", "layered-ga")
"""What the command compares by default."""
POLICIES = (*SCRIPTS, *LEARNING)
"""The names of the built-in policies."""


def learning_of(policy: str, preset: Any, inner_ga: Any, outer_ga: Any) -> Learning | None:
    """Return how a policy learns, with the user's parts in place of those that it has."""
    for name, ga, kind in (("inner_ga", inner_ga, InnerGA), ("outer_ga", outer_ga, OuterGA)):
        if ga is not None:
            checks.subclass(f"The class of {name}", type(ga), kind)
    if (learning := LEARNING.get(checks.one_of("policy", policy, POLICIES))) is None:
        return None
    # A preset of the case learner, as in a sweep over all policies, leaves the others as they are.
    fits = learning.learner is CaseLearner or isinstance(
        preset, NetworkPreset | RulePreset | TablePreset
    )
    return learning._replace(
        preset=preset if fits and preset is not None else learning.preset,
        inner_ga=learning.inner_ga and (inner_ga or learning.inner_ga),
        outer_ga=learning.outer_ga and (outer_ga or learning.outer_ga),
    )
