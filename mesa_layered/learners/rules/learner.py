"""The Python interface of the rule learner."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import math
import numbers
import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from mesa_layered._core import checks
from mesa_layered._core.blocks import Block
from mesa_layered._core.kernels import Floats, Records, unchecked_kernels
from mesa_layered._core.supervision import current_supervisor
from mesa_layered.learners._masks import pack_mask
from mesa_layered.learners._record_learner import as_reward
from mesa_layered.learners._team_learner import TeamLearner
from mesa_layered.learners._validation import UNFIT, as_values, numbered
from mesa_layered.learners.base import SHARED, refuse_reward
from mesa_layered.learners.rules import decisions, editing, fitting, report, serialization, text
from mesa_layered.learners.rules.actions import Actions
from mesa_layered.learners.rules.decisions import FIT_IS_DUE
from mesa_layered.learners.rules.plot import plot_policy
from mesa_layered.learners.rules.report import Names, RuleDecision
from mesa_layered.learners.rules.storage import (
    LARGEST_CAPACITY,
    LEARNER,
    PROGRESS,
    RULE,
    SMALLEST_CAPACITY,
    RuleBase,
    Shape,
    blank_rule_base,
    learner_shapes,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NO_PROPOSALS = np.zeros(0, RULE)

# These are the kernels of `decisions` and `fitting`, called faster.
_decisions = unchecked_kernels(decisions, "act", "choose", "reward")
_masked_decisions = unchecked_kernels(decisions, "act")
_fitting = unchecked_kernels(fitting, "refit")


@dataclasses.dataclass(frozen=True, kw_only=True)
class RulePreset:
    """The settings of a `RuleLearner`, which takes them as arguments and describes them."""

    discount: float = 0.0
    exploration: float = 1.0
    breeding: bool = True
    memory: int | None = None

    def __post_init__(self) -> None:
        checks.number("discount", self.discount, 0, 1)
        checks.number("exploration", self.exploration, 0, 100)
        checks.flag("breeding", self.breeding)
        if self.memory is not None:
            checks.whole_number("memory", self.memory, SMALLEST_CAPACITY, LARGEST_CAPACITY)


class RuleLearner(TeamLearner):
    """Learns fuzzy rules that a person can read, with a genetic algorithm of its own.

    An action's value is a constant, plus a linear term for each feature, plus an amount for each
    rule that holds. The amounts come from ridge regression on the cases that the learner remembers.
    The GA breeds the rules and judges them on those cases, so a bad rule costs no action.

    Examples:
        >>> learner = RuleLearner(actions=["bay", "reef"], features=["wind"], rng=0)
        >>> for wind in np.random.default_rng(0).random(300):
        ...     action = learner.act([wind])
        ...     learner.reward(0.5 if action == 0 else float(wind > 0.6))
        >>> learner.frozen = True
        >>> learner.act([0.2]), learner.act([0.9])
        (0, 1)

    Args:
        n_actions: Actions are the numbers 0 to ``n_actions - 1``. Leave it out for `choose`.
        rng: A NumPy generator, such as ``model.rng``, or an integer. It is drawn from once.
        features: The names of a situation's values, or their count. If left out, the first
            situation fixes the count.
        actions: A name or a number for each action, such as a price, for `rules` and `explain`.
        discount: The discount factor (gamma), from 0 to 1. With 0, an action is worth its own
            reward alone. Use about 1 - 1 / n if it still matters n decisions later.
        ordered: Whether neighbouring actions pay alike, as prices and quantities do. Rules can then
            test the action too, and each case teaches about all actions.
        exploration: A factor on how much the learner explores.
        breeding: Whether the GA runs. Without it, the learner has only linear terms and any rules
            that it was given.
        memory: The most cases to remember. By default that is 1,536 to 4,096, by the number of
            features. A discount raises it to at most 16,384. A team remembers more.
    """

    __slots__ = ("_actions", "_option_values")

    _kind = "rule"
    _knowledge: ClassVar = {}
    _progress: ClassVar = {name: name for name in PROGRESS}

    def __init__(
        self,
        n_actions: int | None = None,
        *,
        rng: np.random.Generator | int,
        features: Sequence[str] | int | None = None,
        actions: Iterable[str | float] | None = None,
        discount: float = 0.0,
        ordered: bool = False,
        exploration: float = 1.0,
        breeding: bool = True,
        memory: int | None = None,
    ) -> None:
        preset = RulePreset(
            discount=discount, exploration=exploration, breeding=breeding, memory=memory
        )
        self._actions, self._preset = Actions.of(n_actions, actions, ordered), preset
        self._option_values: Floats | None = None
        self._shared = self._new_shared(None)
        super().__init__(self._actions.total, rng, features, False, preset)

    def act(
        self, situation: Iterable[Any] | None = None, *, allowed: Iterable[Any] | None = None
    ) -> int:
        """Choose an action.

        Args:
            situation: Finite numbers, the same features in the same order every time. Leave it out
                every time for a bandit or a repeated game.
            allowed: True or False (or 1 or 0) for each action.
        """
        mask = None if allowed is None else pack_mask(allowed, self._n_actions)
        values = self._prepare_to_act(situation)
        decide = _decisions.act if mask is None else _masked_decisions.act
        while (action := decide(self._block.memory, self._shared.memory, values, mask)) < 0:
            if action != FIT_IS_DUE:
                self._refuse(values)
                raise ValueError(
                    "This learner has no n_actions, or has chosen among options before, so it "
                    "takes choose(options) and not act(). Give each task a learner of its own."
                )
            self._refit()
        return action

    def choose(self, options: Iterable[Any]) -> int:
        """Return the index of one of any number of options, such as cells, partners or offers.

        Args:
            options: A row of features for each option. Put what they have in common, such as the
                agent's own state, in every row.
        """
        packed = self._pack_options(options)
        values = np.empty(len(packed) // (8 * len(self.features)))
        while (x := _decisions.choose(self._block.memory, self._shared.memory, packed, values)) < 0:
            if x == FIT_IS_DUE:
                self._refit()
                continue
            for row in np.frombuffer(packed).reshape(len(values), -1):
                self._checked(row)
            self._turn_to_options()
        self._option_values = values
        return x

    def reward(self, amount: float, *, last: bool = False, truncated: bool = False) -> None:
        """Say what the last decision was worth. More is better, and the unit does not matter.

        Args:
            amount: A finite number.
            last: Whether the episode has truly ended, so that no later reward follows.
            truncated: Whether a time limit ended the episode, which could have gone on.
        """
        amount = amount if type(amount) is float else as_reward(amount)
        block, base = self._block, self._shared
        while not _decisions.reward(block.memory, base.memory, amount, last, truncated):
            if not base.lacks_room or self.frozen:
                refuse_reward(amount)
            base.make_room()

    @property
    def actions(self) -> tuple[str | float, ...]:
        """The name or number of each action, as given; by default 0 to ``n_actions - 1``."""
        return self._actions.labels or tuple(range(self._n_actions))

    @property
    def size(self) -> int:
        """The number of remembered cases and of rules."""
        return int(self._shared["n_cases"] + self._shared["n_rules"])

    @property
    def rules(self) -> pd.DataFrame:
        """What the learner knows, with a row for each rule, the fittest first.

        The column ``rule`` has each as text, such as "if wind > 0.6 and day < 5: reef +0.42". Then
        come the amount that it adds to each action's value, its ``fitness``, and an ``exact`` text
        with all its amounts and the margins of its conditions. The last rows are the linear terms
        that clearly matter, and the constant.
        """
        return report.rule_table(self._shared, self._names)

    def seed(self, rules: str | Iterable[str] | pd.DataFrame) -> None:
        """Add rules of your own. They stay for good, and experience corrects their amounts.

        Args:
            rules: Lines such as "if wind > 0.6 and day < 5: reef +0.5", or another learner's
                `rules`. An amount is in the unit of the rewards, and is +1 if left out.
        """
        if self._features is None:
            raise ValueError("To seed rules, make the learner with features=[...], their names.")
        if isinstance(rules, pd.DataFrame):
            rules = rules["exact" if "exact" in rules else "rule"]
        lines = rules.splitlines() if isinstance(rules, str) else rules
        if not isinstance(lines, Iterable) or isinstance(lines, bytes | Mapping):
            raise TypeError(f"The rules must be text, or lines of text, got {rules!r}.")
        if parsed := text.parse_rules(map(str, lines), *self._names):
            listed, amounts = zip(*parsed, strict=True)
            records = text.to_records(listed, self._names.columns)
            editing.add_seeds(self._shared, records, np.array(amounts))

    def values(self, situation: Iterable[Any] | None = None) -> tuple[float, ...]:
        """Return the value of each action in a situation, or of each of some options.

        This is no decision: it changes nothing, and takes no reward. Where rewards have a highest
        and a lowest value, such as 1 and 0, a value may lie beyond them.
        """
        return self._observer()._values(situation)

    def explain(self) -> RuleDecision:
        """Give the rules behind the last decision. Its parts add up to the chosen value.

        If the rules have changed since, as when a teammate has acted, it is by the present ones.
        """
        block, account = self._block, super().explain()
        action, values = account.action, list(account.values)
        if block["n_options"]:
            known = self._option_values if block["has_option_values"] else None
            values = [math.nan] * int(block["n_options"]) if known is None else known.tolist()
        if (
            block["version"] != self._shared["version"]
            or len(block["parts"]) < self._shared.n_terms
        ):
            observer = self._observer()
            if block["n_options"]:
                observer.choose([account.situation])
            else:
                observer.act(account.situation or None, allowed=np.arange(len(values)) == action)
                values = observer._block["values"].tolist()
            block = observer._block
        values[action] = float(block["parts"][0])
        changes: dict[str, Any] = {
            "values": tuple(values),
            "parts": report.name_parts(self._shared, self._names, block["parts"].tolist()),
            "actions": () if block["n_options"] else self._actions.labels,
        }
        return RuleDecision(**vars(account) | changes)

    def plot(self, x: str, y: str | None = None, *, at: Mapping[str, float] = {}) -> Figure:
        """Draw the best action over two features, or the value of each action over one.

        For ordered actions the picture is always of the best action, and for a learner that chooses
        among options it is of an option's value.

        Args:
            x: The name of a feature.
            y: That of another.
            at: Values for the other features, which are otherwise held at their medians.
        """
        if not self._shared["n_cases"]:
            raise ValueError("The learner has no cases yet to show the range of its features.")
        observer, cases = self._observer(), report.remembered(self._shared)
        actions = () if self._chooses else self._actions.levels or self._names.outputs
        return plot_policy(
            lambda row: observer._values([row] if self._chooses else row),
            dict(zip(self._names.columns, cases[: self._shared.n_features], strict=False)),
            [x] if y is None else [x, y],
            at,
            actions,
        )

    def mutate(self, rate: float, rng: np.random.Generator) -> None:
        """Move each weight and each threshold of a bred rule, with probability ``rate``."""
        checks.number("rate", rate, 0, 1)
        if not self._shared.has_mates:
            editing.mutate_rules(self._shared, rate, checks.generator(rng))

    def to_data(self) -> dict[str, Any]:
        """Describe all that the learner knows in what JSON can hold."""
        return super().to_data() | {
            "actions": list(self._actions.labels),
            SHARED: serialization.describe(self._shared),
        }

    def load_data(self, data: dict[str, Any], *, whole: bool = False) -> None:
        """Take on what `to_data` described. With ``whole``, its random stream and tally too."""
        saved = data.get("actions")
        if (
            data["learner"] == self._kind
            and saved
            and self._actions.labels not in ((), tuple(saved))
        ):
            raise ValueError(f"it was made for the actions {saved}, not {list(self.actions)}.")
        base = self._shared
        if data["learner"] != self._kind or not serialization.holds(base, data[SHARED]):
            super().load_data(data, whole=whole)
            serialization.note_described(base, data[SHARED])
            return
        # A teammate has loaded the rule base, which would take too long for each of a large team.
        self._shared = self._new_shared(base.n_features)
        try:
            super().load_data(data | {SHARED: serialization.describe(self._shared)}, whole=whole)
        finally:
            self._shared = base

    def __repr__(self) -> str:
        rules, cases = self._shared["n_rules"], self._shared["n_cases"]
        return f"<{type(self).__name__}: {rules} rules, {cases} cases, {self._n_actions} actions>"

    @property
    def _chooses(self) -> bool:
        return self._shared.shape.n_outputs != self._n_actions and not self._actions.levels

    @property
    def _names(self) -> Names:
        features = self.features or numbered(self._shared.n_features or 0)  # a teammate's
        columns = (*features, "action") if self._actions.levels else features
        if self._shared.shape.n_outputs == 1:
            return Names(columns, ("",))
        return Names(columns, self._actions.names)

    def _refit(self, proposals: Records = _NO_PROPOSALS) -> None:
        _fitting.refit(self._block.memory, self._shared.memory, proposals)

    def _observer(self) -> Self:
        """Return a frozen learner on the same rule base, with room for all the parts of a value."""
        self._take_teams_features()
        observer = self._alias()
        observer._prepared_in = current_supervisor().token
        if self._features is None or not self.size:  # its first situation may change the rule base
            observer._shared = self._shared.copy()
        observer._block = observer._new_block(self._shared.n_terms)
        observer._block["frozen"] = True
        return observer

    def _values(self, situation: Any) -> tuple[float, ...]:
        if self._chooses:
            self.choose(situation)
            return tuple(np.asarray(self._option_values).tolist())
        self.act(situation)
        return tuple(self._block["values"].tolist())

    def _pack_options(self, options: Any) -> bytes:
        if self._prepared_in != current_supervisor().token:
            current_supervisor().prepare(self)
        if type(options) is np.ndarray and options.dtype.kind in "biuf":
            if options.size and options.shape[1:] == (len(self.features),):
                return options.astype(float, copy=False).tobytes()
        elif type(options) is list and options and type(options[0]) in (list, tuple):
            with contextlib.suppress(struct.error, TypeError, OverflowError):
                if packed := b"".join(itertools.starmap(self._pack, options)):
                    return packed
        if not isinstance(options, Iterable) or isinstance(options, UNFIT):
            raise TypeError(f"The options must be a row of features for each, got {options!r}.")
        rows = as_values(options, self._features)
        rows = [[row] if isinstance(row, numbers.Number | np.bool_) else row for row in rows]
        if not rows:
            raise ValueError("There is no option to choose. Give at least one, or skip this step.")
        if not (packed := b"".join(map(self._prepare_to_act, rows))):
            raise ValueError("An option must be at least one number, by which to tell it apart.")
        return packed

    def _turn_to_options(self) -> None:
        """Give a learner that was made with actions a single output, if it has not used them."""
        if self._actions.levels or self.size or self._block["has_pending_update"]:
            raise ValueError(
                "This learner has actions, so it takes act() and not choose(). Give each task a "
                "learner of its own, and make one that chooses as RuleLearner(rng=...)."
            )
        self._shared.assign(blank_rule_base(Shape(len(self.features), 1), self._has_discount))
        self._write_settings()

    @property
    def _has_discount(self) -> bool:
        return self._preset.discount > 0

    def _structure(self) -> dict[str, Any]:
        return {"ordered": list(self._actions.levels) or False}

    def _settings(self) -> dict[str, Any]:
        return vars(self._preset)

    def _write_settings(self) -> None:
        editing.fit_to_settings(self._shared, self._preset.discount, self._preset.memory)
        super()._write_settings()

    def _new_shared(self, n_features: int | None) -> RuleBase:
        n_outputs = 1 if self._actions.levels else max(self._actions.total, 1)
        return blank_rule_base(
            Shape(n_features, n_outputs, self._actions.levels), self._has_discount
        )

    def _new_block(self, n_terms: int = 0) -> Block:
        shapes = learner_shapes(len(self.features), self._n_actions, n_terms)
        return Block(LEARNER, **self._value_shapes(0) | shapes)

    def _named_parts(self, amounts: list[float]) -> dict[str, float]:
        return {}  # `explain` names them, once it knows that they are up to date

    def _read(self, data: dict[str, Any], whole: bool) -> None:
        super()._read(data, whole)
        shape = self._shared.shape
        if data[SHARED]["outputs"] == 1:
            shape = shape._replace(n_outputs=1)
        self._shared = serialization.read(data[SHARED], shape)
        self._write_settings()
        if not whole:  # this model may have no InnerGA
            self._shared["ga"]["is_paced"] = False
        if not 0 <= self._block["pending_action"] < max(self._n_actions, 1):
            raise ValueError("its last action is out of range.")

    def _start_life(self, parents: Sequence[Self], learned: bool) -> None:
        """Take the first parent's rule base, with the others' newest cases and fittest rules."""
        block, base = self._block, self._shared
        if not (parents and base.has_mates):
            for name in PROGRESS:
                block[name] = 0
        block["version"] = -1
        if base.has_mates:
            return
        bases = list(dict.fromkeys(parent._shared for parent in parents))
        if len({each.shape for each in bases if each["n_cases"]}) > 1:
            raise ValueError("The parents must all use act(), or all use choose().")
        if bases and learned:
            proposals = editing.inherit(base, bases)
            self._write_settings()
            if proposals is not None:
                self._refit(proposals)
            block["tally"]["inherited"] += self.size
            return
        shape = (bases[0] if bases else base).shape._replace(n_features=len(self.features))
        blank = blank_rule_base(shape, self._has_discount)
        if bases:  # a learner is born with the rules that were seeded
            editing.add_seeds(blank, *editing.seeds_of(bases[0]))
        base.assign(blank)
        self._write_settings()
