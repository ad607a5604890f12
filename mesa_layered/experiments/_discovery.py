"""Finding the learners, stacks and hooks of any model, and naming their places."""

import collections
import contextlib
import dataclasses
import enum
import functools
import logging
import numbers
import random
import re
import types
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import mesa
import numpy as np
import pandas as pd

from mesa_layered.evolution import Hooks
from mesa_layered.experiments._user_code import ExperimentError, cached_by_class
from mesa_layered.experiments.model_interface import agents_of
from mesa_layered.layers import LayerStack

_LEARNER_MEMBERS = ("act", "reward", "to_data", "load_data")
_CONTAINERS = (Mapping, list, tuple, set, frozenset, collections.deque, np.ndarray)
_WITHOUT_PARTS = (
    *(str, bytes, numbers.Number, type(None), type, enum.Enum, np.generic, random.Random),
    *(types.ModuleType, logging.Logger, pd.DataFrame, pd.Series, mesa.DataCollector),
    mesa.Agent,  # each is searched by itself, and only while it is in the model
)
_POSITION = re.compile(r"\[([-#]?\d+|\([^\]]*\))\]")


class Place(NamedTuple):
    """Where a part is kept: in an agent, a model or a class, under a path like ``.skills[0]``."""

    owner: Any
    path: str

    @property
    def label(self) -> str:
        """The name of the place, such as ``"Sheep.learner"``."""
        return self.labels()[0]

    def labels(self) -> list[str]:
        """Return its names: under each base class of the owner, then the same for any position."""
        kind = self.owner if isinstance(self.owner, type) else type(self.owner)
        paths = dict.fromkeys([self.path, any_position(self.path)])
        return [f"{base.__name__}{path}" for path in paths for base in kind.__mro__]


def any_position(label: str) -> str:
    """Return a label with a wildcard for each index, since a list may have another length."""
    return _POSITION.sub("[*]", label)


@dataclasses.dataclass(eq=False)
class Found:
    """A learner, a stack or hooks, with the places where it is kept.

    Attributes:
        part: What was found.
        places: Where. Of the agents that keep it under the same name, only the first is listed.
        is_shared: Whether several agents keep it.
    """

    part: Any
    places: list[Place]
    is_shared: bool = False

    @property
    def home(self) -> Place:
        """The place that it is known by: in an agent, if there is one."""
        return next((x for x in self.places if isinstance(x.owner, mesa.Agent)), self.places[0])


@cached_by_class
def is_learner(kind: type) -> bool:
    """Tell whether a class acts, learns and can be saved, as a `Learner` does."""
    return all(hasattr(kind, name) for name in _LEARNER_MEMBERS)


class Inventory:
    """The parts that can be reached from a model and its agents, or from some agents alone.

    Attributes:
        learners: Each `Learner`, once.
        stacks: Each `LayerStack`.
        hooks: Each `Hooks`.
        containers: The lists and dicts of the model itself that hold parts, with their places.
    """

    def __init__(self, model: mesa.Model | None, agents: Iterable[Any] = ()) -> None:
        self.learners: list[Found] = []
        self.stacks: list[Found] = []
        self.hooks: list[Found] = []
        self.containers: list[tuple[Place, Any]] = []
        self._found: dict[int, Found] = {}
        self._listed: set[tuple[int, type, str]] = set()
        self._models, agents = [] if model is None else [model], list(agents)
        seen: dict[int, Any] = {id(model): model}
        for each in self._models:  # which grows, if a model holds others
            self._search(each, seen)
            agents += agents_of(each)
        # An agent may refer to what the model keeps, and then both places count.
        seen = {id(each): each for each in self._models}
        kinds = dict.fromkeys(base for x in (*self._models, *agents) for base in type(x).__mro__)
        for owner in (*agents, *(kind for kind in kinds if not _is_from(kind, "mesa", "builtins"))):
            self._search(owner, seen)

    def look_in(self, containers: Iterable[tuple[Place, Any]], part: Any) -> None:
        """Add a part if it is in one of the ``containers`` of an earlier inventory."""
        for place, container in containers:
            keys = container if isinstance(container, dict) else range(len(container))
            for key in reversed(keys):  # the newest comes last
                if container[key] is part:
                    return self._note(part, _inside(place, _step(key)))
        return None

    def __contains__(self, part: Any) -> bool:
        return id(part) in self._found

    def require_complete_learners(self) -> None:
        """Refuse an object that acts and takes rewards, but that cannot be frozen or saved."""
        for found in self._found.values():
            part, kind = found.part, type(found.part)
            if _is_part(kind) or getattr(part, "frozen", False) or not _attributes(part):
                continue
            if not Inventory(None, [part]).learners:  # or else it only wraps them
                missing = ", ".join(name for name in _LEARNER_MEMBERS if not hasattr(kind, name))
                raise ExperimentError(
                    f"The {kind.__name__} in {found.home.label} has act and reward, but it lacks "
                    f"{missing}, so it cannot be saved or kept from learning. Derive it from "
                    "BaseLearner, or if it never learns, the attribute frozen = True."
                )

    def _search(self, owner: Any, seen: dict[int, Any]) -> None:
        """Go breadth first, so that each part is found under its shortest path."""
        in_model = isinstance(owner, mesa.Model)
        waiting = collections.deque([(Place(owner, ""), owner)])
        while waiting:
            place, holder = waiting.popleft()
            for step, value in _members(holder):
                kind, inner = type(value), _inside(place, step)
                if _is_part(kind) or _acts(kind):
                    self._note(value, inner)
                    is_listed = self.containers and self.containers[-1][1] is holder
                    if in_model and isinstance(holder, dict | list) and not is_listed:
                        self.containers.append((place, holder))
                if _is_part(kind) or id(value) in seen:
                    continue
                if isinstance(value, mesa.Model):
                    if in_model:
                        seen[id(value)] = value
                        self._models.append(value)
                elif in_model or not _is_from(kind, "mesa"):  # an agent's cell is the space's
                    seen[id(value)] = value
                    waiting.append((inner, value))

    def _note(self, part: Any, place: Place) -> None:
        if (key := (id(part), type(place.owner), place.path)) not in self._listed:
            self._listed.add(key)
            if id(part) not in self._found:
                self._found[id(part)] = found = Found(part, [])
                if is_learner(type(part)):
                    self.learners.append(found)
                elif isinstance(part, LayerStack):
                    self.stacks.append(found)
                elif isinstance(part, Hooks):
                    self.hooks.append(found)
            self._found[id(part)].places.append(place)
        found = self._found[id(part)]
        if isinstance(place.owner, mesa.Agent) and place.owner is not found.home.owner:
            found.is_shared = True


def _inside(place: Place, step: Any) -> Place:
    if not isinstance(step, mesa.Agent):
        return Place(place.owner, place.path + step)
    if isinstance(place.owner, mesa.Agent):
        return Place(place.owner, f"{place.path}[{_key_text(step)}]")
    return Place(step, f" in {place.path.lstrip('.')}")  # this is like an attribute of each agent


def _step(key: Any) -> Any:
    return key if isinstance(key, mesa.Agent) else f"[{_key_text(key)}]"


def _members(holder: Any) -> Iterator[tuple[Any, Any]]:
    """Yield the values in an object that may be or hold parts, each with its step of a path."""
    if isinstance(holder, _CONTAINERS):
        yield from _items(holder)
        if not isinstance(holder, Mapping) or type(holder).__module__ == "builtins":
            return
    for name, value in _attributes(holder):
        if _may_hold_parts(type(value)) and not name.startswith("__"):
            yield f".{name}", value


def _attributes(holder: Any) -> list[tuple[str, Any]]:
    if isinstance(holder, type):
        return [
            item for item in vars(holder).items() if not isinstance(item[1], types.FunctionType)
        ]
    if isinstance(holder, types.MethodType):
        return [("self", holder.__self__)]
    if isinstance(holder, functools.partial):
        return [("func", holder.func), ("args", holder.args), ("keywords", holder.keywords)]
    attributes = list(getattr(holder, "__dict__", {}).items())
    if isinstance(holder, types.FunctionType):
        for name, cell in zip(holder.__code__.co_freevars, holder.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # an empty cell
                attributes.append((name, cell.cell_contents))
    return attributes + [(name, getattr(holder, name, None)) for name in _slots(type(holder))]


def _items(container: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(container, np.ndarray):
        container = container.ravel().tolist() if container.dtype == object else ()
    elif isinstance(container, Mapping) and not isinstance(container, dict):
        return  # reading it might compute or load anything, so its attributes are searched
    is_dict = isinstance(container, dict)
    if any(map(_may_hold_parts, set(map(type, container.values() if is_dict else container)))):
        for key, value in list(container.items() if is_dict else enumerate(container)):
            if _may_hold_parts(type(value)):
                yield _step(key), value


def _key_text(key: Any) -> str:
    """Return a key as text that is the same in every process."""
    if isinstance(key, enum.Enum):
        return f"{type(key).__name__}.{key.name}"
    if isinstance(key, tuple):
        return f"({', '.join(map(_key_text, key))})"
    if isinstance(key, frozenset):
        return f"({', '.join(sorted(map(_key_text, key)))})"
    if isinstance(key, mesa.Agent):
        return f"#{key.unique_id}"
    if hasattr(key, "coordinate") and not isinstance(key, type):  # a cell
        return _key_text(key.coordinate)
    if isinstance(key, np.generic):
        key = key.item()
    if key is None or isinstance(key, str | numbers.Number):
        return repr(key)
    name = getattr(key, "__name__", getattr(key, "name", None))
    return name if isinstance(name, str) else re.sub(r" at 0x\w+", "", repr(key))


@cached_by_class
def _may_hold_parts(kind: type) -> bool:
    if _is_part(kind) or issubclass(kind, mesa.Model):
        return True
    is_view = _is_from(kind, "mesa") and kind.__name__.endswith(("AgentSet", "CellCollection"))
    return not (
        is_view or issubclass(kind, _WITHOUT_PARTS) or _is_from(kind, "mesa_layered", "numba")
    )


@cached_by_class
def _is_part(kind: type) -> bool:
    return is_learner(kind) or issubclass(kind, LayerStack | Hooks)


@cached_by_class
def _acts(kind: type) -> bool:
    has_methods = all(callable(getattr(kind, name, None)) for name in ("act", "reward"))
    return has_methods and not issubclass(kind, tuple | mesa.Model)


@cached_by_class
def _slots(kind: type) -> list[str]:
    """Return a class's slots. Of those of Mesa's cells, only ``properties`` holds users' values."""
    return [
        name
        for base in kind.__mro__
        for name, member in vars(base).items()
        if "__slots__" in vars(base) and isinstance(member, types.MemberDescriptorType)
        if name == "properties" or not _is_from(base, "mesa")
    ]


def _is_from(kind: type, *packages: str) -> bool:
    package, _, rest = str(kind.__module__).partition(".")
    return package in packages and not rest.startswith("examples")
