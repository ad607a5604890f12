"""The Python interface of Q-learning with tile coding, for rewards that come late or to a team."""

import base64
import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.kernels import Records
from mesa_layered._core.records import fill, plain
from mesa_layered._core.streams import draw_seed
from mesa_layered.learners._value_learner import MAX_ACTIONS, ValueLearner
from mesa_layered.learners.tile_coding import rules as table_rules
from mesa_layered.learners.tile_coding import tiles
from mesa_layered.learners.tile_coding.team import Team

_ENTRY = np.dtype([("slot", "<u4"), ("weight", "<f4")])
_OF_TABLES = ["units", "round", "rewards", "usual"]
_OF_THE_QUEUE = ["queued", "errors", "steps", "queue"]
_LEARNED = ["units", "used", "rewards", "usual", "queued", "errors", "weights"]
_GENES = ("step", "exploration")
_GENE_STEP, _GENE_LIMIT = 0.1, 0.7  # in logarithms, so a setting can halve or double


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


class TableLearner(ValueLearner):
    """Q-learning with tile coding and epsilon-greedy exploration.

    The value of an action is a sum of table entries, one from each tiling of the features. The
    learner corrects them by temporal differences, so rewards may come late. The method is described
    in "Reinforcement Learning: An Introduction", by Sutton and Barto.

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
        labels: Whether each value names an entry of its feature's table; or ``"shared"``, of one
            table for all. By default values are measurements, which it sorts into tables itself.
        capacity: How many entries there is room for, a power of two. Beyond it they share places.
        preset: Its settings.
    """

    __slots__ = ("_capacity", "_labels")

    _kind = "table"
    _knowledge: ClassVar = ["genes"]
    _moment: ClassVar = ["taken", "is_open", "owed", "round"]
    _rules = table_rules.__name__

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
        super().__init__(n_actions, rng, features, per_action, preset)

    def teammate(self, *, rng: np.random.Generator | int) -> Self:
        """Return a learner with the same tables. A team learns from the mean of its errors.

        So give all its members the same reward. No member's birth or `forget` touches the tables.
        """
        seed, mate = draw_seed(checks.generator(rng)), self._alias()
        self._team.has_mates = True
        mate._allocate(self._features, seed)
        mate.frozen = self.frozen
        return mate

    @property
    def size(self) -> int:
        """The number of entries in use."""
        return int(self._tables["used"].item())

    @property
    def genes(self) -> dict[str, float]:
        """The inborn factors on the learning rate and on epsilon, which an `OuterGA` evolves."""
        return {name: float(np.exp(x)) for name, (x,) in plain(self._own["genes"]).items()}

    def mutate(self, rate: float, rng: np.random.Generator) -> None:
        """Move each gene a little, with probability ``rate``."""
        checks.number("rate", rate, 0, 1)
        rng, genes = checks.generator(rng), self._own["genes"]
        for name in _GENES:
            moved = genes[name] + (rng.random() < rate) * rng.normal(0, _GENE_STEP)
            genes[name] = moved.clip(-_GENE_LIMIT, _GENE_LIMIT)

    def restore(self, earlier: Self) -> None:
        """Go back to the state of a `copy` made earlier. That takes its teammates' tables back."""
        super().restore(earlier)
        if self._tables.dtype == earlier._tables.dtype:
            self._tables[:] = earlier._tables
        else:  # the copy had seen no situation, and teammates or a pool rely on the shape
            self._tables[_LEARNED] = 0

    def to_data(self) -> dict[str, Any]:
        """See `ValueLearner`. The entries are pairs of 4-byte slots and weights, in base 64."""
        weights = self._tables["weights"][0]
        entries = np.rec.fromarrays([np.flatnonzero(weights), weights[weights != 0]], _ENTRY)
        tables = plain(self._tables[_OF_TABLES + _OF_THE_QUEUE])
        return super().to_data() | {"tables": tables, "entries": base64.b64encode(entries).decode()}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.size} entries, {self._n_actions} actions>"

    def _read(self, data: dict[str, Any], whole: bool) -> None:
        super()._read(data, whole)
        tables, entries = self._tables, np.frombuffer(base64.b64decode(data["entries"]), _ENTRY)
        for name in _OF_TABLES + _OF_THE_QUEUE * whole:
            fill(tables[name], data["tables"][name])
        slots = entries["slot"], self._own["taken"], tables["queue"]
        if (
            max(each.max(initial=0) for each in slots) >= self._capacity
            or not np.isfinite(entries["weight"]).all()
            or not 0 <= tables["queued"].item() <= table_rules.QUEUE
            or tables["round"].item() < 0
        ):
            raise ValueError("its tables have a value that is out of range.")
        tables["weights"][0, entries["slot"]] = entries["weight"]
        tables["used"] = np.count_nonzero(tables["weights"])

    def _design(self) -> dict[str, Any]:
        return super()._design() | {"labels": self._labels, "capacity": self._capacity}

    def _tilings(self) -> list[tuple[int, int]]:
        count = len(self._features)
        if not self._labels:
            return tiles.tilings(count)
        return [(feature, 0 if self._labels == "shared" else feature) for feature in range(count)]

    def _record_type(self) -> np.dtype[np.void]:
        length = len(self._features) * self._views
        return table_rules.learner_type(self._n_actions, length, len(self._tilings()))

    @property
    def _tables(self) -> Records:
        return self._team.own

    def _newborn(self) -> Self:
        """Let the child of a teammate join the team."""
        return self.teammate(rng=self._generator()) if self._team.has_mates else super()._newborn()

    def _allocate(self, features: tuple[str, ...], seed: int) -> None:
        """Make a new record, and tables too unless a teammate has made them."""
        known = len(self._tables["units"][0]) if self._team and self._team.has_mates else 0
        if known and features and known != len(features):
            raise ValueError(f"Its teammates have {known} features, and it has {len(features)}.")
        self._features = features
        if not known:
            shape = len(features), len(self._tilings()), self._capacity * bool(features)
            tables = np.zeros(1, table_rules.tables_type(*shape))
            tables["tilings"] = self._tilings()
            self._team = self._team or Team(tables)
            self._team.tables = tables
        super()._allocate(features, seed)

    def _be_born(self, parents: Sequence[Self], learned: bool) -> None:
        """Take the first parent's tables, unless it has a team's, and genes between all."""
        own, tables = self._own, self._tables
        for name in _GENES:
            own["genes"][name] = np.mean([parent._own["genes"][name] for parent in parents] or 0)
        if parents:
            self.mutate(1, self._generator())
        if not (parents and self._team.has_mates):
            own["is_open"], own["round"] = False, -1
        if self._team.has_mates:
            return
        tables[:] = parents[0]._tables if parents and learned else 0
        tables["tilings"] = self._tilings()
        if parents and learned:
            table_rules.settle(tables)
        own["tally"]["inherited"] += self.size

    def _parts(self, amounts: list[float]) -> dict[str, float]:
        if self._labels:
            return dict(zip(self._features, amounts, strict=True))
        parts: dict[str, float] = defaultdict(float)
        for tiling, amount in zip(self._tilings(), amounts, strict=True):
            parts[tiles.name_of(tiling, self._features)] += amount
        return dict(parts)
