"""Changing a model from outside once it is made: for ablation, tuning and frozen tests."""

import dataclasses
import itertools
import weakref
from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeAlias

import mesa

from mesa_layered import checks, saved
from mesa_layered.evolution import Hooks, InnerGA, OuterGA
from mesa_layered.experiments.learned import Learned, teach
from mesa_layered.experiments.parts import learners_of, parts_of
from mesa_layered.layers import LayerStack

ForLearners: TypeAlias = Callable[[str, Any], None]
_GAS = {"InnerGA": InnerGA, "OuterGA": OuterGA}


class Change(Protocol):
    """Something done to each model of a policy. Its stacks are put back after the run."""

    def __call__(self, model: mesa.Model) -> ForLearners | None:
        """Change a new model. Perhaps return what to do to each learner, now and at its birth."""


class Changed:
    """A model with its changes made, and kept up as agents are born."""

    def __init__(self, model: mesa.Model, changes: tuple[Change, ...]) -> None:
        self._model, self._seen = model, weakref.WeakSet[Any]()
        stacks = parts_of(model, LayerStack).values() if changes else ()
        self._stacks = [(stack, stack.layers, stack.frozen) for stack in stacks]
        try:
            self._for_learners = [work for change in changes if (work := change(model))]
            self.keep_up()
        except BaseException:
            self.undo()
            raise

    def keep_up(self) -> None:
        """Deal with the learners that have appeared since the last call."""
        for group, learner in learners_of(self._model) if self._for_learners else ():
            if learner not in self._seen:
                self._seen.add(learner)
                for work in self._for_learners:
                    work(group, learner)

    def undo(self) -> None:
        """Put the stacks back, since other models may share them."""
        for stack, layers, frozen in self._stacks:
            stack.layers, stack.frozen = layers, frozen


@dataclasses.dataclass(frozen=True)
class Teach:
    """Gives a model what another has learned. If ``frozen``, blank newborns get it too."""

    learned: Learned
    frozen: bool
    source: str = "what was learned"

    def __call__(self, model: mesa.Model) -> ForLearners | None:
        """See `Change`."""
        with saved.blaming(self.source):
            teach(model, self.learned)
        for stack in parts_of(model, LayerStack).values():
            stack.frozen = self.frozen
        lessons = {group: itertools.cycle(data) for group, data in self.learned["learners"].items()}

        def freeze(group: str, learner: Any) -> None:
            if not learner.size and group in lessons:
                learner.load_data(next(lessons[group]))
            learner.frozen = True

        return freeze if self.frozen else None


@dataclasses.dataclass(frozen=True)
class Without:
    """Takes out some kinds of GA, and with ``learning`` freezes each learner as it is born."""

    gas: tuple[type, ...]
    learning: bool = False

    def __call__(self, model: mesa.Model) -> ForLearners | None:
        """See `Change`."""
        for hooks in parts_of(model, Hooks).values():
            hooks.rearrange(lambda hook: None if isinstance(hook, self.gas) else hook)
        return _keep_as_born if self.learning else None


def _keep_as_born(group: str, learner: Any) -> None:
    learner.frozen = True


@dataclasses.dataclass(frozen=True)
class Adjust:
    """Sets things such as ``learner.exploration``, ``InnerGA.every`` or ``OuterGA.mutation``."""

    settings: Mapping[str, Any]

    def __call__(self, model: mesa.Model) -> ForLearners | None:
        """See `Change`."""
        by_part: dict[str, dict[str, Any]] = {}
        for dotted, value in self.settings.items():
            part, _, name = dotted.partition(".")
            by_part.setdefault(checks.one_of("part", part, ["learner", *_GAS]), {})[name] = value
        for hooks in parts_of(model, Hooks).values():
            hooks.rearrange(lambda hook: _replace(hook, by_part.get(type(hook).__name__, {})))

        def adjust(group: str, learner: Any) -> None:
            learner.preset = _replace(learner.preset, by_part["learner"])

        return adjust if "learner" in by_part else None

    def finds_its_parts(self, model: mesa.Model) -> bool:
        """Tell whether a model has everything that these settings name."""
        parts = {type(h).__name__ for x in parts_of(model, Hooks).values() for h, _ in x.timetable}
        parts |= {"learner" for _ in learners_of(model)}
        return {dotted.partition(".")[0] for dotted in self.settings} <= parts


def _replace(settings: Any, changes: dict[str, Any]) -> Any:
    for name in changes:
        fields = [field.name for field in dataclasses.fields(settings)]
        checks.one_of(f"setting of {type(settings).__name__}:", name, fields)
    return dataclasses.replace(settings, **changes) if changes else settings
