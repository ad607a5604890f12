"""The names or numbers that a user gives to a rule learner's actions."""

import itertools
from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple, Self

from mesa_layered._core import checks
from mesa_layered.learners._validation import LARGEST, UNFIT
from mesa_layered.learners._value_learner import MAX_ACTIONS


class Actions(NamedTuple):
    """The actions of a rule learner.

    Attributes:
        total: How many there are. It is 0 for a learner that only chooses among options.
        labels: The user's name or number for each, or nothing.
        levels: The number that each stands for if they are ordered, or else nothing.
    """

    total: int
    labels: tuple[str | float, ...]
    levels: tuple[float, ...]

    @classmethod
    def of(cls, n_actions: Any, actions: Any, ordered: Any) -> Self:
        """Check the arguments of `RuleLearner` that have these names."""
        if isinstance(n_actions, Iterable):
            raise TypeError(f"n_actions is a count. Give their names as actions={n_actions!r}.")
        labels = () if actions is None else _checked_labels(actions)
        total = len(labels)
        if n_actions is not None:
            total = checks.whole_number("n_actions", n_actions, 1, MAX_ACTIONS)
        if labels and total != len(labels):
            raise ValueError(f"n_actions is {total}, but the actions are {list(labels)}.")
        if not checks.flag("ordered", ordered):
            return cls(total, labels, ())
        if not total:
            raise ValueError("With ordered=True, give n_actions or actions.")
        is_numeric = labels and not isinstance(labels[0], str)
        return cls(total, labels, tuple(map(float, labels if is_numeric else range(total))))

    @property
    def names(self) -> tuple[str, ...]:
        """What a rule calls each action."""
        labels = self.labels or range(self.total)
        return tuple(x if isinstance(x, str) else f"action {x:.12g}" for x in labels)


def _checked_labels(actions: Any) -> tuple[str | float, ...]:
    if not isinstance(actions, Iterable) or isinstance(actions, UNFIT):
        raise TypeError(f"actions must be a list of names or of numbers, got {actions!r}.")
    labels = tuple(itertools.islice(actions, MAX_ACTIONS + 1))
    checks.whole_number("The number of actions", len(labels), 1, MAX_ACTIONS)
    if all(isinstance(label, str) for label in labels):
        labels = tuple(map(str, labels))
    else:
        name = "An action, unless all are text,"
        for label in labels:
            checks.number(name, label, -LARGEST, LARGEST)
        labels = tuple(int(x) if isinstance(x, Integral) else float(x) for x in labels)
    if len(set(labels) - {""}) < len(labels):
        raise ValueError(f"Each action needs a name or a number of its own, got {list(labels)}.")
    return labels
