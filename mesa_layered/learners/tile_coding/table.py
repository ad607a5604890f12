"""The table of one learner or of a team: a hash table from the keys of tiles to their weights.

It uses open addressing with linear probing, and doubles when it is about half full. Once it holds
as many keys as its capacity, further keys share the weights of the empty slots.
"""

import base64
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from mesa_layered._core.addresses import prefetch_item
from mesa_layered._core.blocks import Block
from mesa_layered._core.kernels import Floats, Memory, Record, Records, kernel, rare_kernel, record
from mesa_layered._core.layouts import Array, Layout, grow, opener
from mesa_layered.learners._action_values import SAVED_SCALES, SCALE_MEMBERS, scale_shapes
from mesa_layered.learners._outliers import OUTLIER_FILTER
from mesa_layered.learners._running_stats import (
    MOMENTS,
    load_sample,
)
from mesa_layered.learners._team_learner import SharedBlock
from mesa_layered.learners.tile_coding.tiles import TILING, WHOLE_KEY

QUEUE = 16
"""The most teammates whose errors are averaged at once."""

_FIRST_SLOTS = 256
_SPARED_SLOTS = 128  # a small table may be three quarters full, to save memory
_EMPTY, _OCCUPIED = np.uint64(0), np.uint64(2**63)  # the key of a slot, and a bit set in all others
_SLOT = np.dtype([("key", "<u8"), ("weight", "<f8")])
_SLOT_OF_FORMAT_1 = np.dtype([("key", "<u4"), ("weight", "<f4")])
_LARGEST_WEIGHT = 1e150

_KNOWLEDGE = {"units": "feature_stats", "round": "round", "rewards": "rewards", "usual": "baseline"}
_PROGRESS = {"queued": "queued", "errors": "error_sum", "steps": "step_sizes", "queue": "queue"}
_SINCE_FORMAT_2 = SAVED_SCALES | {
    name: name
    for name in (
        "key_mask",
        "exact",
        "first_round",
        "recent_rewards",
        "reward_records",
        "outliers",
        "exact_queue",
    )
}

_TABLE = Layout(
    **SCALE_MEMBERS,
    has_mates="?",
    has_time_limit="?",  # whether an episode has ever been truncated
    capacity="i8",
    key_mask="u8",  # format 1 kept only as many bits of a key as its capacity had
    n_keys="i8",
    n_nonzero="i8",
    rewards=record(count="f8", mean="f8", share_last="f8"),
    recent_rewards=MOMENTS,
    reward_records=record(lowest="f8", highest="f8"),  # of the recent mean
    outliers=OUTLIER_FILTER,
    # For exact entries: the share of recent updates that found one, and the moving means behind the
    # correlation of an entry's successive errors.
    exact=record(is_far_sighted="?", baseline="f8", familiarity="f8", product="f8", square="f8"),
    baseline="f8",  # what every value starts from
    round="i8",  # how often the queue has been emptied
    first_round="i8",  # since a feature's scale last changed
    queued="i8",
    error_sum="f8",  # of the updates in the queue
    step_sizes=("f8", (QUEUE,)),
    tilings=Array(TILING),
    queue=Array("u8", ndim=2),  # the keys of each update that waits
    # Its exact entry if any, the value, what the tiles make of it, and the next action's bonus.
    exact_queue=Array(record(key="u8", value="f8", of_tiles="f8", bonus="f8")),
    slots=Array(record(key="u8", weight="f8"), grows=True),
)
open_table = opener(_TABLE)


class Table(SharedBlock):
    """The block that holds a table."""

    __slots__ = ("_packed",)

    _packed: tuple[int, str] | None  # a round, and the entries then, which all teammates save

    def __init__(self, n_features: int, tilings: list[tuple[int, int]], capacity: int) -> None:
        shapes: Any = {
            "tilings": len(tilings),
            "queue": (QUEUE, len(tilings)),
            "exact_queue": QUEUE,
        }
        super().__init__(_TABLE, slots=_FIRST_SLOTS, **shapes, **scale_shapes(n_features))
        self["capacity"], self["key_mask"], self["tilings"] = capacity, WHOLE_KEY, tilings
        self._packed = None

    def copy(self) -> Self:
        """See `SharedBlock`."""
        twin = super().copy()
        twin._packed = None
        return twin

    def assign(self, other: Block) -> None:
        """See `SharedBlock`."""
        super().assign(other)
        self._packed = None

    @property
    def n_features(self) -> int | None:
        """See `SharedBlock`."""
        return len(self["feature_stats"]) if len(self["tilings"]) else None

    def prepare_to_pool(self, n_learners: int) -> int:
        """See `SharedBlock`."""
        return self.size_at("slots", 2 * int(self["capacity"]))

    def describe(self) -> dict[str, Any]:
        """Describe the table in what JSON can hold. The entries are packed, in base 64."""
        members = self.to_data({**_KNOWLEDGE, **_SINCE_FORMAT_2, **_PROGRESS})
        if self["has_time_limit"]:
            members["has_time_limit"] = True
        return {"tables": members, "entries": self._pack()}

    def has_entries_of(self, data: Mapping[str, Any]) -> bool:
        """Tell whether a team's table holds the entries that `describe` returned."""
        return self.has_mates and self._pack() == data["entries"]

    def take_all_but_entries(self, other: "Table") -> None:
        """Take on the rest of what `describe` would return for another table."""
        self._packed = int(other["round"]), self._pack()
        for name in (*_KNOWLEDGE.values(), *_SINCE_FORMAT_2.values(), *_PROGRESS.values()):
            self[name] = other[name]
        self["has_time_limit"] = other["has_time_limit"]

    def read(self, data: Mapping[str, Any], whole: bool) -> None:
        """Fill a new table from what `describe` returned."""
        self.load_data({**_KNOWLEDGE, **_PROGRESS} if whole else _KNOWLEDGE, data["tables"])
        load_sample(self, _SINCE_FORMAT_2, data["tables"])
        self["has_time_limit"] = bool(data["tables"].get("has_time_limit"))
        packed = base64.b64decode(data["entries"])
        if "key_mask" in data["tables"]:
            entries = np.frombuffer(packed, _SLOT)
        else:
            entries, self["key_mask"] = (
                np.frombuffer(packed, _SLOT_OF_FORMAT_1),
                self["capacity"] - 1,
            )
        if (
            not np.isfinite(entries["weight"]).all()
            or not 0 <= self["queued"] <= QUEUE
            or not 0 <= self["first_round"] <= self["round"]
        ):
            raise ValueError("its tables have a value that is out of range.")
        self.grow_to("slots", 2 * min(len(entries), int(self["capacity"])))
        _set_weights(self.memory, entries["key"].astype("u8"), entries["weight"].astype("f8"))

    def _pack(self) -> str:
        if self._packed and self._packed[0] == self["round"]:  # weights change between rounds
            return self._packed[1]
        slots = self["slots"]
        # The weight of an empty slot is saved under the slot's number, after all the keys.
        places = np.flatnonzero((slots["key"] != _EMPTY) | (slots["weight"] != 0))
        entries = slots[places].astype(_SLOT)
        entries["key"] = np.where(entries["key"] == _EMPTY, places.astype("u8"), entries["key"])
        text = base64.b64encode(entries[entries["key"].argsort()[::-1]].tobytes()).decode()
        self._packed = (int(self["round"]), text) if self.has_mates else None
        return text


@kernel
def weight_of(slots: Records, key: np.uint64) -> float:
    """Return the weight of a key, which is 0 until it is set."""
    return slots[_find(slots, key)].weight


@kernel
def own_weight_of(slots: Records, key: np.uint64) -> float:
    """Return the weight of a key, or 0 if the key has no slot of its own."""
    slot = slots[_find(slots, key)]
    return 0.0 if slot.key == _EMPTY else slot.weight


@kernel
def add_to_weight(table: Record, key: np.uint64, change: float) -> None:
    """Change the weight of a key. Call `reserve_queued` first."""
    slots = table.slots
    slot = slots[_find(slots, key)]
    if slot.key == _EMPTY and table.n_keys < table.capacity:
        slot.key = key | _OCCUPIED
        table.n_keys += 1
    before = slot.weight
    slot.weight = min(max(before + change, -_LARGEST_WEIGHT), _LARGEST_WEIGHT)
    if before == 0 or slot.weight == 0:
        table.n_nonzero += np.int64(slot.weight != 0) - np.int64(before != 0)


@kernel
def reserve_queued(memory: Memory) -> bool:
    """Grow a table to have room for its queue and one more update. Return False if it cannot."""
    table = open_table(memory)
    needed = min(table.n_keys + (table.queued + 1) * (len(table.tilings) + 3), table.capacity)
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
