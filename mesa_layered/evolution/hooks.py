"""Running GAs and other functions at their times, from a model's own ``step``."""

from collections.abc import Callable
from typing import Any, Self, TypeAlias

import mesa
import numpy as np
import pandas as pd

from mesa_layered._core import checks
from mesa_layered._core.copying import deepcopy_with_functions
from mesa_layered._core.streams import draw_seed
from mesa_layered._core.supervision import current_supervisor
from mesa_layered.evolution.base import Generation, GeneticAlgorithm
from mesa_layered.evolution.lives import Lives
from mesa_layered.evolution.records import COLUMNS, Recorder

Hook: TypeAlias = GeneticAlgorithm | Callable[[Any], object]


class Hooks:
    """Runs hooks in the order given, each every so many steps, and records each generation.

    Keep it on the model, and call `step` at the end of the model's own.

    Args:
        model: The model. Its ``rng`` is drawn from once, unless ``rng`` is given.
        *hooks: An `InnerGA`, an `OuterGA`, or a function ``f(model)`` to call at every step.
        record_every: Steps between records of a population that has no `OuterGA`.
        rng: A NumPy generator or an integer that seeds the hooks' own generator.

    Attributes:
        steps: How many steps have ended.
        timetable: Each hook with its period, in the order in which they run. See `add`.
    """

    def __init__(
        self,
        model: mesa.Model,
        *hooks: Hook,
        record_every: int = 100,
        rng: np.random.Generator | int | None = None,
    ) -> None:
        if not isinstance(model, mesa.Model):
            raise TypeError(f"The first argument of Hooks must be the model, got {model!r}.")
        self.model = model
        self.steps = 0
        self._record_every = checks.whole_number("record_every", record_every, 1)
        self._rng = np.random.default_rng(
            draw_seed(checks.generator(model.rng if rng is None else rng))
        )
        self.timetable: tuple[tuple[Hook, int], ...] = ()
        # No hook but `_looked_besides` is due before this step, which spares most steps a search.
        self._next_look = 0
        self._looked_besides: GeneticAlgorithm | None = None
        self._after_gas = 0  # hooks from here on find the generation in the records
        self._recorders: dict[tuple[Any, str], Recorder] = {}
        self._lives: dict[tuple[Any, str], Lives] = {}
        for hook in hooks:
            self.add(hook)

    def add(self, hook: Hook, *, every: int | None = None) -> None:
        """Add a hook after the others. A function runs ``every`` so many steps, by default 1."""
        self._next_look = 0
        if not isinstance(hook, GeneticAlgorithm):
            if isinstance(hook, type) or not callable(hook):
                raise TypeError(
                    "A hook must be an InnerGA(...), an OuterGA(...) or a function that takes "
                    f"the model, got {hook!r}."
                )
            period = checks.whole_number("every", 1 if every is None else every, 1)
            self.timetable += ((hook, period),)
            return
        if every is not None:
            raise TypeError(f"Give every={every} to the {type(hook).__name__} itself.")
        recorder = self._recorders.setdefault(
            (hook.agents, hook.learner), Recorder(hook.agents, hook.learner, self._record_every)
        )
        altered = current_supervisor().alter(hook)
        if hook.has_generations:
            recorder.every = (altered or hook).every
            self._lives.setdefault((hook.agents, hook.learner), Lives())
        if isinstance(hook.agents, type):  # a function may need a model that is fully made
            recorder.watch(self.model)
        if altered is not None:
            self.timetable += ((altered, altered.every),)
            self._after_gas = len(self.timetable)

    def rearrange(self, change: Callable[[Hook], Hook | None]) -> None:
        """Put ``change(hook)`` in the place of each hook, or take it out if that is None."""
        timetable, self.timetable, self._after_gas = self.timetable, (), 0
        for hook, every in timetable:
            if (new := change(hook)) is not None:
                self.add(new, every=None if isinstance(new, GeneticAlgorithm) else every)

    def checkpoint(self) -> dict[str, Any]:
        """Describe what later steps depend on, in what JSON can hold. Records are left out."""
        lives = [each.to_data() for each in self._lives.values()]
        return {"steps": self.steps, "rng": self._rng.bit_generator.state, "lives": lives}

    def resume(self, checkpoint: dict[str, Any]) -> None:
        """Go on from a `checkpoint`."""
        self._rng.bit_generator.state = checkpoint["rng"]
        self.steps, self._next_look = checks.whole_number("steps", checkpoint["steps"], 0), 0
        self._lives = dict(zip(self._lives, map(Lives.from_data, checkpoint["lives"]), strict=True))

    @property
    def records(self) -> pd.DataFrame:
        """A row for each generation of each population that has a GA."""
        rows = [row for recorder in self._recorders.values() for row in recorder.rows()]
        frame = pd.DataFrame(rows, columns=list(COLUMNS))
        return frame.sort_values("step", kind="stable", ignore_index=True)

    def step(self) -> None:
        """End a step: run the hooks that are due."""
        for recorder in self._recorders.values():
            recorder.watch(self.model)
        if not self.steps:
            for hook, _ in self.timetable:
                if isinstance(hook, GeneticAlgorithm):
                    hook.start(self.model)
        self.catch_up(1, None)

    def quiet_steps(self, besides: GeneticAlgorithm | None) -> int:
        """Count the steps up to and including the next at which something is due.

        A compiled loop that runs the first hook, ``besides``, itself may take that many steps
        at once. It then calls `catch_up`.
        """
        periods = [every for hook, every in self.timetable if hook is not besides]
        periods += [recorder.every for recorder in self._recorders.values()]
        return min([every - self.steps % every for every in periods], default=2**62)

    def catch_up(self, steps: int, besides: GeneticAlgorithm | None) -> None:
        """End the steps that a compiled loop took, at most `quiet_steps` of them."""
        self.steps += steps
        if self.steps >= self._next_look or besides is not self._looked_besides:
            self._run_due(besides)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        functions = [hook for hook, _ in self.timetable] + [x for x, _ in self._recorders]
        return deepcopy_with_functions(self, functions, memo)

    def _run_due(self, besides: GeneticAlgorithm | None) -> None:
        self._next_look, self._looked_besides = self.steps + self.quiet_steps(besides), besides
        outcomes = self._run(self.timetable[: self._after_gas], besides)
        for population, recorder in self._recorders.items():
            if self.steps % recorder.every == 0:
                recorder.record(self.model, self.steps, outcomes.get(population))
        self._run(self.timetable[self._after_gas :], besides)

    def _run(
        self, timetable: tuple[tuple[Hook, int], ...], besides: GeneticAlgorithm | None
    ) -> dict[tuple[Any, str], Generation]:
        outcomes = {}
        for hook, every in timetable:
            if self.steps % every or hook is besides:
                continue
            if not isinstance(hook, GeneticAlgorithm):
                hook(self.model)
                continue
            population = hook.agents, hook.learner
            if outcome := hook.run(self.model, self.steps, self._rng, self._lives.get(population)):
                outcomes[population] = outcome
        return outcomes
