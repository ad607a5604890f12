"""Making one of Mesa 3.5's scenarios again, with another seed and other settings."""

import contextlib
import dataclasses
import inspect
import itertools
import sys
from collections.abc import Mapping
from typing import Any, Self

_MOST_TRIES = 256


def scenario_base() -> Any:
    """Return Mesa's class ``Scenario``, or None before Mesa 3.5."""
    return getattr(sys.modules.get("mesa.experimental.scenarios"), "Scenario", None)


@dataclasses.dataclass(frozen=True)
class ScenarioRecipe:
    """How to make a scenario.

    Attributes:
        kind: Its class.
        values: The arguments of its constructor, or else its fields.
        uses_constructor: Whether they are arguments. A constructor may derive fields from them.
    """

    kind: Any
    values: Mapping[str, Any]
    uses_constructor: bool = False

    @classmethod
    def like(cls, scenario: Any) -> Self:
        """Return a recipe that gives the same fields as a scenario has."""
        kind, fields = type(scenario), _fields(scenario)
        if kind.__init__ is not scenario_base().__init__:
            names = [name for name in fields if cls(kind, {}, True).takes(name)]
            subsets = (x for n in range(len(names) + 1) for x in itertools.combinations(names, n))
            for subset in itertools.islice(subsets, _MOST_TRIES):
                recipe = cls(kind, {name: fields[name] for name in subset}, True)
                with contextlib.suppress(Exception):
                    if _text(_fields(recipe.make(recipe.values, 0))) == _text(fields):
                        return recipe
        return cls(kind, fields)

    @property
    def defaults(self) -> dict[str, Any]:
        """The value of each setting that the scenario has."""
        attributes = {
            name: value
            for name, value in inspect.getmembers(self.kind)
            if not (name.startswith("_") or callable(value) or inspect.isdatadescriptor(value))
        }
        named = {name: parameter.default for name, parameter in self._named().items()}
        return {k: v for k, v in (attributes | named | dict(self.values)).items() if self.takes(k)}

    def takes(self, name: str) -> bool:
        """Tell whether the constructor accepts a setting."""
        parameters = inspect.signature(self.kind).parameters
        is_open = any(x.kind is x.VAR_KEYWORD for x in parameters.values())
        return name != "rng" and (is_open or name in parameters)

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """Return the recipe with other values.

        Raises:
            ValueError: The constructor derives fields, from arguments that are not known.
        """
        if not settings or self.uses_constructor or self.kind.__init__ is scenario_base().__init__:
            return dataclasses.replace(self, values={**self.values, **settings})
        if not self._named() or self._named().keys() - settings.keys():
            raise ValueError(
                f"{', '.join(settings)} cannot be set, as it is not known from which arguments the "
                f"{self.kind.__name__} was made. Give each scenario as the setting scenario."
            )
        return type(self)(self.kind, settings, True)

    def make(self, values: Mapping[str, Any], seed: int) -> Any:
        """Return a scenario from a copy of the ``values``."""
        if not self.uses_constructor:
            scenario_base().__init__(scenario := object.__new__(self.kind), **values, rng=seed)
            return scenario
        takes_seed = "rng" in inspect.signature(self.kind).parameters or self.takes("")
        scenario = self.kind(**values, **({"rng": seed} if takes_seed else {}))
        scenario.rng = seed
        return scenario

    def _named(self) -> dict[str, inspect.Parameter]:
        parameters = inspect.signature(self.kind).parameters.values()
        return {x.name: x for x in parameters if x.name != "rng" and x.kind is not x.VAR_KEYWORD}


def _fields(scenario: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(scenario).items() if name != "rng"}


def _text(fields: Mapping[str, Any]) -> dict[str, str]:
    """Return fields in a form that compares, as arrays do not."""
    return {name: repr(value) for name, value in fields.items()}
