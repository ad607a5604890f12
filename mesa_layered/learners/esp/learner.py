"""A learner that evolves a neural network in the course of its life."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.blocks import Block
from mesa_layered._core.kernels import unchecked_kernels
from mesa_layered.learners._action_values import SAVED_SCALES, SCALE_MEMBERS, scale_shapes
from mesa_layered.learners._masks import pack_mask
from mesa_layered.learners._record_learner import as_reward
from mesa_layered.learners._rewards import REFUSED
from mesa_layered.learners._running_stats import (
    load_sample,
)
from mesa_layered.learners._value_learner import MAX_ACTIONS, ValueLearner
from mesa_layered.learners.base import refuse_reward
from mesa_layered.learners.esp import rules

_OF_A_GENERATION = ["scores", "trials", "trial_reward", "trial_steps", "trial_episodes", "memories"]
_SINCE_FORMAT_2 = SAVED_SCALES | {"calm": "is_calm"}
_INHERITED = [
    "is_calm",
    *SCALE_MEMBERS,
    "subpopulations",
    "best_genes",
    "best_rewards",
    "has_best",
    "initial_fitness",
    "stagnation",
]

_rules = unchecked_kernels(rules, "act", "reward")  # `rules.act` and `rules.reward`, called faster
_masked_rules = unchecked_kernels(rules, "act")  # a mask is of another type than None


@dataclasses.dataclass(frozen=True, kw_only=True)
class NetworkPreset:
    """The settings of a `NetworkLearner`.

    Attributes:
        hidden: The number of hidden units, from 1 to 200. Each unit has a subpopulation.
        members: The size of each subpopulation, from 4 to 500.
        trial: The most rewards in one trial of a network. The network's fitness is their sum.
        episodes: If not 0, a trial also ends after so many episodes.
        repeats: The number of trials that each member has in a generation, from 1.
        mutation: The mutation rate, from 0 to 1. It is the chance that a child's weight gets noise.
        patience: The number of generations without progress before a burst mutation, or 0 for none.
            It is for tasks in which a network always gets the same score. A burst mutation fills
            the subpopulations with variations of the best network. After as many generations
            again, the search restarts. While the learner is frozen, the best network plays.
        recurrent: Whether the hidden units see their own activations of the decision before, which
            gives the network a memory. The end of an episode clears it.
        symmetric: Whether it has no biases and takes features as they lie around 0, so that
            the opposite situation gets the opposite values.
    """

    hidden: int = 4
    members: int = 12
    trial: int = 8
    episodes: int = 0
    repeats: int = 2
    mutation: float = 0.2
    patience: int = 0
    recurrent: bool = False
    symmetric: bool = False

    def __post_init__(self) -> None:
        checks.whole_number("hidden", self.hidden, 1, 200)
        checks.whole_number("members", self.members, 4, 500)
        checks.whole_number("episodes", self.episodes, 0)
        checks.whole_number("patience", self.patience, 0)
        checks.flag("recurrent", self.recurrent)
        checks.flag("symmetric", self.symmetric)
        checks.number("mutation", self.mutation, 0, 1)
        for name in ("trial", "repeats"):
            checks.whole_number(name, getattr(self, name), 1, 10**12)


class NetworkLearner(ValueLearner):
    """Neuroevolution by enforced subpopulations (ESP).

    The learner takes the action that a small neural network values most, and evolves the network.
    The method is from "Solving Non-Markovian Control Tasks with Neuroevolution", by Gomez and
    Miikkulainen.

    The learner judges whole trials and not single actions, so rewards may come late. Learners that
    act in step and share their rewards coevolve, which is multi-agent ESP.

    Examples:
        >>> learner = NetworkLearner(n_actions=2, rng=0)
        >>> for step in range(3000):
        ...     warm = step % 2
        ...     learner.reward(learner.act([warm]) == warm)
        >>> learner.frozen = True
        >>> learner.act([0]), learner.act([1])
        (0, 1)

    Args:
        n_actions: Actions are the numbers 0 to ``n_actions - 1``.
        rng: A NumPy generator, such as ``model.rng``, or an integer. It is drawn from once.
        features: As for `CaseLearner`.
        per_action: Whether a situation has a row for each action, as seen when taking it. One
            output then values them all, which is how a symmetry is put to use.
        preset: Its settings.
    """

    __slots__ = ()

    _kind = "network"
    _knowledge: ClassVar = {
        "units": "feature_stats",
        "subpopulations": "subpopulations",
        "bests": {"genes": "best_genes", "reward": "best_rewards", "found": "has_best"},
        "outset": "initial_fitness",
        "stale": "stagnation",
    }
    _progress: ClassVar = {name: name for name in ("turns", *_OF_A_GENERATION)}

    def __init__(
        self,
        n_actions: int,
        *,
        rng: np.random.Generator | int,
        features: Sequence[str] | int | None = None,
        per_action: bool = False,
        preset: NetworkPreset = NetworkPreset(),
    ) -> None:
        checks.subclass("The class of preset", type(preset), NetworkPreset)
        n_actions = checks.whole_number("n_actions", n_actions, 1, MAX_ACTIONS)
        super().__init__(n_actions, rng, features, per_action, preset)

    def act(
        self, situation: Iterable[Any] | None = None, *, allowed: Iterable[Any] | None = None
    ) -> int:
        """Choose an action, as `CaseLearner.act` does. With ``per_action``, give a row for each."""
        mask = None if allowed is None else pack_mask(allowed, self._n_actions)
        values = self._prepare_to_act(situation)
        decide = _rules.act if mask is None else _masked_rules.act
        if (action := decide(self._block.memory, values, mask)) == REFUSED:
            self._refuse(values)
        return action

    def reward(self, amount: float, *, last: bool = False, truncated: bool = False) -> None:
        """Say what the last action was worth, as `CaseLearner.reward` does."""
        amount = amount if type(amount) is float else as_reward(amount)
        if not _rules.reward(self._block.memory, amount, last, truncated):
            refuse_reward(amount)

    def steer(self, situation: Iterable[Any] | None = None) -> tuple[float, ...]:
        """In place of `act`, for continuous control: how strongly to take each action, -1 to 1."""
        self.act(situation)
        return tuple(map(math.tanh, self._block["values"].tolist()))

    @property
    def size(self) -> int:
        """The number of members in all its subpopulations, once it has acted while learning."""
        return self._block["scores"].size if self._block["sampler"]["situations"] else 0

    def mutate(self, rate: float, rng: np.random.Generator) -> None:
        """Draw each weight anew with probability ``rate``."""
        checks.number("rate", rate, 0, 1)
        rng, weights = checks.generator(rng), self._block["subpopulations"]
        np.copyto(weights, rng.normal(size=weights.shape), where=rng.random(weights.shape) < rate)
        if rate:
            self._block["has_best"] = False

    def to_data(self) -> dict[str, Any]:
        """Describe all that the learner knows in what JSON can hold."""
        return super().to_data() | self._block.to_data(_SINCE_FORMAT_2)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._preset.hidden} units, {self._n_actions} actions>"

    def _read(self, data: dict[str, Any], whole: bool) -> None:
        super()._read(data, whole)
        load_sample(self._block, _SINCE_FORMAT_2, data)
        turns, trials = self._block["turns"], self._block["trials"].item()
        if (np.sort(turns) != np.arange(turns.shape[-1])).any() or trials < 0:
            raise ValueError("its order of trials is out of range.")

    def _structure(self) -> dict[str, Any]:
        shape = {
            name: int(getattr(self._preset, name)) for name in ("hidden", "members", "recurrent")
        }
        return super()._structure() | shape

    def _settings(self) -> dict[str, Any]:
        # With no situation, the biases are all that a network has.
        symmetric = self._preset.symmetric and self._features != ()
        return vars(self._preset) | {"per_action": self._has_rows, "symmetric": symmetric}

    def _new_block(self) -> Block:
        hidden, members = self._preset.hidden, self._preset.members
        remembered = hidden if self._preset.recurrent else 0
        inputs = len(self.features) + remembered
        genes = inputs + 1 + (1 if self._has_rows else self._n_actions)
        return Block(
            rules.NETWORK,
            **self._value_shapes(hidden),
            **scale_shapes(len(self.features)),
            inputs=(self._situation_rows, inputs),
            activations=(hidden, self._situation_rows),
            outputs=(hidden, self._n_actions),
            memories=(2, remembered),
            turns=(hidden, members),
            subpopulations=(hidden, members, genes),
            scores=(hidden, members),
            best_genes=(2, hidden, genes),
            best_rewards=2,
            has_best=2,
            is_calm=len(self.features),
        )

    def _named_parts(self, amounts: list[float]) -> dict[str, float]:
        return {f"hidden unit {number}": amount for number, amount in enumerate(amounts, 1)}

    def _start_life(self, parents: Sequence[Self], learned: bool) -> None:
        """Take the first parent's subpopulations. Units of two networks would not fit together."""
        block, rng = self._block, self._generator()
        if parents and learned:
            self._take_fields(parents[0]._block, *_INHERITED)
            block["tally"]["inherited"] += self.size
        else:
            for name in (*SCALE_MEMBERS, "is_calm"):
                block[name] = 0
            self.mutate(1, rng)
        for name in _OF_A_GENERATION:
            block[name] = 0
        block["turns"] = rng.random(block["turns"].shape).argsort()
