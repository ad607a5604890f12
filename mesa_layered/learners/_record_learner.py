"""What all built-in learners share: each is a checked Python interface to a block of memory."""

import functools
import math
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.blocks import Block
from mesa_layered._core.streams import draw_seed, split
from mesa_layered._core.supervision import Supervised, current_supervisor
from mesa_layered.learners._validation import (
    Features,
    as_values,
    check_situation,
    feature_names,
    require_alike,
)
from mesa_layered.learners.base import Tally, refuse_reward

_PLAIN = (list, tuple)


class RecordLearner(Supervised):
    """A `Learner` whose state is a `Block` that has the fields `LEARNER_FIELDS`.

    A subclass makes the block, calls its kernels from ``act`` and ``reward``, and says what a
    birth does. For a learner that acts with no situation, kernels get one of length 0.
    """

    # Slots make it impossible to patch a method on one learner, which compiled loops would miss.
    __slots__ = (
        "__weakref__",
        "_block",
        "_features",
        "_n_actions",
        "_pack",
        "_per_action",
        "_preset",
    )

    _kind: ClassVar[str]
    """The name of the kind of learner in saved files."""

    def __init__(
        self,
        n_actions: int,
        rng: np.random.Generator | int,
        features: Sequence[str] | int | None,
        per_action: bool,
        preset: Any,
    ) -> None:
        self._n_actions, self._preset = n_actions, preset
        self._per_action = checks.flag("per_action", per_action)
        names = None if features is None else feature_names(features)
        self._allocate(names, draw_seed(checks.generator(rng)))
        self._report_birth()
        if current_supervisor().keeps_frozen:
            self.frozen = True

    @property
    def frozen(self) -> bool:
        """While true, the learner does its best, learns nothing and is left alone by GAs.

        In an ablation without learning, and in the test of a trained policy, it is always true.
        """
        return bool(self._block["frozen"])

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        self._block["frozen"] = checks.flag("frozen", frozen) or current_supervisor().keeps_frozen

    @property
    def n_actions(self) -> int:
        """The number of actions."""
        return self._n_actions

    @property
    def features(self) -> tuple[str, ...]:
        """The names of a situation's values, or of one action's; empty if unknown or none."""
        return self._features or ()

    @property
    def tally(self) -> Tally:
        """Running counts of decisions, rewards and so on."""
        return tuple.__new__(Tally, self._block["tally"].item())

    def offspring(self, *mates: Self, learned: bool = True) -> Self:
        """Return a learner for a newborn, which inherits from this one and from any mates."""
        self._require_compatible(mates)
        child = self._newborn()
        child.inherit(self, *mates, learned=learned)
        child.frozen, child._prepared_in = self.frozen, 0
        return child

    def inherit(self, *parents: Self, learned: bool = True) -> None:
        """Forget everything and start again as the child of ``parents``.

        Args:
            *parents: Learners with the same actions and features. This one may be among them.
            learned: Whether they pass on what they know now, or only what they were born with.
        """
        checks.flag("learned", learned)
        self._require_compatible(parents)
        for parent in parents:
            self._fix_features(parent._features)
        if self._features is not None:
            self._start_life([x for x in parents if x._features is not None], learned)
            self._block["tally"]["births"] += 1

    def forget(self) -> None:
        """Drop all that the learner knows, and all that it was born with."""
        if self._features is not None:
            self._start_life([], False)

    def copy(self) -> Self:
        """Return a learner in the same state, random stream included, with its own memory."""
        twin = self._alias()
        twin._block = self._block.copy()
        return twin

    def restore(self, earlier: Self) -> None:
        """Go back to the state of a `copy` made earlier."""
        self._require_compatible([earlier])
        if self._block.rows is None:
            self._set_features(earlier._features)
        if (earlier._features is None) == (self._features is None):
            self._preset = earlier._preset
            self._block.assign(earlier._block)
        else:  # the copy had seen no situation, and a pool keeps the shape
            self.forget()
            self._take_fields(earlier._block, "stream", "tally")
        self.frozen = earlier.frozen

    def __copy__(self) -> Self:
        return self.copy()

    def __getstate__(self) -> Any:
        state: Any = super().__getstate__()
        del state[1]["_pack"]
        return state

    def __setstate__(self, state: Any) -> None:
        for name, value in ((state[0] or {}) | state[1]).items():
            object.__setattr__(self, name, value)
        self._made_in = current_supervisor().note_new_learner()
        self._set_features(self._features)

    def _new_block(self) -> Block:
        """Return a block of zeros for the learner's features, which may be none as yet."""
        raise NotImplementedError

    def _initialize(self) -> None:
        """Turn a block of zeros into that of a learner that knows nothing."""
        raise NotImplementedError

    def _start_life(self, parents: Sequence[Self], learned: bool) -> None:
        """Forget everything, and inherit from the parents if there are any."""
        raise NotImplementedError

    def _largest_size(self) -> int:
        """Return the bytes that the block can come to fill."""
        return len(self._block.memory)

    def _structure(self) -> dict[str, Any]:
        """Return what a parent must share with the learner, besides its actions and features."""
        return {"per_action": self._per_action}

    def _prepare_to_act(self, situation: Iterable[Any] | None) -> bytes:
        """Report to an experiment if need be, and return the situation as kernels take it."""
        if self._prepared_in != current_supervisor().token:
            current_supervisor().prepare(self)
        values: Any = situation
        if type(values) is np.ndarray and values.ndim == 1 and not self._per_action:
            values = values.tolist()
        elif self._per_action or type(situation) not in _PLAIN:
            if situation is None or self._features == ():
                check_situation(situation, self._features)
                self._fix_features(())
                return b""
            if self._per_action:
                values = self._flattened(situation)
            else:
                values = as_values(situation, self._features)
        try:
            return self._pack(*values)
        except (struct.error, TypeError, OverflowError):
            # The situation has a fault, or else it is the first, which sets the length.
            values = self._checked(values)
            self._fix_features(feature_names(len(values) // self._situation_rows))
            return self._pack(*values)

    def _refuse(self, packed: bytes) -> None:
        """Raise an error that names the value for which a kernel refused a situation."""
        self._checked(np.frombuffer(packed))

    def _checked(self, values: Any) -> tuple[float, ...]:
        return check_situation(values, self._features and self._features * self._situation_rows)

    def _flattened(self, situation: Any) -> list[Any]:
        rows = [
            as_values(x if np.ndim(x) else [x], self._features)
            for x in as_values(situation, self._features)
        ]
        if len(rows) != self._n_actions or len(set(map(len, rows))) > 1:
            raise ValueError(
                f"With per_action, a situation is {self._n_actions} rows of one length, got "
                f"the lengths {list(map(len, rows))}."
            )
        return [value for row in rows for value in row]

    @property
    def _has_rows(self) -> bool:
        """Whether there is a situation, and it has a row for each action."""
        return self._per_action and self._features != ()

    @property
    def _situation_rows(self) -> int:
        return self._n_actions if self._has_rows else 1

    @property
    def _situation_length(self) -> int:
        return len(self.features) * self._situation_rows

    def _alias(self) -> Self:
        """Return another object on the same memory."""
        twin = object.__new__(type(self))
        twin.__setstate__(self.__getstate__())
        return twin

    def _newborn(self) -> Self:
        child = self._alias()
        child._allocate(self._features, self._split_stream())
        return child

    def _split_stream(self) -> int:
        return int(split(self._block["stream"][np.newaxis], 0))

    def _allocate(self, features: Features, seed: int) -> None:
        self._set_features(features)
        self._block = self._new_block()
        self._block["stream"]["state"] = seed
        self._initialize()

    def _set_features(self, features: Features) -> None:
        self._features = features
        self._pack = _refuse_to_pack if features is None else _packer(self._situation_length)

    def _fix_features(self, features: Features) -> None:
        """Take on these features, unless the learner knows its own."""
        if features is not None and self._features is None:
            before = self._block
            self._allocate(features, before["stream"]["state"].item())
            self._take_fields(before, "tally", "frozen")

    def _take_fields(self, source: Block, *names: str) -> None:
        for name in names:
            self._block[name] = source[name]

    def _require_compatible(self, parents: Sequence[Self]) -> None:
        for parent in parents:
            if not isinstance(parent, RecordLearner) or parent._kind != self._kind:
                raise TypeError(
                    f"A parent must be a {type(self).__name__}, such as agent.learner, "
                    f"got {parent!r}."
                )
            if parent._structure() != self._structure():
                raise ValueError(
                    f"A parent must have {self._structure()}, not {parent._structure()}."
                )
        if any((x._n_actions, x._features) != (self._n_actions, self._features) for x in parents):
            require_alike([(x._n_actions, x._features) for x in (self, *parents)])


def as_reward(amount: Any) -> float:
    """Return a reward as a float, or raise an error that names its fault."""
    try:
        return math.ldexp(amount, 0)  # unlike float(), this refuses text
    except (TypeError, OverflowError):
        refuse_reward(amount)


@functools.cache
def _packer(length: int) -> Callable[..., bytes]:
    """Return a function that packs so many numbers. It refuses text, and any other length."""
    return struct.Struct(f"{length}d").pack


def _refuse_to_pack(*values: Any) -> bytes:
    raise struct.error("The number of features is not known yet.")
