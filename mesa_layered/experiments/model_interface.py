"""All that a model may offer to an experiment. No other module builds, steps or reads a model.

A model is a subclass of ``mesa.Model``. Everything else is optional:

- A parameter ``rng`` or ``seed``, or a Mesa 3.5 ``scenario``, takes the seed. ``**kwargs`` may
  pass it on.
- A parameter ``simulator`` gets one of Mesa's event simulators, if the model needs one.
- ``POLICIES``, on the class or in its module, has the arguments of each policy, or lists the values
  of the parameter ``policy``. The attribute ``policy`` names the one that a model follows.
- ``read_settings(arguments)`` returns the arguments that every run is to get.
- ``lower_is_better`` lists metrics, and ``metric_ranges`` has the least and the most that each can
  be. Both are on the class.
- ``running`` becomes false when a run is over. ``step_limit`` is the most steps that this takes.
- ``datacollector``, or any other ``DataCollector``, has the metrics and their curves.
- ``history``, a DataFrame whose first column is time, has other curves in their place.
- ``checkpoint()`` and ``resume(data)`` let `train` go on from the middle of a run.
"""

import contextlib
import copy
import dataclasses
import functools
import inspect
import logging
import math
import numbers
import os
import random
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self, TypeAlias

import mesa
import numpy as np
import pandas as pd

from mesa_layered._core import checks
from mesa_layered._core.copying import copy_or_share
from mesa_layered._core.kernels import Floats
from mesa_layered.experiments._scenarios import ScenarioRecipe, scenario_base
from mesa_layered.experiments._user_code import ExperimentError, cached_by_class, import_file

ModelSource: TypeAlias = type[mesa.Model] | str
MetricSources: TypeAlias = Mapping[str, str | Callable[[Any], float]]

STEP_LIMIT = 100_000
"""The most steps in a run that is to end by itself, unless the model has a ``step_limit``."""

_MODELS_HOLD_EVENTS = hasattr(mesa.Model, "run_for")  # from Mesa 3.5 on
_LONG_RUN = 2000  # steps
_NUMBERS = (numbers.Real, np.bool_)


def model_class_from(source: ModelSource) -> type[mesa.Model]:
    """Return a model class itself, or the one that ``"path/to/model.py:Class"`` names."""
    if isinstance(source, str):
        file, _, name = source.rpartition(":")
        if not file.endswith(".py") or not os.path.isfile(file):  # noqa: PTH113
            raise ValueError(f"There is no model at {source!r}. Write path/to/model.py:Class.")
        found = vars(import_file(Path(file).resolve()))
        models = [k for k, v in found.items() if isinstance(v, type) and issubclass(v, mesa.Model)]
        source = found[checks.one_of(f"model class in {file}:", name, models)]
    checks.subclass("The model", source, mesa.Model)
    return source


def declared_policies(model_class: type) -> dict[str, Mapping[str, Any]]:
    """Return the arguments of each policy in the ``POLICIES`` of a model's class or module."""
    homes = [
        home for base in model_class.__mro__ for home in (base, sys.modules.get(base.__module__))
    ]
    declared = next((home.POLICIES for home in homes if hasattr(home, "POLICIES")), ())  # type: ignore[union-attr]
    if isinstance(declared, Mapping):
        return dict(declared)
    return {name: {"policy": name} for name in declared} if isinstance(declared, Iterable) else {}


def declared_lower_is_better(model_class: type) -> Collection[str]:
    """Return the metrics of which less is better."""
    names = getattr(model_class, "lower_is_better", ())
    return [names] if isinstance(names, str) else names


def declared_ranges(model_class: type) -> Mapping[str, tuple[float, float]]:
    """Return the least and the most that each metric can be, as far as the model says."""
    return getattr(model_class, "metric_ranges", {})


def policy_name_of(model: mesa.Model) -> str | None:
    """Return the declared policy that a model follows, if it says so."""
    name = getattr(model, "policy", None)
    return name if isinstance(name, str) and name in declared_policies(type(model)) else None


def agents_of(model: mesa.Model) -> Collection[Any]:
    """Return Mesa's own set of the agents. A world may make more when its ``agents`` is read."""
    try:
        return mesa.Model.agents.fget(model)
    except AttributeError:  # the model has not yet called super().__init__()
        return ()


@cached_by_class
def parameters_of(model_class: type) -> Mapping[str, inspect.Parameter]:
    """Return a model's named parameters, with those of the bases that ``**kwargs`` may reach."""
    found: dict[str, inspect.Parameter] = {}
    for base in model_class.__mro__[: model_class.__mro__.index(mesa.Model)]:
        if "__init__" in vars(base):
            found = _own_parameters(base) | found
            if not takes_any_name(base):
                break
    return found


@cached_by_class
def takes_any_name(model_class: type) -> bool:
    """Tell whether a model's constructor has ``**kwargs``."""
    return any(p.kind is p.VAR_KEYWORD for p in inspect.signature(model_class).parameters.values())


@cached_by_class
def _own_parameters(model_class: type) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(model_class).parameters.values()
    return {p.name: p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}


class WatchedName(str):
    """A keyword that notices when code looks it up, which shows that ``**kwargs`` was read."""

    was_read = False

    def __eq__(self, other: object) -> bool:
        is_equal = str.__eq__(self, other) is True
        self.was_read |= is_equal
        return is_equal

    __hash__ = str.__hash__


@dataclasses.dataclass(frozen=True)
class Recipe:
    """How to make a model with certain arguments, for any seed. `Builder` finds that out.

    Attributes:
        model_class: The model.
        arguments: What its constructor gets.
        seed_name: The parameter that takes the seed, or None if there is none.
        scenario: How to make its scenario, if it gets one.
        simulator_class: The event simulator that it needs, if any.
    """

    model_class: Any
    arguments: Mapping[str, Any]
    seed_name: str | None = None
    scenario: ScenarioRecipe | None = None
    simulator_class: Any = None

    @property
    def unconfirmed(self) -> list[str]:
        """The arguments that go into ``**kwargs``, where nothing may ever read them."""
        return [name for name in self.arguments if name not in _own_parameters(self.model_class)]

    def but(self, **changes: Any) -> Self:
        """Return a recipe with some changes."""
        return dataclasses.replace(self, **changes)

    def keywords(self, seed: int) -> dict[str, Any]:
        """Return the keywords for one model. Each is a copy, since a run may change it."""
        keywords = {name: copy_or_share(value) for name, value in self.arguments.items()}
        if self.simulator_class is not None:
            keywords["simulator"] = self.simulator_class()
        if self.scenario is not None:
            values = {name: copy_or_share(value) for name, value in self.scenario.values.items()}
            keywords["scenario"] = self.scenario.make(values, seed)
        if self.seed_name is not None and self.seed_name != "scenario":
            keywords[self.seed_name] = seed
        return keywords


class Builder:
    """Finds out how a model takes its seed and its settings, by trial where no signature says.

    Args:
        model_class: The model.
        trial: Gives the context in which each model is made that is only tried.
    """

    def __init__(
        self,
        model_class: type[mesa.Model],
        trial: Callable[[], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext,
    ) -> None:
        self._trial = trial
        self._model_class, self._parameters = model_class, parameters_of(model_class)
        self._scenarios: dict[str, ScenarioRecipe] = {}
        self._seed_name: str | None = None

    def recipe(self, arguments: Mapping[str, Any]) -> Recipe:
        """Return the recipe for some arguments.

        Raises:
            ValueError: The model has no parameter or field for one of them.
        """
        arguments = getattr(self._model_class, "read_settings", dict)(dict(arguments))
        own, recipe = _own_parameters(self._model_class), Recipe(self._model_class, arguments)
        takes_scenario = self._takes_scenario(arguments)
        self._seed_name = self._seed_name or self._find_seed_name(recipe, takes_scenario)
        recipe = recipe.but(seed_name=self._seed_name)
        has_fields = "scenario" in arguments or arguments.keys() - self._parameters.keys()
        if recipe.seed_name == "scenario" or (takes_scenario and "scenario" in own and has_fields):
            recipe = self._with_scenario(recipe)
        if not takes_any_name(self._model_class):
            for name in recipe.arguments:
                checks.one_of("setting", name, self.setting_names(recipe))
        return self._with_simulator(recipe)

    def setting_names(self, recipe: Recipe) -> list[str]:
        """Return the settings that the model is known to have."""
        fields = recipe.scenario.defaults if recipe.scenario else ()
        return [*(name for name in self._parameters if name not in ("rng", "seed")), *fields]

    def _takes_scenario(self, arguments: Mapping[str, Any]) -> bool:
        """Tell whether the model has a parameter for one of Mesa's scenarios."""
        if "scenario" not in self._parameters or (base := scenario_base()) is None:
            return False
        value = arguments.get("scenario", self._parameters["scenario"].default)
        return value is None or value is inspect.Parameter.empty or isinstance(value, base)

    def _find_seed_name(self, recipe: Recipe, takes_scenario: bool) -> str | None:
        """Return the parameter that seeds the model, by trial if there are several candidates."""
        own = _own_parameters(self._model_class)
        scenario = ["scenario"] if takes_scenario else []
        names: list[str] = [name for name in ("rng", "seed") if name in own] or [
            x for x in scenario if x in own
        ]
        if not names and takes_any_name(self._model_class):
            inherited = [name for name in ("rng", "seed") if name in self._parameters]
            names = list(dict.fromkeys([*inherited, *scenario, "rng", "seed"]))
        if len(names) < 2:
            return next(iter(names), None)
        read = []
        for name in names:
            trial = recipe.but(seed_name=(watched := WatchedName(name)))
            trial = self._with_simulator(
                self._with_scenario(trial) if name == "scenario" else trial
            )
            if (model := self._try(trial)) is not None and watched.was_read:
                first, again, other = map(
                    _random_states, (model, self._try(trial), self._try(trial, 1))
                )
                if any(first[key] == again.get(key) != other.get(key) for key in first):
                    return name
                read.append(name)
        return [*read, *names][0]  # its runs will show any fault, or that the seed changes nothing

    def _with_scenario(self, recipe: Recipe) -> Recipe:
        """Move the settings that belong to the scenario into it."""
        arguments = dict(recipe.arguments)
        if (given := arguments.pop("scenario", None)) is not None:
            scenario = ScenarioRecipe.like(given)
        else:
            direct = {name: arguments[name] for name in arguments if name in self._parameters}
            if (key := repr(direct)) not in self._scenarios:
                self._scenarios[key] = ScenarioRecipe.like(self._own_scenario(direct))
            scenario = self._scenarios[key]
        names = [x for x in scenario.defaults if x in arguments and x not in self._parameters]
        scenario = scenario.with_settings({name: arguments.pop(name) for name in names})
        return recipe.but(arguments=arguments, scenario=scenario)

    def _own_scenario(self, arguments: Mapping[str, Any]) -> Any:
        """Return the scenario that the model has when it is given none."""
        if (model := self._try(Recipe(self._model_class, arguments))) is not None:
            return model.scenario
        base, annotation = scenario_base(), self._parameters["scenario"].annotation
        if isinstance(annotation, type) and issubclass(annotation, base):
            return annotation()
        modules = (sys.modules.get(kind.__module__) for kind in self._model_class.__mro__)
        known = (x for module in filter(None, modules) for x in vars(module).values())
        kinds = {x for x in known if isinstance(x, type) and issubclass(x, base) and x is not base}
        kinds = {kind for kind in kinds if kind.__name__ in str(annotation)} or kinds or {base}
        if len(kinds) > 1:
            raise ValueError(
                f"{self._model_class.__name__} cannot be made without a scenario. Give one as the "
                "setting scenario, or annotate the parameter with its class."
            )
        return kinds.pop()()

    def _with_simulator(self, recipe: Recipe) -> Recipe:
        """Add an event simulator, if the model cannot be made without one."""
        parameter = self._parameters.get("simulator")
        if parameter is None or "simulator" in recipe.arguments or self._try(recipe) is not None:
            return recipe
        simulators = sys.modules.get("mesa.experimental.devs")
        name = "DEVSimulator" if "DEVSimulator" in str(parameter.annotation) else "ABMSimulator"
        return recipe.but(simulator_class=getattr(simulators, name, None))

    def _try(self, recipe: Recipe, seed: int = 0) -> Any:
        """Return a model made by a recipe, or None if that fails."""
        with contextlib.suppress(Exception), seeded_globals(seed), self._trial():
            return recipe.model_class(**recipe.keywords(seed))
        return None


def _random_states(model: Any) -> dict[str, str]:
    states = {}
    for name, value in getattr(model, "__dict__", {}).items():
        if isinstance(value, np.random.Generator):
            states[name] = str(value.bit_generator.state)
        elif isinstance(value, np.random.RandomState):
            states[name] = str(copy.deepcopy(value).randint(2**31, size=2))
        elif type(value) is random.Random:
            states[name] = str(hash(value.getstate()))
    return states


@contextlib.contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed the global generators, which many models draw from. Afterwards leave no trace."""
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    models = getattr(mesa.Agent, "_ids", {})  # Mesa 3.3 keeps every model that ever had an agent
    earlier = set(models)
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
        for model in models.keys() - earlier:
            del models[model]


class Simulation:
    """One model on its way through its own time.

    Args:
        recipe: How to make it.
        seed: Its seed.
        steps: The most steps to take. With None, the model has to end by itself.
        before_init: Gets the model before its constructor runs.

    Attributes:
        model: The model.
        taken: How many steps it has taken.
    """

    def __init__(
        self,
        recipe: Recipe,
        seed: int,
        steps: int | None = None,
        before_init: Callable[[Any], object] = id,
    ) -> None:
        keywords = recipe.keywords(seed)
        self.model = model = recipe.model_class.__new__(recipe.model_class)
        before_init(model)
        model.__init__(**keywords)
        self.taken, self._steps = 0, steps
        self._simulator = _simulator_of(model, keywords)
        self._is_event_driven = self._simulator is not None and not self._steps_itself(recipe, seed)
        self._follow_collector()
        # The rows of a burn-in lie a step apart.
        self._row_times = [max(self._time() - age, 0) for age in reversed(range(len(self._column)))]
        self._rows_at_start = len(self._column)

    @property
    def is_over(self) -> bool:
        """Whether the model has stopped, or has taken all its steps."""
        return not self.model.running or self.taken == self._steps

    def step(self) -> bool:
        """Let one unit of the model's time pass, unless the run is over. Tell which."""
        if self.is_over:
            return False
        if self._steps is None and self.taken >= _LONG_RUN:
            self._require_an_end()
        if self._is_event_driven:
            self._simulator.run_for(1)
        else:
            self.model.step()
        self.taken += 1
        if self._glance() != self._glanced:
            self._follow_collector()
        if (rows := len(self._column) - len(self._row_times)) > 0:
            self._row_times += [self._time()] * rows
        return True

    def random_states(self) -> dict[str, str]:
        """Return the state of each generator among the model's attributes."""
        return _random_states(self.model)

    def has_metric(self, name: str) -> bool:
        """Tell whether the model collects a column or has an attribute of a name."""
        return name in self.metric_names() or name in dir(self.model)

    def metric_names(self) -> list[str]:
        """Return the collected columns, and then the attributes that hold numbers."""
        attributes = [k for k, v in vars(self.model).items() if isinstance(v, _NUMBERS)]
        collected = [name for collector in self._collectors() for name in collector.model_vars]
        return [*dict.fromkeys([*collected, *(x for x in attributes if not x.startswith("_"))])]

    def default_metric_names(self) -> list[str]:
        """Return the columns that are the metrics when none are named."""
        return [name for name in self._columns() if name != "seed"]

    def metrics(self, sources: MetricSources | None) -> dict[str, float]:
        """Return the given metrics, or else the numbers in the last collected row."""
        collectors = self._collectors()
        is_only_the_start = self.taken and len(self._column) == self._rows_at_start
        has_missed_the_end = not self.model.running and self._row_times[-1:] < [self._time()]
        if self._column and (is_only_the_start or has_missed_the_end):
            collectors[0].collect(self.model)
            self._row_times.append(self._time())
        columns = [item for x in reversed(collectors) for item in x.model_vars.items()]
        last = {name: values[-1] for name, values in columns if values}
        if sources is not None:
            return {name: self._metric(name, source, last) for name, source in sources.items()}
        names = [x for x in self.default_metric_names() if isinstance(last.get(x), _NUMBERS)]
        if not names:
            raise ValueError(self.lack_of_metrics())
        return {name: float(last[name]) for name in names}

    def lack_of_metrics(self) -> str:
        """Say what to do about a model that collects no numbers."""
        return (
            f"{type(self.model).__name__} collected no numbers. Name them with metrics=, or give "
            "it a datacollector with model reporters, and call collect() in step()."
        )

    def history(self) -> dict[str, Floats]:
        """Return the model's ``history``, or else what it has collected. Time comes first."""
        if isinstance(history := getattr(self.model, "history", None), pd.DataFrame):
            curves = {str(k): v.to_numpy(float) for k, v in history.select_dtypes("number").items()}
            has_numeric_time = [*curves][:1] == [*map(str, history.columns[:1])]
            return (
                curves if has_numeric_time else {"row": np.arange(1.0, len(history) + 1)} | curves
            )
        columns = {
            name: np.array([v if isinstance(v, _NUMBERS) else math.nan for v in values], float)
            for name, values in self._columns().items()
            if len(values) > 1 and isinstance(values[-1], _NUMBERS) and name not in ("seed", "step")
        }
        if not columns:
            return {}
        rows = min(map(len, columns.values()))
        # Mesa 3.4 and later note the time of each row, which may lie between two steps.
        known = getattr(self._collectors()[0], "_collection_steps", ()), self._row_times
        last_steps = self._time() + np.arange(1 - rows, 1)
        times = next((times for times in known if len(times) == rows), last_steps)
        return {"step": np.array(times, float)} | {k: v[:rows] for k, v in columns.items()}

    def checkpoint(self) -> Any:
        """Return the model's state besides its learners, or None if it cannot give that now."""
        offers = all(callable(getattr(self.model, name, None)) for name in ("checkpoint", "resume"))
        return self.model.checkpoint() if offers and self.model.running else None

    def resume(self, checkpoint: Any, taken: int) -> None:
        """Bring the model to a `checkpoint` that was made after so many steps."""
        self.model.resume(checkpoint)
        self.taken = checks.whole_number("steps", taken, 0)

    def _steps_itself(self, recipe: Recipe, seed: int) -> bool:
        """Tell whether the model's own ``step`` is what advances its simulator."""
        if hasattr(self._simulator, "schedule_event_next_tick"):
            return False  # an ABMSimulator calls step, and so cannot be called from it
        with seeded_globals(seed):
            keywords = recipe.keywords(seed)
            twin = recipe.model_class(**keywords)
            before = _time_of(twin, simulator := _simulator_of(twin, keywords))
            twin.step()
            return _time_of(twin, simulator) > before

    def _time(self) -> float:
        return _time_of(self.model, self._simulator)

    def _glance(self) -> tuple[Any, int]:
        """Return what changes when the model makes a collector, which it may do in any step."""
        return getattr(self.model, "datacollector", None), len(vars(self.model))

    def _follow_collector(self) -> None:
        self._glanced, column = self._glance(), next(iter(self._columns().values()), list[Any]())
        if column is not getattr(self, "_column", None):
            self._column, self._row_times, self._rows_at_start = column, list[float](), 0

    def _require_an_end(self) -> None:
        if self.taken == _LONG_RUN and not hasattr(self.model, "step_limit"):
            _warn_of_a_long_run(type(self.model).__name__)
        if self.taken >= getattr(self.model, "step_limit", STEP_LIMIT):
            raise ExperimentError(
                f"{type(self.model).__name__} is still running after {self.taken:,} steps. Give "
                "the number of steps. If it does end by itself, give it a higher step_limit."
            )

    def _collectors(self) -> list[Any]:
        """Return the collectors that have model reporters, with ``datacollector`` first."""
        values = (getattr(self.model, "datacollector", None), *vars(self.model).values())
        return [x for x in values if isinstance(x, mesa.DataCollector) and x.model_vars]

    def _columns(self) -> dict[str, list[Any]]:
        return next((collector.model_vars for collector in self._collectors()), {})

    def _metric(self, name: str, source: Any, last: Mapping[str, Any]) -> float:
        if callable(source):
            value = source(self.model)
        elif source in last:
            value = last[source]
        else:
            if not hasattr(self.model, source):
                checks.one_of("metric", source, [x for x in self.metric_names() if x != source])
            value = getattr(self.model, source)
            value = value() if callable(value) else value
        if not (value is None or isinstance(value, _NUMBERS)):
            raise TypeError(f"The metric {name!r} must be a number, got {value!r}.")
        return math.nan if value is None else float(value)


@functools.cache
def _warn_of_a_long_run(name: str) -> None:
    logging.getLogger("mesa_layered").warning(
        f"{name} has taken {_LONG_RUN:,} steps, and is still running. If it never ends by itself, "
        "press Ctrl-C and give the number of steps."
    )


def _simulator_of(model: Any, keywords: Mapping[str, Any]) -> Any:
    """Return the simulator that holds a model's events. From Mesa 3.5 on, the model holds them."""
    simulators = sys.modules.get("mesa.experimental.devs.simulator")
    if simulators is None or _MODELS_HOLD_EVENTS:
        return None
    values = (*keywords.values(), *vars(model).values())
    return next(
        (x for x in values if isinstance(x, simulators.Simulator) and x.model is model), None
    )


def _time_of(model: Any, simulator: Any) -> float:
    if simulator is not None and "time" in vars(simulator):
        return simulator.time
    return model.steps if simulator is None and not _MODELS_HOLD_EVENTS else model.time
