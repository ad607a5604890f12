"""Finding what learns in any model: its agents' learners, its hooks and its stacks."""

import functools
from collections.abc import Iterator
from typing import Any, TypeVar

import mesa

Part = TypeVar("Part")


def learners_of(model: mesa.Model) -> Iterator[tuple[str, Any]]:
    """Yield each learner with its group, such as ``"Sheep.learner"``."""
    for owner in _owners(model):
        for name, value in vars(owner).items():
            if is_learner(value.__class__):
                yield f"{type(owner).__name__}.{name}", value


def by_group(model: mesa.Model) -> dict[str, list[Any]]:
    """Return the learners of each group."""
    groups: dict[str, list[Any]] = {}
    for group, learner in learners_of(model):
        groups.setdefault(group, []).append(learner)
    return groups


def parts_of(model: mesa.Model, kind: type[Part]) -> dict[str, Part]:
    """Return each distinct attribute of a kind that the model, its agents or their classes have."""
    found: dict[int, tuple[str, Part]] = {}
    owners = _owners(model)
    classes = dict.fromkeys(base for owner in owners for base in type(owner).__mro__)
    for owner in (*owners, *classes):
        for name, value in vars(owner).items():
            if isinstance(value, kind):
                found.setdefault(id(value), (name, value))
    parts: dict[str, Part] = {}
    for name, part in found.values():
        parts[f"{name}_{len(parts) + 1}" if name in parts else name] = part
    return parts


def _owners(model: mesa.Model) -> list[Any]:
    # Mesa's own list, since a world may make more agents when its `agents` is read.
    return [model, *mesa.Model.agents.fget(model)]


@functools.cache
def is_learner(kind: type) -> bool:
    """Tell whether a class acts, learns and can be saved, as a `Learner` does."""
    return all(hasattr(kind, name) for name in ("act", "reward", "to_data", "load_data"))
