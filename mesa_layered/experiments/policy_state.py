"""What a model has learned, as plain data that can be saved and given to a fresh model."""

import collections
import contextlib
import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import mesa

from mesa_layered._core import checks, saved
from mesa_layered.experiments._discovery import Found, Inventory, Place, any_position
from mesa_layered.experiments.model_interface import policy_name_of
from mesa_layered.layers import LayerStack
from mesa_layered.learners._team_learner import backup_of
from mesa_layered.learners.base import SHARED

_ONLY_STACK = "a stack"
_NUMBER = "number"


class Entry(NamedTuple):
    """One saved learner or stack.

    Attributes:
        group: The place that it is known by, such as ``"Sheep.learner"``.
        labels: The names of all its places, by which its like is found in another model.
        data: What its ``to_data`` returned.
    """

    group: str
    labels: Sequence[str]
    data: dict[str, Any]


@dataclasses.dataclass(frozen=True)
class PolicyState:
    """The learners and stacks of a model, as data."""

    learners: Sequence[Entry] = ()
    stacks: Sequence[Entry] = ()

    @classmethod
    def of(cls, inventory: Inventory, departed: Iterable[Found] = ()) -> Self:
        """Describe what was found. The ``departed`` learners stand in for groups that are gone."""
        inventory.require_complete_learners()
        state = cls([*map(_entry, inventory.learners)], [*map(_entry, inventory.stacks)])
        present = {any_position(entry.group) for entry in state.learners}
        gone = [x for x in departed if any_position(x.home.label) not in present]
        return state.completed_by(cls([_entry(x) for x in gone if x.part not in inventory]))

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """Make what `to_data` described. Format 1 has no places besides the groups."""
        places = data.get("places") or _places_of_format_1(data)
        if not all(data["learners"].values()):
            raise ValueError("it has an empty group of learners.")
        learners = [
            Entry(group, [*map(str, labels)], _with_shared(learner, data.get(SHARED, [])))
            for group, listed in data["learners"].items()
            for learner, labels in zip(listed, places["learners"][group], strict=True)
        ]
        stacks = [Entry(k, [*map(str, places["stacks"][k])], v) for k, v in data["stacks"].items()]
        return cls(learners, stacks)

    def to_data(self) -> dict[str, Any]:
        """Describe the state in what JSON can hold."""
        groups: dict[str, list[Entry]] = {}
        for entry in self.learners:
            groups.setdefault(entry.group, []).append(entry)
        stacks: dict[str, Entry] = {}
        for entry in self.stacks:
            stacks[f"{entry.group}_{len(stacks) + 1}" if entry.group in stacks else entry.group] = (
                entry
            )
        shared: dict[tuple[str, ...], tuple[int, Any]] = {}
        return {
            "learners": {
                group: [_without_shared(x.data, shared) for x in listed]
                for group, listed in groups.items()
            },
            SHARED: [data for _, data in shared.values()],
            "stacks": {name: entry.data for name, entry in stacks.items()},
            "places": {
                "learners": {group: [x.labels for x in listed] for group, listed in groups.items()},
                "stacks": {name: entry.labels for name, entry in stacks.items()},
            },
        }

    def completed_by(self, earlier: "PolicyState") -> Self:
        """Return the state with the groups of an earlier one that it lacks."""
        present = {entry.group for entry in self.learners}
        lacking = [entry for entry in earlier.learners if entry.group not in present]
        return type(self)([*self.learners, *lacking], self.stacks or earlier.stacks)

    def __bool__(self) -> bool:
        return bool(self.learners or self.stacks)


class PolicyFile(NamedTuple):
    """What a policy file holds.

    Attributes:
        state: What was learned.
        name: The model's declared policy that learned it, if any.
        arguments: The arguments of that policy, as data.
    """

    state: PolicyState
    name: str | None = None
    arguments: Mapping[str, Any] = {}

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Read a saved policy, a checkpoint of `train`, or the stack of a model that has one."""
        with saved.loading(path, "policy", "stack", "checkpoint") as content:
            if "layers" in content:
                return cls(PolicyState(stacks=[Entry(_ONLY_STACK, [_ONLY_STACK], content)]))
            if "within" in content:
                state, name = (content["within"] or content)["learned"], content.get("policy")
            else:
                state, name = content, content["policy"]
            checks.subclass("The class of its policy", type(name or ""), str)
            return cls(PolicyState.from_data(state), name, dict(content.get("arguments", {})))


class Dealer:
    """Hands saved learners and stacks to those of a model that are kept in the same places.

    A subclass gets what was saved for its base. An agent gets what the agent with its id had, and
    otherwise the saved learners of its class are dealt in turn.
    """

    def __init__(self, state: PolicyState) -> None:
        self._state, self._entries = state, [*state.learners, *state.stacks]
        self._rows_with: dict[tuple[bool, str], list[int]] = collections.defaultdict(list)
        for row, entry in enumerate(self._entries):
            for label in entry.labels:
                self._rows_with[row >= len(state.learners), label].append(row)
        self._rows_with_all: dict[tuple[tuple[bool, str], ...], list[int]] = {}
        self._turns: collections.Counter[tuple[bool, str]] = collections.Counter()

    def deal(self, found: Found, turn: int | None = None, *, training: bool = False) -> Any:
        """Return the saved data for a part, or None.

        Args:
            found: The part.
            turn: Its place in the order of dealing; by default the next.
            training: Whether this is a newborn in training. It stays blank unless it is at a saved
                position, and some of its group are still to be dealt.
        """
        is_stack = isinstance(found.part, LayerStack)
        keys = [key for labels in _labels_to_try(found) if (key := self._first(is_stack, labels))]
        if not keys or keys[0][1] == _id_label(found.home):  # an id alone says nothing
            return None
        dealt = self._turns[keys[0]]
        if training and ("[*]" in keys[0][1] or dealt >= len(self._rows_with[keys[0]])):
            return None
        self._turns[keys[0]] += 1
        chosen: tuple[tuple[bool, str], ...] = ()
        for key in keys:
            if self._matching((*chosen, key)):
                chosen = (*chosen, key)
        rows = self._matching(chosen)
        return self._entries[rows[(dealt if turn is None else turn) % len(rows)]].data

    def require_fit(self, model: mesa.Model, inventory: Inventory) -> None:
        """Refuse a model that has taken nothing, or none of the saved stacks."""
        state, wants_one = self._state, (True, _ONLY_STACK) in self._rows_with
        has_stacks = any(is_stack for is_stack, _ in self._turns)
        if not self._turns or (state.stacks and not has_stacks):
            raise ValueError(self.misfit(model, [*inventory.learners, *inventory.stacks]))
        if wants_one and len(inventory.stacks) > 1:
            raise ValueError(self.misfit(model, inventory.stacks))

    def misfit(self, model: mesa.Model, parts: Iterable[Found]) -> str:
        """Say that the saved state has nothing for some parts."""
        theirs = dict.fromkeys(any_position(entry.group) for entry in self._entries)
        ours = dict.fromkeys(any_position(found.home.label) for found in parts)
        return (
            f"it is for {', '.join(theirs)}, and this {type(model).__name__} has "
            f"{', '.join(ours) or 'no learners'}. Train a policy on this model."
        )

    def _first(self, is_stack: bool, labels: Iterable[str]) -> tuple[bool, str] | None:
        return next((key for x in labels if (key := (is_stack, x)) in self._rows_with), None)

    def _matching(self, keys: tuple[tuple[bool, str], ...]) -> list[int]:
        if keys not in self._rows_with_all:
            fewest = min((self._rows_with[key] for key in keys), key=len)
            self._rows_with_all[keys] = [
                row for row in fewest if all(x in self._entries[row].labels for _, x in keys)
            ]
        return self._rows_with_all[keys]


def needs_saved_state(part: Any) -> bool:
    """Tell whether a part would be blank without a file. A hand-written stack is complete."""
    return not isinstance(part, LayerStack) or any(layer.examples for layer in part.layers)


def _entry(found: Found) -> Entry:
    labels = [label for x in found.places for label in (x.label, any_position(x.label))]
    if isinstance(found.home.owner, mesa.Agent) and not found.is_shared:
        labels.append(_id_label(found.home))
    if isinstance(found.part, LayerStack):  # it also serves a model of another class
        return Entry(
            name := stack_name(found), [*dict.fromkeys(labels), name], found.part.to_data()
        )
    return Entry(found.home.label, [*dict.fromkeys(labels)], found.part.to_data())


def _without_shared(data: Any, shared: dict[tuple[str, ...], tuple[int, Any]]) -> Any:
    """Move what a learner may share with teammates to ``shared``, and leave its number there."""
    if not isinstance(data, dict) or not isinstance(data.get(SHARED), dict):
        return data
    key = tuple(map(str, data[SHARED].values()))
    number, _ = shared.setdefault((*data[SHARED], *key), (len(shared), data[SHARED]))
    return data | {SHARED: {_NUMBER: number}}


def _with_shared(data: Any, shared: Sequence[Any]) -> Any:
    if shared and isinstance(data, dict) and isinstance(data.get(SHARED), dict):
        return data | {SHARED: shared[data[SHARED][_NUMBER]]}
    return data


def stack_name(found: Found) -> str:
    """Return the name of a stack: its path, without the class that keeps it."""
    return found.places[0].path.lstrip(". ")


def _id_label(place: Place) -> str:
    return f"#{getattr(place.owner, 'unique_id', '')}{place.path}"


def _labels_to_try(found: Found) -> Iterator[list[str]]:
    """Yield the names of each place, starting with the place that says most about a part's role."""

    def is_role(place: Place) -> bool:
        # A learner of one agent may also be the model's best, or be in a list that is sorted anew.
        is_named = any_position(place.path) == place.path
        return found.is_shared or (is_named and "[" in place.path)

    of_agents = [place for place in found.places if isinstance(place.owner, mesa.Agent)]
    others = [place for place in found.places if place not in of_agents]
    yield from (place.labels() for place in others if is_role(place))
    yield from (place.labels() for place in of_agents)
    if of_agents:
        yield [_id_label(found.home)]
    yield from (place.labels() for place in others if not is_role(place))
    if isinstance(found.part, LayerStack):
        yield [stack_name(found), _ONLY_STACK]


def _places_of_format_1(data: Mapping[str, Any]) -> dict[str, Any]:
    """Give each learner its group. Stacks with one name were saved as ``stack``, ``stack_2``..."""
    stacks = {}
    for name in data["stacks"]:
        base, _, number = name.rpartition("_")
        stacks[name] = [name, base] if number.isdecimal() and base in data["stacks"] else [name]
    learners = {group: [[group]] * len(listed) for group, listed in data["learners"].items()}
    return {"learners": learners, "stacks": stacks}


def save_policy(model: mesa.Model, path: str | os.PathLike[str]) -> None:
    """Save what a model's learners and stacks have learned, wherever it keeps them."""
    if not (state := PolicyState.of(Inventory(model))):
        raise ValueError(f"{type(model).__name__} has no learners or stacks to save.")
    saved.save(path, "policy", {"policy": policy_name_of(model), **state.to_data()})


def load_policy(model: mesa.Model, path: str | os.PathLike[str], *, frozen: bool = True) -> None:
    """Give a model what `save_policy` or `train` saved. If that fails, nothing changes.

    Saved learners are dealt to the agents of their class and its subclasses, however many there
    are. A learner for which the file has nothing is refused if it would be frozen, and with
    ``frozen=False`` goes on as it is.
    """
    state = PolicyFile.read(path).state
    with saved.blaming(path):
        parts = load_state(model, state, complete=frozen)
    for part in parts:
        part.frozen = frozen


def load_state(
    model: mesa.Model, state: PolicyState, *, whole: bool = False, complete: bool = False
) -> list[Any]:
    """Give a model a state, or on an error leave it as it was. Return its learners and stacks.

    With ``whole``, learners get their random streams too. With ``complete``, each must get data.
    """
    inventory, dealer = Inventory(model), Dealer(state)
    dealt = {found: dealer.deal(found) for found in (*inventory.learners, *inventory.stacks)}
    dealer.require_fit(model, inventory)
    blank = [x for x, data in dealt.items() if data is None and needs_saved_state(x.part)]
    if complete and blank:
        raise ValueError(dealer.misfit(model, blank))
    copies: dict[Any, Any] = {}
    with contextlib.ExitStack() as undo:
        for found, data in dealt.items():
            if data is not None and isinstance(found.part, LayerStack):
                undo.callback(setattr, found.part, "layers", found.part.layers)
                found.part.load_data(data)
            elif data is not None:
                undo.callback(found.part.restore, backup_of(found.part, copies))
                found.part.load_data(data, whole=whole)
        undo.pop_all()
    return [found.part for found in dealt]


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
    inventory = Inventory(model)
    return [found.part for found in (*inventory.learners, *inventory.stacks)]
