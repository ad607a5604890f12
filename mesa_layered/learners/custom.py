"""The base class for a learner that is written in plain Python."""

import copy
import dataclasses
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self

import mesa
import numpy as np
from numpy.typing import NDArray

from mesa_layered._core import checks, plain_data
from mesa_layered._core.kernels import Floats
from mesa_layered._core.streams import draw_seed
from mesa_layered._core.supervision import Supervised, current_supervisor
from mesa_layered.learners._masks import name_forbidden, pack_mask
from mesa_layered.learners._validation import (
    LARGEST,
    Features,
    check_situation,
    feature_names,
    features_to_data,
    fitting_features,
    require_alike,
)
from mesa_layered.learners.base import Tally, refuse_reward

_MAX_ACTIONS = 1_000_000
_REFERENCES: Any = (mesa.Model, mesa.Agent, Callable)
_MUTATION_SIZE = 0.3  # in standard deviations of an array's values


@dataclasses.dataclass(frozen=True)
class _NoSettings:
    """The preset of a learner that declares none."""


class _Decision(NamedTuple):
    """An action, its input and its reward. ``replaced`` is a forbidden action that was selected."""

    situation: Floats
    action: int
    forbidden: tuple[int, ...] = ()
    replaced: int | None = None
    reward: float | None = None


class BaseLearner(Supervised):
    """The base class for a learner of your own. You write `reset`, `select_action` and `update`.

    The base class checks the input, and provides freezing, tallies, copying, inheritance and
    saving. The learner's state is all of its attributes, except those that hold a model, an agent
    or a function. To be saved, they must be numbers, text, NumPy arrays, or lists, tuples, sets and
    dicts of them.

    `select_action` can read the action mask from `allowed`. If it returns a forbidden action, a
    random allowed one is taken in its place, and `update` learns of that one.

    Examples:
        >>> class WinStay(BaseLearner):
        ...     def reset(self):
        ...         self.action = 0
        ...     def select_action(self, situation):
        ...         return self.action
        ...     def update(self, situation, action, reward, last):
        ...         if reward <= 0:
        ...             self.action = (action + 1) % self.n_actions
        >>> learner = WinStay(n_actions=3, rng=0)
        >>> for step in range(5):
        ...     learner.reward(learner.act([0]) == 2)
        >>> learner.act([0])
        2

    Args:
        n_actions: Actions are the numbers 0 to ``n_actions - 1``.
        rng: A NumPy generator, such as ``model.rng``, or an integer. It is drawn from once.
        features: The names of a situation's values, or their count. If left out, the first
            situation fixes the count. With 0, the learner acts with no situation.
        preset: The learner's settings, in place of those of its class.

    Attributes:
        preset: The settings, as a frozen dataclass. Set the default on your class. Experiments
            reach its fields by names such as ``"learner.epsilon"``.
    """

    # With slots for all that is the base's, the instance's __dict__ is the subclass's alone.
    __slots__ = (
        "__dict__",
        "__weakref__",
        "_constructed",
        "_features",
        "_forbidden",
        "_frozen",
        "_generators",
        "_has_learned",
        "_inborn",
        "_last",
        "_n_actions",
        "_pending",
        "_tally",
        "_truncated",
    )

    preset: Any = _NoSettings()

    def __init__(
        self,
        n_actions: int,
        *,
        rng: np.random.Generator | int,
        features: Sequence[str] | int | None = None,
        preset: Any = None,
    ) -> None:
        for name in ("reset", "select_action", "update"):
            if getattr(type(self), name) is getattr(BaseLearner, name):
                raise TypeError(f"{type(self).__name__} needs a method {name}. See BaseLearner.")
        if preset is not None:
            checks.subclass("The class of preset", type(preset), type(self.preset))
            self.preset = preset
        self._n_actions = checks.whole_number("n_actions", n_actions, 1, _MAX_ACTIONS)
        self._features = None if features is None else feature_names(features)
        self._seed(draw_seed(checks.generator(rng)))
        self._tally, self._has_learned = Tally(), False
        # The decisions that await a reward: from while learning, and from while frozen.
        self._pending: list[_Decision | None] = [None, None]
        self._last: _Decision | None = None
        self._forbidden: tuple[int, ...] = ()
        self._truncated = False
        self._inborn: dict[str, Any] | None = None
        self._constructed: dict[str, Any] | None = None  # the state before the first reset
        self._report_birth()
        self.frozen = False

    def reset(self) -> None:
        """Set the state of a learner that knows nothing. `features` is known by then."""
        raise NotImplementedError

    def select_action(self, situation: Floats) -> int:
        """Return the action for a situation. While `frozen`, do not explore and change nothing.

        For a learner that acts with no situation, ``situation`` is empty.
        """
        raise NotImplementedError

    def update(self, situation: Floats, action: int, reward: float, last: bool) -> None:
        """Learn from the reward of an action. ``last`` tells whether it ended an episode.

        ``last`` is also true at a time limit. A learner that bootstraps reads `truncated` too.
        """
        raise NotImplementedError

    def act(
        self, situation: Iterable[Any] | None = None, *, allowed: Iterable[Any] | None = None
    ) -> int:
        """Choose an action, as `CaseLearner.act` does."""
        forbidden: tuple[int, ...] = ()
        if allowed is not None:
            mask = pack_mask(allowed, self._n_actions)
            forbidden = tuple(action for action, bit in enumerate(mask) if not bit)
        if self._prepared_in != current_supervisor().token:
            current_supervisor().prepare(self)
        values = np.array(check_situation(situation, self._features))
        values.flags.writeable = False
        self._start(feature_names(len(values)))
        self._forbidden, replaced = forbidden, None
        name = f"The action that {type(self).__name__}.select_action() returns"
        action = checks.whole_number(name, self.select_action(values), 0, self._n_actions - 1)
        if action in forbidden:
            replaced, action = action, int(self.rng.choice(np.flatnonzero(self.allowed)))
        self._last, self._pending[True] = _Decision(values, action, forbidden, replaced), None
        self._pending[self._frozen] = self._last
        if not self._frozen:
            self._count(decisions=1)
        return action

    def reward(self, amount: float, *, last: bool = False, truncated: bool = False) -> None:
        """Say what the last action was worth, as `CaseLearner.reward` does."""
        amount = int(amount) if isinstance(amount, bool | np.bool_) else amount
        amount = checks.number("The reward", amount, -LARGEST, LARGEST)
        learning, frozen = self._pending
        if self._last is None or not (learning or frozen):
            refuse_reward(amount)
        self._last, self._pending[True] = _Decision(*self._last[:4], amount), None
        if learning and not (self._frozen and frozen):
            self._pending[False] = None
            if not self._frozen:
                self._forbidden, self._truncated = learning.forbidden, bool(truncated and not last)
                self.update(learning.situation, learning.action, amount, bool(last or truncated))
                self._count(rewards=1, reward_sum=amount)
                self._has_learned = True

    @property
    def allowed(self) -> NDArray[np.bool_]:
        """For each action, whether it may be taken. In `update`, it is that decision's mask."""
        mask = np.ones(self._n_actions, bool)
        mask[list(self._forbidden)] = False
        return mask

    @property
    def truncated(self) -> bool:
        """In `update`, whether a time limit ended the episode, and not a true end."""
        return self._truncated

    @property
    def frozen(self) -> bool:
        """While true, `update` is not called, and GAs leave the learner alone."""
        return self._frozen

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        self._frozen = checks.flag("frozen", frozen) or current_supervisor().keeps_frozen

    @property
    def rng(self) -> np.random.Generator:
        """The generator to draw from. It is another while frozen, so a test leaves no trace."""
        return self._generators[self._frozen]

    @property
    def n_actions(self) -> int:
        """The number of actions."""
        return self._n_actions

    @property
    def features(self) -> tuple[str, ...]:
        """The names of a situation's values; empty if they are unknown or there are none."""
        return self._features or ()

    @property
    def tally(self) -> Tally:
        """Running counts of decisions, rewards and so on."""
        return self._tally

    @property
    def size(self) -> int:
        """The number of values in the state, or 0 if the learner has learned nothing."""
        if not self._has_learned:
            return 0
        sizes = (
            len(x) if isinstance(x, dict | list | set) else np.size(x) for x in self._state.values()
        )
        return max(1, sum(sizes))

    def explain(self) -> str:
        """Describe the last decision. Override it to give the learner's reasons."""
        if self._last is None:
            raise ValueError("There is no decision to explain yet. Call act() first.")
        situation, action, forbidden, replaced, reward = self._last
        named = ", ".join(f"{k}={v:.4g}" for k, v in zip(self.features, situation, strict=True))
        where = f" in ({named})" if named else ""
        why = "" if replaced is None else f", drawn at random in place of action {replaced}"
        earned = "" if reward is None else f" It earned {reward:.4g}."
        return f"Action {action}{where}{why}.{name_forbidden(forbidden)}{earned}"

    def offspring(self, *mates: Self, learned: bool = True) -> Self:
        """Return a learner for a newborn, which inherits from this one."""
        child = self.copy()
        child._seed(draw_seed(self.rng))
        child._tally, child._last, child._prepared_in = Tally(), None, 0
        child.inherit(self, *mates, learned=learned)
        return child

    def inherit(self, *parents: Self, learned: bool = True) -> None:
        """Start again with the state of the first parent. Override it to combine several.

        Args:
            *parents: Learners of this class, with the same actions and features.
            learned: Whether the parent passes on what it knows now, or what it was born with.
        """
        checks.flag("learned", learned)
        self._require_kin(parents)
        inborn = None
        for parent in parents[:1]:
            self._start(parent._features)
            inborn = parent._state if learned and parent._has_learned else parent._inborn
        self._restart(copy.deepcopy(inborn))
        self._count(births=1, inherited=self.size)

    def forget(self) -> None:
        """Drop all that the learner knows, and all that it was born with."""
        self._restart(None)

    def mutate(self, rate: float, rng: np.random.Generator) -> None:
        """Add Gaussian noise to each value of the float arrays, with probability ``rate``."""
        checks.number("rate", rate, 0, 1)
        rng = checks.generator(rng)
        for values in self._state.values():
            if isinstance(values, np.ndarray) and values.dtype.kind == "f" and values.size:
                spread = np.std(values[np.isfinite(values)]) or 1.0
                noise = rng.normal(0, _MUTATION_SIZE * spread, values.shape)
                values += np.where(rng.random(values.shape) < rate, noise, 0)

    def copy(self) -> Self:
        """Return a learner in the same state. It shares only models, agents and functions."""
        twin = object.__new__(type(self))
        twin._take_all_of(self)
        twin._report_birth()
        twin._prepared_in = self._prepared_in
        return twin

    def restore(self, earlier: Self) -> None:
        """Go back to the state of a `copy` made earlier."""
        self._require_kin([earlier])
        self._take_all_of(earlier)
        self.frozen = earlier.frozen

    def to_data(self) -> dict[str, Any]:
        """Describe all that the learner knows in what JSON can hold."""
        pending = self._pending[False]
        described = {
            "features": features_to_data(self._features),
            "rules": vars(self.preset),
            "state": self._state,
            "inborn": self._inborn,
            "has_learned": self._has_learned,
            "pending": pending and pending[:3],
            "tally": list(self._tally),
            "stream": self._generators[False].bit_generator.state,
        }
        try:
            data = {name: plain_data.encode(value) for name, value in described.items()}
        except TypeError as error:
            raise TypeError(f"A {type(self).__name__} cannot be saved. {error}") from None
        return {"learner": type(self).__name__, "n_actions": self._n_actions, **data}

    def load_data(self, data: dict[str, Any], *, whole: bool = False) -> None:
        """Take on what `to_data` described. With ``whole``, its random stream and tally too."""
        saved = {name: plain_data.decode(value) for name, value in data.items()}
        names = [base.__name__ for base in type(self).__mro__]
        kind = saved["learner"] if saved["learner"] in names else names[0]
        twin = self.copy()
        twin._start(fitting_features(saved, kind, self._n_actions, self._features))
        twin.preset = dataclasses.replace(self.preset, **saved["rules"])
        twin._restart(saved["state"])
        twin._inborn, twin._has_learned = saved["inborn"], bool(saved["has_learned"])
        if whole:
            twin._tally = Tally(*saved["tally"])
            twin._last = twin._pending[False] = saved["pending"] and _Decision(*saved["pending"])
            twin._generators[False].bit_generator.state = saved["stream"]
        self.restore(twin)

    def __copy__(self) -> Self:
        return self.copy()

    def __setstate__(self, state: tuple[Any, Any]) -> None:
        for name, value in ((state[0] or {}) | state[1]).items():
            setattr(self, name, value)
        self._made_in = current_supervisor().note_new_learner()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.size} values, {self._n_actions} actions>"

    @property
    def _state(self) -> dict[str, Any]:
        kept = vars(self).items()
        return {k: v for k, v in kept if not (k == "preset" or isinstance(v, _REFERENCES))}

    def _seed(self, seed: int) -> None:
        self._generators = [np.random.default_rng([seed, is_frozen]) for is_frozen in (0, 1)]

    def _count(self, **counts: Any) -> None:
        self._tally = Tally(*map(operator.add, self._tally, Tally(**counts)))

    def _start(self, features: Features) -> None:
        """Call `reset` at the first use, once the features are known."""
        if self._features is None:
            self._features = features
        if self._constructed is None and self._features is not None:
            self._constructed = copy.deepcopy(self._state)
            self.reset()

    def _restart(self, inborn: dict[str, Any] | None) -> None:
        """Start a life with a state, or with None as a blank learner."""
        self._inborn, self._has_learned, self._pending = inborn, inborn is not None, [None, None]
        if self._constructed is None:  # it has not started, and neither has its parent
            return
        for name in self._state:
            delattr(self, name)
        vars(self).update(copy.deepcopy(self._constructed))
        self.reset()
        for name, value in copy.deepcopy(inborn or {}).items():
            if isinstance(blank := vars(self).get(name), dict):  # which may be a defaultdict
                blank.clear()
                blank.update(value)
            else:
                setattr(self, name, value)

    def _take_all_of(self, other: Self) -> None:
        attributes = vars(other) | copy.deepcopy(other._state)
        for name in BaseLearner.__slots__[2:]:
            setattr(self, name, getattr(other, name))
        self._generators, self._pending = copy.deepcopy(other._generators), list(other._pending)
        self.__dict__ = attributes

    def _require_kin(self, others: Sequence[Self]) -> None:
        for other in others:
            if not (isinstance(other, type(self)) or issubclass(type(self), type(other))):
                raise TypeError(f"A parent must be a {type(self).__name__}, got {other!r}.")
        require_alike([(x._n_actions, x._features) for x in (self, *others)])
