"""Keeping every learner, stack and GA of one run under the experiment's control."""

import contextlib
import dataclasses
import sys
import traceback
import uuid
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import mesa

from mesa_layered._core import saved
from mesa_layered._core.supervision import SUPERVISOR, Supervised, Supervisor
from mesa_layered.evolution import InnerGA
from mesa_layered.experiments._discovery import Found, Inventory, any_position
from mesa_layered.experiments._execution.locator import Locator
from mesa_layered.experiments._execution.overrides import GAS, Overrides, Preload, with_settings
from mesa_layered.experiments._execution.own_learners import OwnLearners
from mesa_layered.experiments._user_code import (
    ABSENT,
    ExperimentError,
    is_library_file,
    set_or_delete,
    subclasses_of,
)
from mesa_layered.experiments.model_interface import agents_of
from mesa_layered.experiments.policy_state import (
    Dealer,
    PolicyState,
    needs_saved_state,
    stack_name,
)
from mesa_layered.layers import LayerStack
from mesa_layered.learners import RuleLearner

BREEDING_LEARNER = "breeding learner"
"""The name, among a run's examples, of a learner that has an inner GA with no hook."""


class RunSupervisor(Supervisor):
    """Applies overrides to each part before its first use, and undoes what would outlive the run.

    Args:
        overrides: What to apply.
        observing: Whether to look for the model's parts even if there is nothing to apply.
        saving: Whether `learned` will be called, so that each learner that acts must be found.
        on_stack: Gets each stack that the model keeps, with its name, before its first use.

    Attributes:
        model: The model, from before its constructor runs.
        examples: A learner, a GA of each kind and a stack that the run has had, by their names.
    """

    def __init__(
        self,
        overrides: Overrides,
        *,
        observing: bool = False,
        saving: bool = False,
        on_stack: Callable[[LayerStack, str], object] | None = None,
    ) -> None:
        self.token, self.keeps_frozen = uuid.uuid4().int, overrides.keeps_frozen
        self.model: Any = None
        self.examples: dict[str, Any] = {}
        self.is_busy = bool(overrides) or observing or saving
        self._overrides, self._saving, self._on_stack = overrides, saving, on_stack
        self._dealers = [(x, Dealer(x.state)) for x in (overrides.file, overrides.trained) if x]
        self._is_built = False
        self._undo = contextlib.ExitStack()
        self._fault: ExperimentError | None = None
        self._locator = Locator()
        # Parts that were used before the model had put them anywhere, with the line that did so.
        self._unplaced: dict[int, tuple[Any, str]] = {}
        # The last learners of each group, by their owners, in case the group dies out.
        self._latest: dict[str, dict[int, Found]] = {}
        self._inborn_sizes: dict[str, set[int]] = {}
        self._protected: dict[int, LayerStack] = {}
        self._classes: dict[type, dict[str, Any]] | None = None
        self._own = OwnLearners(self)

    @contextlib.contextmanager
    def active(self, own_classes: Iterable[type] = ()) -> Iterator[None]:
        """Be the supervisor in a ``with`` block, also of learners of the user's own classes."""
        reset = SUPERVISOR.set(self)
        try:
            with self._own.reporting(own_classes):
                yield
        finally:
            SUPERVISOR.reset(reset)

    def undo(self) -> None:
        """Put back the parts that the model shares with other runs, such as those on a class."""
        self._undo.close()
        for kind, before in (self._classes or {}).items():
            for name, value in list(vars(kind).items()):
                if value is not before.get(name) and self._is_made_here(value):
                    set_or_delete(kind, name, before.get(name, ABSENT))

    def note_new_learner(self) -> int:
        """See `Supervisor`. The learner may be about to go onto a class."""
        if self._classes is None:
            kinds = (*subclasses_of(mesa.Agent), *type(self.model).__mro__)
            self._classes = {kind: dict(vars(kind)) for kind in kinds}
        return self.token

    def protect(self, stack: LayerStack) -> None:
        """See `Supervisor`. A shared stack may keep its first training, but no later change."""
        if stack._made_in != self.token and stack.trained:
            self._remember(stack)

    def alter(self, ga: Any) -> Any:
        """See `Supervisor`."""
        name = next((name for name, kind in GAS.items() if isinstance(ga, kind)), type(ga).__name__)
        self.examples.setdefault(name, ga)
        if isinstance(ga, self._overrides.without):
            return None
        return with_settings(ga, self._overrides.settings_of(name))

    def prepare(self, part: Any) -> None:
        """See `Supervisor`."""
        is_new = id(part) not in self._unplaced
        if is_new:
            self._adopt(part)
        if self._own.depth:  # it is inside a user's own learner, which saves and loads it
            self._mark_prepared(part)
        elif not self._needs_place(part):
            self._apply(Found(part, []), is_used=True)
        else:
            inventory = self._locator.locate(
                part, self.model, is_built=self._is_built, thoroughly=is_new
            )
            if is_new:
                self._unplaced[id(part)] = part, "" if part in inventory else _users_line()
            self._apply_to_all(inventory)

    def end_construction(self) -> None:
        """Prepare the parts that the model starts with."""
        if self.is_busy:
            self._apply_to_all(inventory := Inventory(self.model))
            if inventory.learners or inventory.stacks:
                self._require_fit(inventory, only_stacks=True)
        self._is_built = True
        self.end_step()

    def end_step(self) -> None:
        """Raise any fault of the step, even one that the model has caught."""
        if not self.is_busy and self._fault is None:
            return
        if self._unplaced:
            self._apply_to_all(Inventory(self.model))
        for part, line in self._unplaced.values():
            if not isinstance(part, LayerStack):
                self._refuse(
                    f"The {type(part).__name__} that acts at {line} cannot be saved or loaded, as "
                    f"{type(self.model).__name__} does not keep it. Keep it in an attribute of "
                    "the model, of an agent or of their classes, or in a list or dict there."
                )
        self._unplaced = {}
        self._locator.end_step()
        if self._fault is not None:
            raise self._fault
        for group, latest in self._latest.items():
            self._latest[group] = {k: x for k, x in latest.items() if _is_alive(x)} or latest

    def end_run(self) -> None:
        """Refuse a run that has ignored its saved policy, or in which a learner has escaped."""
        if not self.is_busy:
            return
        inventory = Inventory(self.model)
        self._require_fit(inventory)
        if not self.keeps_frozen:
            return
        inventory.require_complete_learners()
        for found in inventory.learners:
            learner = found.part
            is_unseen = self._is_from_this_run(learner) and not self._is_prepared(learner)
            if is_unseen and not learner.frozen and learner.tally.rewards:
                self._refuse(
                    f"{found.home.label} has learned outside the experiment's control. Make and "
                    "use learners in the thread that steps the model."
                )

    def learned(self) -> PolicyState:
        """Return what the model has learned. A group that has died out is as it last was."""
        departed = [found for latest in self._latest.values() for found in latest.values()]
        return PolicyState.of(Inventory(self.model), departed)

    def _adopt(self, part: Any) -> None:
        """Make sure that no run inherits what a learner has learned in another."""
        if isinstance(part, LayerStack) or self._is_made_here(part):
            return
        if not self._is_from_this_run(part) and not part.frozen:
            self._refuse(
                f"The {type(part).__name__} that acts at {_users_line()} was made in an earlier "
                "run, so runs would not be independent. Let each model make its own learners."
            )
        self._undo.callback(_put_back, part, part.copy(), part.frozen)

    def _remember(self, stack: LayerStack) -> None:
        if id(stack) not in self._protected:
            self._protected[id(stack)] = stack
            self._undo.callback(setattr, stack, "__dict__", dict(vars(stack)))

    def _is_made_here(self, learner: Any) -> bool:
        if isinstance(learner, Supervised):
            return learner._made_in == self.token
        return learner in self._own.made

    def _is_from_this_run(self, learner: Any) -> bool:
        """Tell whether a learner was made in this run, or outside any."""
        return not isinstance(learner, Supervised) or learner._made_in in (0, self.token)

    def _is_prepared(self, part: Any) -> bool:
        if isinstance(part, Supervised | LayerStack):
            return part._prepared_in == self.token
        return part in self._own.prepared

    def _mark_prepared(self, part: Any) -> None:
        self._unplaced.pop(id(part), None)
        if isinstance(part, Supervised | LayerStack):
            part._prepared_in = self.token
        else:
            self._own.prepared.add(part)
        if self.keeps_frozen and not isinstance(part, LayerStack):
            part.frozen = True

    def _needs_place(self, part: Any) -> bool:
        if isinstance(part, LayerStack):
            return bool(self._dealers or self._overrides.edits or self._on_stack)
        return self._saving or (bool(self._dealers) and not self._has_inherited(part))

    def _has_inherited(self, learner: Any) -> bool:
        """Tell whether a newborn has its knowledge from others, and so needs none from a file."""
        return self._is_built and learner.size > 0 and learner.tally.births > 0

    def _is_as_founders(self, found: Found) -> bool:
        """Tell whether a learner is blank, or is seeded as the first of its group were."""
        sizes = self._inborn_sizes.setdefault(any_position(found.home.label), set())
        if not (self._is_built and sizes):
            sizes.add(found.part.size)
        return found.part.size in sizes or not found.part.size

    def _apply_to_all(self, inventory: Inventory) -> None:
        for found in (*inventory.learners, *inventory.stacks):
            if id(found.part) in self._unplaced:
                self._apply(found, is_used=True)
            elif not self._is_prepared(found.part) and self._is_from_this_run(found.part):
                self._adopt(found.part)
                self._apply(found, is_used=False)

    def _apply(self, found: Found, *, is_used: bool) -> None:
        part = found.part
        if isinstance(part, LayerStack):
            is_complete = self._apply_to_stack(found)
        else:
            is_complete = self._apply_to_learner(found)
        if is_complete:
            self._mark_prepared(part)
        elif is_used:
            preload, dealer = self._dealers[-1]
            self._refuse(f"Cannot load {preload.source}: {dealer.misfit(self.model, [found])}")

    def _apply_to_learner(self, found: Found) -> bool:
        """Return False if a test has no saved learner for it."""
        learner = found.part
        self.examples.setdefault("learner", learner)
        if self.keeps_frozen:
            learner.frozen = True
        is_complete = True
        if self._dealers and not self._has_inherited(learner) and self._is_as_founders(found):
            is_complete = self._load(found, *self._dealers[-1])
        if settings := self._overrides.settings_of("learner"):
            if not dataclasses.is_dataclass(getattr(learner, "preset", None)):
                self._refuse(f"A {type(learner).__name__} has no preset for learner.* to change.")
            learner.preset = with_settings(learner.preset, settings)
        if isinstance(learner, RuleLearner) and learner.preset.breeding:
            self.examples.setdefault(BREEDING_LEARNER, learner)
            if InnerGA in self._overrides.without:
                learner.preset = dataclasses.replace(learner.preset, breeding=False)
        if self._saving and found.places:
            group = self._latest.setdefault(any_position(found.home.label), {})
            group[id(found.home.owner)] = found
        return is_complete

    def _apply_to_stack(self, found: Found) -> bool:
        """Return False if a test has no saved stack for it."""
        stack, overrides = found.part, self._overrides
        if not found.places:
            return True
        if overrides:
            self._remember(stack)
        self.examples.setdefault("stack", stack)
        is_complete = self._load(found, *self._dealers[0]) if overrides.file else True
        for edit in overrides.edits:
            stack.layers = edit(stack, any_position(stack_name(found))).layers
        if overrides.trained:
            is_complete = self._load(found, *self._dealers[-1])
        if self._on_stack:
            self._on_stack(stack, any_position(stack_name(found)))
        return is_complete

    def _load(self, found: Found, preload: Preload, dealer: Dealer) -> bool:
        is_newborn = isinstance(owner := found.home.owner, mesa.Agent) and self._is_built
        turn = self._locator.birth_number(owner) if is_newborn else None
        data = dealer.deal(found, turn, training=self._is_built and not preload.frozen)
        if data is None:
            return not (preload.frozen and needs_saved_state(found.part))
        with self._refusing(preload):
            found.part.load_data(data)
        if isinstance(found.part, LayerStack):
            found.part.frozen = preload.frozen
        return True

    def _require_fit(self, inventory: Inventory, *, only_stacks: bool = False) -> None:
        """Refuse a file that is for another model. A later run of training may lack any part."""
        if (file := self._overrides.file) is None or self._overrides.trained:
            return
        if not only_stacks or (file.state.stacks and inventory.stacks):
            with self._refusing(file):
                self._dealers[0][1].require_fit(self.model, inventory)

    @contextlib.contextmanager
    def _refusing(self, preload: Preload) -> Iterator[None]:
        try:
            with saved.blaming(preload.source):
                yield
        except ValueError as error:
            self._refuse(str(error))

    def _refuse(self, message: str) -> None:
        self._fault = ExperimentError(message)
        raise self._fault from None


def _put_back(learner: Any, before: Any, frozen: bool) -> None:
    learner.restore(before)
    learner.frozen = frozen
    if isinstance(learner, Supervised):
        learner._prepared_in = 0


def _is_alive(found: Found) -> bool:
    owner = found.home.owner
    return not isinstance(owner, mesa.Agent) or owner in agents_of(owner.model)


def _users_line() -> str:
    """Return the innermost line of the user's code among the calls under way."""
    for frame, line in traceback.walk_stack(sys._getframe()):
        if not is_library_file(frame.f_code.co_filename):
            return f"{frame.f_code.co_filename}, line {line}"
    return "a line of a library"
