"""What a model has learned, as plain data that can be saved and given to a fresh model."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from typing import Any

import mesa

from mesa_layered import checks, saved
from mesa_layered.experiments.loading import declared_policies
from mesa_layered.experiments.parts import by_group, learners_of, parts_of
from mesa_layered.layers import LayerStack

Learned = dict[str, Any]
"""``learners``, a list for each group, and ``stacks``, each by its attribute."""

_ONLY_STACK = "a stack"


def save_policy(model: mesa.Model, path: str | os.PathLike[str]) -> None:
    """Save what a model's learners and stacks have learned."""
    if not any((learned := learned_by(model)).values()):
        raise ValueError(f"{type(model).__name__} has no learners or stacks to save.")
    name = getattr(model, "policy", None)
    known = isinstance(name, str) and name in declared_policies(type(model))
    saved.save(path, "policy", {"policy": name if known else None, **learned})


def load_policy(model: mesa.Model, path: str | os.PathLike[str], *, frozen: bool = True) -> None:
    """Give a model what `save_policy` or `train` saved. If that fails, nothing changes.

    Saved learners are dealt in turn to the agents of their class, however many there are.
    """
    learned = read_learned(path)
    with saved.blaming(path):
        teach(model, learned)
    for part in _all_that_learns(model):
        part.frozen = frozen


@contextlib.contextmanager
def frozen(model: mesa.Model) -> Iterator[None]:
    """In a ``with`` block, let a model's learners and stacks do their best and learn nothing."""
    parts = _all_that_learns(model)
    already = [part for part in parts if part.frozen]
    for part in parts:
        part.frozen = True
    try:
        yield
    finally:
        if len(already) < len(parts):  # then those that were born frozen meanwhile learn too
            for part in [*parts, *_all_that_learns(model)]:
                part.frozen = False
        for part in already:
            part.frozen = True


def _all_that_learns(model: mesa.Model) -> list[Any]:
    return [*(x for _, x in learners_of(model)), *parts_of(model, LayerStack).values()]


def read_learned(path: str | os.PathLike[str]) -> Learned:
    """Read a saved policy, or a saved stack as the policy of a model that has one stack."""
    with saved.loading(path, "policy", "stack") as content:
        if "layers" in content:
            return {"policy": None, "learners": {}, "stacks": {_ONLY_STACK: content}}
        checks.subclass("The class of its policy", type(content["policy"] or ""), str)
        return {key: content[key] for key in ("policy", "learners", "stacks")}


def learned_by(model: mesa.Model, departed: dict[str, list[Any]] | None = None) -> Learned:
    """Describe a model's learners and stacks. ``departed`` stands in for groups that are gone."""
    groups = (departed or {}) | by_group(model)
    learners = {name: [learner.to_data() for learner in group] for name, group in groups.items()}
    stacks = {name: stack.to_data() for name, stack in parts_of(model, LayerStack).items()}
    return {"learners": learners, "stacks": stacks}


def teach(model: mesa.Model, learned: Learned, *, whole: bool = False) -> None:
    """Give a model what `learned_by` described. With ``whole``, the random streams too."""
    learners, stacks = list(learners_of(model)), parts_of(model, LayerStack)
    if _ONLY_STACK in learned["stacks"] and len(stacks) == 1:
        stacks = dict.fromkeys([_ONLY_STACK], *stacks.values())
    if not learned["stacks"].keys() <= stacks.keys() or not (
        learned["stacks"] or learned["learners"].keys() & {group for group, _ in learners}
    ):
        raise ValueError(
            f"it is for {', '.join([*learned['learners'], *learned['stacks']])}, and this "
            f"{type(model).__name__} has {', '.join([*dict(learners), *stacks]) or 'no learners'}."
        )
    if not all(learned["learners"].values()):
        raise ValueError("it has an empty group of learners.")
    lessons = {group: itertools.cycle(listed) for group, listed in learned["learners"].items()}
    taught = [(learner, learner.copy()) for group, learner in learners if group in lessons]
    layers = [(stack, stack.layers) for stack in stacks.values()]
    try:
        for group, learner in learners:
            if group in lessons:
                learner.load_data(next(lessons[group]), whole=whole)
        for name, data in learned["stacks"].items():
            stacks[name].load_data(data)
    except BaseException:
        for learner, before in taught:
            learner.restore(before)
        for stack, earlier in layers:
            stack.layers = earlier
        raise
