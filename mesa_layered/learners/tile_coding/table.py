"""The table of one learner or of a team: a hash table from the keys of tiles to their weights.

It uses open addressing with linear probing, and doubles when it is about half full.
"""

import base64
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from mesa_layered._core.addresses import prefetch_item
from mesa_layered._core.blocks import Block
from mesa_layered._core.kernels import Floats, Memory, Record, Records, kernel, rare_kernel, record
from mesa_layered._core.layouts import Array, Layout, grow, opener
from mesa_layered.learners._running_stats import MOMENTS
from mesa_layered.learners.tile_coding.tiles import TILING

QUEUE = 16
"""The most teammates whose errors are averaged at once."""

_FIRST_SLOTS = 256
_SPARED_SLOTS = 128  # so a young table, of which a model may have very many, is fuller
_EMPTY, _OCCUPIED = np.uint64(0), np.uint64(2**63)  # the key of a slot, and a bit set in all others
_SAVED_ENTRY = np.dtype([("key", "<u4"), ("weight", "<f4")])

_KNOWLEDGE = {"units": "feature_stats", "round": "round", "rewards": "rewards", "usual": "baseline"}
_PROGRESS = {"queued": "queued", "errors": "error_sum", "steps": "step_sizes", "queue": "queue"}

_TABLE = Layout(
    capacity="i8",
    n_keys="i8",
    n_nonzero="i8",
    rewards=record(count="f8", mean="f8", share_last="f8"),
    baseline="f8",  # what every value starts from
    round="i8",  # how often the queue has been emptied
    queued="i8",
    error_sum="f8",  # of the updates in the queue
    step_sizes=("f8", (QUEUE,)),
    feature_stats=Array(MOMENTS),
    tilings=Array(TILING),
    queue=Array("u8", ndim=2),  # the keys of each update that waits
    slots=Array(record(key="u8", weight="f8"), grows=True),
)
open_table = opener(_TABLE)


class Table(Block):
    """The block that holds a table.

    Attributes:
        has_mates: Whether a team shares the table.
    """

    __slots__ = ("_packed", "has_mates")

    _packed: tuple[int, str] | None  # a round, and the entries then, which all teammates save

    def __init__(self, n_features: int, tilings: list[tuple[int, int]], capacity: int) -> None:
        shapes = {"feature_stats": n_features, "tilings": len(tilings), "slots": _FIRST_SLOTS}
        super().__init__(_TABLE, queue=(QUEUE, len(tilings)), **shapes)
        self["capacity"], self["tilings"] = capacity, tilings
        self.has_mates, self._packed = False, None

    def copy(self) -> Self:
        """Return a table with the same content, which no team shares."""
        twin = super().copy()
        twin.has_mates, twin._packed = False, None
        return twin

    def assign(self, other: Block) -> None:
        """Take on the content of another table."""
        super().assign(other)
        self._packed = None

    @property
    def n_features(self) -> int:
        """The number of features, or 0 until a learner of the table knows them."""
        return len(self["feature_stats"])

    def largest_size(self) -> int:
        """Return the bytes that the table can come to fill."""
        return self.size_at("slots", 2 * int(self["capacity"]))

    def describe(self) -> dict[str, Any]:
        """Describe the table in what JSON can hold. The entries are packed, in base 64."""
        return {"tables": self.to_data({**_KNOWLEDGE, **_PROGRESS}), "entries": self._pack()}

    def has_entries_of(self, data: Mapping[str, Any]) -> bool:
        """Tell whether a team's table holds the entries that `describe` returned."""
        return self.has_mates and self._pack() == data["entries"]

    def take_all_but_entries(self, other: "Table") -> None:
        """Take on the rest of what `describe` would return for another table."""
        self._packed = int(other["round"]), self._pack()
        for name in (*_KNOWLEDGE.values(), *_PROGRESS.values()):
            self[name] = other[name]

    def read(self, data: Mapping[str, Any], whole: bool) -> None:
        """Fill a new table from what `describe` returned."""
        self.load_data({**_KNOWLEDGE, **_PROGRESS} if whole else _KNOWLEDGE, data["tables"])
        entries = np.frombuffer(base64.b64decode(data["entries"]), _SAVED_ENTRY)
        if (
            max(entries["key"].max(initial=0), self["queue"].max(initial=0)) >= self["capacity"]
            or not np.isfinite(entries["weight"]).all()
            or not 0 <= self["queued"] <= QUEUE
            or self["round"] < 0
        ):
            raise ValueError("its tables have a value that is out of range.")
        self.grow_to("slots", 2 * min(len(entries), int(self["capacity"])))
        _set_weights(self.memory, entries["key"].astype("u8"), entries["weight"].astype("f8"))

    def _pack(self) -> str:
        if self._packed and self._packed[0] == self["round"]:  # weights change between rounds
            return self._packed[1]
        slots = self["slots"][self["slots"]["weight"] != 0]
        entries = np.rec.fromarrays([slots["key"] & ~_OCCUPIED, slots["weight"]], _SAVED_ENTRY)
        text = base64.b64encode(entries[entries["key"].argsort()].tobytes()).decode()
        self._packed = (int(self["round"]), text) if self.has_mates else None
        return text


@kernel
def weight_of(slots: Records, key: np.uint64) -> float:
    """Return the weight of a key, which is 0 until it is set."""
    return slots[_find(slots, key)].weight


@kernel
def add_to_weight(table: Record, key: np.uint64, change: float) -> None:
    """Change the weight of a key. Call `reserve_queued` first."""
    slots = table.slots
    slot = slots[_find(slots, key)]
    if slot.key == _EMPTY:
        slot.key = key | _OCCUPIED
        table.n_keys += 1
    before = slot.weight
    slot.weight = np.float32(min(max(before + change, -1e37), 1e37))
    if before == 0 or slot.weight == 0:
        table.n_nonzero += np.int64(slot.weight != 0) - np.int64(before != 0)


@kernel
def reserve_queued(memory: Memory) -> bool:
    """Grow a table until it has room for the keys in its queue. Return False if it cannot."""
    table = open_table(memory)
    needed = min(table.n_keys + table.queued * len(table.tilings), table.capacity)
    while len(table.slots) < 2 * needed - _SPARED_SLOTS:
        if not grow(memory):
            return False
        _rehash(table.slots)
    return True


@kernel
def prefetch_weight(slots: Records, key: np.uint64) -> None:
    """Ask for the memory that `weight_of` will read."""
    prefetch_item(slots, _home(slots, key))


@kernel
def _home(slots: Records, key: np.uint64) -> np.uint64:
    return key & np.uint64(len(slots) - 1)  # a key is a hash already


@kernel
def _find(slots: Records, key: np.uint64) -> np.uint64:
    """Return the slot that holds a key, or else the empty slot where the key would go."""
    stored, index, last = key | _OCCUPIED, _home(slots, key), np.uint64(len(slots) - 1)
    while (slots[index].key != stored) & (slots[index].key != _EMPTY):
        index = (index + np.uint64(1)) & last
    return index


@rare_kernel
def _rehash(slots: Records) -> None:
    """Move each key to its place in a table that has just doubled.

    Starting after an empty slot, no key passes over one that has yet to move.
    """
    half, first = len(slots) // 2, 0
    while slots[first].key != _EMPTY:
        first += 1
    for step in range(half):
        old = slots[(first + step) % half]
        key, weight = old.key, old.weight
        if key != _EMPTY:
            old.key, old.weight = _EMPTY, 0.0
            new = slots[_find(slots, key)]
            new.key, new.weight = key, weight


@kernel
def _set_weights(memory: Memory, keys: Records, weights: Floats) -> None:
    for index, key in enumerate(keys):
        add_to_weight(open_table(memory), key, weights[index])
