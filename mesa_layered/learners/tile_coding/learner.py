"""The Python interface of Q-learning with tile coding, for rewards that come late or to a team."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.blocks import Block
from mesa_layered._core.kernels import unchecked_kernels
from mesa_layered.learners._masks import pack_mask
from mesa_layered.learners._record_learner import as_reward
from mesa_layered.learners._rewards import REFUSED
from mesa_layered.learners._team_learner import TeamLearner
from mesa_layered.learners._validation import saved_features
from mesa_layered.learners._value_learner import MAX_ACTIONS
from mesa_layered.learners.base import SHARED, refuse_reward
from mesa_layered.learners.tile_coding import rules, tiles
from mesa_layered.learners.tile_coding.table import Table, reserve_queued

_GENES = {"step": "log_learning_rate_factor", "exploration": "log_epsilon_factor"}
_GENE_STEP, _GENE_LIMIT = 0.1, 0.7  # in logarithms, so a setting can halve or double

_rules = unchecked_kernels(rules, "act", "reward")  # `rules.act` and `rules.reward`, called faster
_masked_rules = unchecked_kernels(rules, "act")  # a mask is of another type than None


@dataclasses.dataclass(frozen=True, kw_only=True)
class TablePreset:
    """The settings of a `TableLearner`.

    Attributes:
        discount: The discount factor (gamma), from 0 to 1.
        step: The initial learning rate (alpha), from 0 to 1.
        exploration: The initial epsilon of epsilon-greedy exploration, from 0 to 1. It is the
            chance of a random action.
        half_life: The number of decisions after which the learning rate and epsilon have halved.
            After ten times as many, a twenty-sixth of each is left.
        whim: The epsilon while the learner is frozen, from 0 to 1. A random action can break a loop
            that the learner never met in training.
    """

    discount: float = 0.5
    step: float = 0.2
    exploration: float = 0.1
    half_life: int = 10_000
    whim: float = 0.0

    def __post_init__(self) -> None:
        for name in ("discount", "step", "exploration", "whim"):
            checks.number(name, getattr(self, name), 0, 1)
        checks.whole_number("half_life", self.half_life, 1)


class TableLearner(TeamLearner):
    """Q-learning with tile coding and epsilon-greedy exploration.

    The value of an action is a sum of table entries, one from each tiling of the features. The
    learner corrects them by temporal differences, so rewards may come late. The method is described
    in "Reinforcement Learning: An Introduction", by Sutton and Barto.

    A team, made with `teammate`, learns from the mean of its errors. So give all its members the
    same reward.

    Examples:
        >>> learner = TableLearner(n_actions=2, rng=0)
        >>> for episode in range(300):
        ...     sown = learner.act([0])
        ...     learner.reward(-0.1 * sown)  # sowing costs now, and pays at the harvest
        ...     _ = learner.act([1 + sown])
        ...     learner.reward(sown, last=True)
        >>> learner.frozen = True
        >>> learner.act([0])
        1

    Args:
        n_actions: Actions are the numbers 0 to ``n_actions - 1``.
        rng: A NumPy generator, such as ``model.rng``, or an integer. It is drawn from once.
        features: As for `CaseLearner`.
        per_action: Whether a situation has a row for each action, as seen when taking it. All
            actions then share the tables, which is how a symmetry is put to use.
        labels: Whether features are categories, with an entry for each value. With ``"shared"``,
            all features use the same entries. By default features are measurements, for tiles.
        capacity: How many entries there is room for, a power of two. Beyond it they share places.
        preset: Its settings.
    """

    __slots__ = ("_capacity", "_labels")

    _kind = "table"
    _knowledge: ClassVar = {"genes": _GENES}
    _progress: ClassVar = {
        "taken": "pending_keys",
        "is_open": "has_pending_update",
        "owed": "pending_reward",
        "round": "round",
    }

    def __init__(
        self,
        n_actions: int,
        *,
        rng: np.random.Generator | int,
        features: Sequence[str] | int | None = None,
        per_action: bool = False,
        labels: bool | str = False,
        capacity: int = 2**14,
        preset: TablePreset = TablePreset(),
    ) -> None:
        checks.subclass("The class of preset", type(preset), TablePreset)
        self._labels = (
            labels if labels == "shared" else checks.flag('labels, unless "shared",', labels)
        )
        self._capacity = checks.whole_number("capacity", capacity, 2**10, 2**26)
        if self._capacity.bit_count() > 1:
            raise ValueError(f"capacity must be a power of two, such as 2**16, got {capacity}.")
        n_actions = checks.whole_number("n_actions", n_actions, 1, MAX_ACTIONS)
        self._shared = self._new_shared(None)
        super().__init__(n_actions, rng, features, per_action, preset)

    def act(
        self, situation: Iterable[Any] | None = None, *, allowed: Iterable[Any] | None = None
    ) -> int:
        """Choose an action, as `CaseLearner.act` does. With ``per_action``, give a row for each."""
        mask = None if allowed is None else pack_mask(allowed, self._n_actions)
        values = self._prepare_to_act(situation)
        decide = _rules.act if mask is None else _masked_rules.act
        while (action := decide(self._block.memory, self._shared.memory, values, mask)) == REFUSED:
            if reserve_queued(self._shared.memory):  # there was room, so the input is at fault
                self._refuse(values)
            self._shared.make_room()
        return action

    def reward(self, amount: float, *, last: bool = False, truncated: bool = False) -> None:
        """Say what the last action was worth, as `CaseLearner.reward` does."""
        amount = amount if type(amount) is float else as_reward(amount)
        while not _rules.reward(self._block.memory, self._shared.memory, amount, last, truncated):
            if reserve_queued(self._shared.memory):  # there was room, so the input is at fault
                refuse_reward(amount)
            self._shared.make_room()

    @property
    def size(self) -> int:
        """The number of entries in use."""
        return int(self._shared["n_nonzero"])

    @property
    def genes(self) -> dict[str, float]:
        """The inborn factors on the learning rate and on epsilon, which an `OuterGA` evolves."""
        return {name: float(np.exp(self._block[field])) for name, field in _GENES.items()}

    def mutate(self, rate: float, rng: np.random.Generator) -> None:
        """Move each gene a little, with probability ``rate``."""
        checks.number("rate", rate, 0, 1)
        rng = checks.generator(rng)
        for field in _GENES.values():
            chance, noise = rng.random(), rng.normal(0, _GENE_STEP)
            if chance < rate:
                self._block[field] = min(max(self._block[field] + noise, -_GENE_LIMIT), _GENE_LIMIT)
        self._write_settings()

    def to_data(self) -> dict[str, Any]:
        """Describe all that the learner knows in what JSON can hold."""
        return super().to_data() | {
            "exact_key": int(self._block["pending_exact_key"]),
            SHARED: self._shared.describe(),
        }

    def load_data(self, data: dict[str, Any], *, whole: bool = False) -> None:
        """Take on what `to_data` described. With ``whole``, its random stream and tally too."""
        table, shared = self._shared, data.get(SHARED, data)  # format 1 has it at the top
        fits = data["learner"] == self._kind and table.n_features is not None
        if not (fits and table.has_entries_of(shared)):
            super().load_data(data | {SHARED: shared}, whole=whole)
            return
        # A teammate has loaded the entries, which would take too long for each of a large team.
        self._shared = self._new_shared(table.n_features)
        try:
            features = saved_features(data)
            self._require_teams_features(None if features is None else len(features), table)
            super().load_data(data | {SHARED: shared | {"entries": ""}}, whole=whole)
            table.take_all_but_entries(self._shared)
        finally:
            self._shared = table

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.size} entries, {self._n_actions} actions>"

    def _read(self, data: dict[str, Any], whole: bool) -> None:
        super()._read(data, whole)
        self._shared.read(data[SHARED], whole)
        self._write_settings()
        if whole:
            self._block["pending_exact_key"] = data.get("exact_key", 0)

    def _structure(self) -> dict[str, Any]:
        return super()._structure() | {"labels": self._labels, "capacity": self._capacity}

    def _settings(self) -> dict[str, Any]:
        preset, genes = self._preset, self.genes
        return {
            "discount": preset.discount,
            "learning_rate": min(preset.step * genes["step"], 1.0),
            "epsilon": preset.exploration * genes["exploration"],
            "half_life": preset.half_life,
            "frozen_epsilon": preset.whim,
            "per_action": self._has_rows,
            "labels": bool(self._labels and self._features),
        }

    def _tilings(self, n_features: int) -> list[tuple[int, int]]:
        if not (self._labels and n_features):
            return tiles.tilings(n_features)
        return [(index, 0 if self._labels == "shared" else index) for index in range(n_features)]

    def _new_shared(self, n_features: int | None) -> Table:
        if n_features is None:
            return Table(0, [], self._capacity)
        return Table(n_features, self._tilings(n_features), self._capacity)

    def _new_block(self) -> Block:
        n_tilings = len(self._tilings(len(self.features)))
        shapes = dict.fromkeys(("keys", "weights"), (self._n_actions, n_tilings))
        return Block(
            rules.LEARNER,
            **self._value_shapes(n_tilings + 2),
            **dict.fromkeys(("exact_keys", "bonuses"), self._n_actions),
            pending_keys=n_tilings,
            z_scores=len(self.features),
            **shapes,
        )

    def _start_life(self, parents: Sequence[Self], learned: bool) -> None:
        """Take genes between those of all parents and, unless in a team, the first one's table."""
        block, table = self._block, self._shared
        for field in _GENES.values():
            block[field] = np.mean([parent._block[field] for parent in parents]) if parents else 0
        if parents:
            self.mutate(1, self._generator())
        self._write_settings()
        if not (parents and table.has_mates):
            block["has_pending_update"], block["round"] = False, -1
        if table.has_mates:
            return
        if parents and learned:
            table.assign(parents[0]._shared)
            while not rules.empty_queue(table.memory):
                table.make_room()
            block["tally"]["inherited"] += self.size
        else:
            table.assign(self._new_shared(len(self.features)))

    def _named_parts(self, amounts: list[float]) -> dict[str, float]:
        if not self._features:
            usual, *own, bonus, exact_entry = amounts
            named = {"the usual value": usual, "this action": sum(own) + exact_entry}
            return named | ({"the exploration bonus": bonus} if bonus else {})
        if self._labels:
            return dict(zip(self._features, amounts[:-2], strict=True))
        parts: dict[str, float] = defaultdict(float)
        for tiling, amount in zip(self._tilings(len(self.features)), amounts[:-2], strict=True):
            parts[tiles.name_of(tiling, self._features)] += amount
        exact = zip(("the exploration bonus", "this very situation"), amounts[-2:], strict=True)
        return dict(parts) | {name: amount for name, amount in exact if amount}
