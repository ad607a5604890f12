"""The memory of a learner, as Python sees it: a block, by itself or in a row of a pool."""

import contextlib
import functools
import math
import mmap
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from mesa_layered._core.addresses import CACHE_LINE
from mesa_layered._core.kernels import Memory
from mesa_layered._core.layouts import Layout, grow, size_after
from mesa_layered._core.records import fill, plain

SavedKeys: TypeAlias = Mapping[str, "str | SavedKeys"]
"""For each key in a saved file, the member of a block that it stands for, or more keys."""

_ALIGNMENT = 16  # bytes
_HUGE_PAGE = 2**21
_MAP_NORESERVE = 0x4000  # of Linux; Python names it from 3.13 on


class Block:
    """A record with arrays of any length. ``block[name]`` is a view of a field or of an array.

    A view is good until the block next grows or moves.

    Args:
        layout: The fields and the arrays. All start as zeros.
        **shapes: The shape of each array. One that grows starts with a multiple of 16 items.

    Attributes:
        memory: What kernels take. It may be longer than the block.
        rows: The memory of the pool that the block is in, or None.
        row: The block's row in that pool.
    """

    __slots__ = ("_header", "_layout", "memory", "row", "rows")

    rows: "Rows | None"

    def __init__(self, layout: Layout, **shapes: int | tuple[int, ...]) -> None:
        self._layout = layout
        self.rows, self.row = None, 0
        header, size = header_for(layout, *shapes.items())
        self._use(np.zeros(size, np.uint8))
        self.memory[: len(header)] = header

    def __getitem__(self, name: str) -> NDArray[Any]:
        if (array := self._layout.arrays.get(name)) is None:
            return self._header[name]
        start, length, rows, planes, *_ = self._header["spans"].item(_places(self._layout)[name])
        return np.ndarray((planes, rows, length)[-array.ndim :], array.dtype, self.memory, start)

    def __setitem__(self, name: str, value: Any) -> None:
        self[name][...] = value

    def __getstate__(self) -> dict[str, Any]:
        state = cast(Any, super().__getstate__())[1]
        del state["_header"]
        return state | {"memory": self.memory.tobytes() if self.rows is None else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)
        if self.rows is None:
            self._own(state["memory"])
        else:
            self._move(self.rows, self.row)

    def copy(self) -> Self:
        """Return a block with the same content and its own memory."""
        twin = object.__new__(type(self))
        twin._layout = self._layout
        twin._own(_content(self.memory))
        return twin

    def assign(self, other: "Block") -> None:
        """Take on the content of another block. In a pool, the block stays in its row."""
        content = _content(other.memory)
        if self.rows is None:
            self._own(content)
        elif len(content) > len(self.memory):
            raise ValueError("A pooled learner has no room for that. Do it before pooling.")
        else:
            self.memory[: len(content)] = content

    def reshape(self, **shapes: int | tuple[int, ...]) -> None:
        """Give the arrays other shapes. Each keeps the items that fit, and new items are zeros."""
        twin, header = Block(self._layout, **shapes), self._layout.header
        fields = slice(header["spans"].itemsize, header.itemsize)
        twin.memory[fields] = self.memory[fields]
        for name in shapes:
            new, old = twin[name], self[name]
            common = tuple(map(slice, map(min, new.shape, old.shape)))
            new[common] = old[common]
        Block.assign(self, twin)

    def make_room(self) -> None:
        """Make the memory enough for the block to grow once more. In a pool it always is."""
        if self.rows is None:
            memory = np.zeros(size_after(self.memory, 1), np.uint8)
            memory[: len(self.memory)] = self.memory
            self._use(memory)

    def grow_to(self, name: str, length: int) -> None:
        """Grow until the last axis of an array has at least a length."""
        for _ in range(self._doublings(name, length)):
            self.make_room()
            grow(self.memory)

    def size_at(self, name: str, length: int) -> int:
        """Return the bytes that the block would fill after `grow_to`."""
        return size_after(self.memory, self._doublings(name, length))

    def to_data(self, keys: SavedKeys) -> dict[str, Any]:
        """Describe some members in what JSON can hold. Saved files wrap each in a list."""
        return {
            key: plain(self[name][np.newaxis]) if isinstance(name, str) else self.to_data(name)
            for key, name in keys.items()
        }

    def load_data(self, keys: SavedKeys, data: Mapping[str, Any]) -> None:
        """Set the members that `to_data` described."""
        for key, name in keys.items():
            if isinstance(name, str):
                fill(self[name][np.newaxis], data[key])
            else:
                self.load_data(name, data[key])

    def _doublings(self, name: str, length: int) -> int:
        return max(0, math.ceil(length / self[name].shape[-1]) - 1).bit_length()

    def _own(self, content: Any) -> None:
        self.rows, self.row = None, 0
        self._use(np.frombuffer(content, np.uint8).copy())

    def _move(self, rows: "Rows", row: int) -> None:
        self.rows, self.row = rows, row
        self._use(np.asarray(rows)[row])

    def _use(self, memory: Memory) -> None:
        self.memory, self._header = memory, np.ndarray((), self._layout.header, memory)


class Rows(np.ndarray):
    """The memory of a pool, with a block in each row.

    A kernel cannot allocate, so each row is as long as its block can ever be. The system provides
    a page only when a block first grows into it, and a copy or a pickle skips the rest.
    """

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _rows_of, ([_content(row).tobytes() for row in np.asarray(self)], self.shape[1])

    def __deepcopy__(self, memo: Any) -> Any:
        return _rows_of([*map(_content, np.asarray(self))], self.shape[1])


def move_to_rows(blocks: Sequence[Block], size: int) -> Rows:
    """Move blocks into the rows of a new pool, in which each has ``size`` bytes."""
    rows = _rows_of([_content(block.memory) for block in blocks], _rounded(size, CACHE_LINE))
    for row, block in enumerate(blocks):
        block._move(rows, row)
    return rows


def _rows_of(contents: Sequence[Any], size: int) -> Rows:
    shape = len(contents), size
    if sys.platform == "linux":  # where NumPy asks for huge pages, each of which spans many rows
        pages = mmap.mmap(-1, math.prod(shape), mmap.MAP_PRIVATE | _MAP_NORESERVE)
        if size >= 8 * _HUGE_PAGE:
            with contextlib.suppress(OSError):  # not every kernel has them
                pages.madvise(mmap.MADV_HUGEPAGE)
        rows = np.ndarray(shape, np.uint8, pages)
    else:
        rows = np.zeros(shape, np.uint8)
    for row, content in zip(rows, contents, strict=True):
        row[: len(content)] = np.frombuffer(content, np.uint8)
    return rows.view(Rows)


def _content(memory: Memory) -> Memory:
    return memory[: size_after(memory, 0)]


def _rounded(size: int, unit: int) -> int:
    return -(-size // unit) * unit


@functools.lru_cache
def _places(layout: Layout) -> dict[str, int]:
    return {name: place for place, name in enumerate(layout.arrays)}


@functools.lru_cache
def header_for(layout: Layout, *shapes: tuple[str, Any]) -> tuple[Memory, int]:
    """Return the header of a block whose arrays have these shapes, and the block's size."""
    header, shape_of = np.zeros((), layout.header), dict(shapes, spans=len(layout.arrays))
    start, end = 0, 0
    for place, (name, array) in enumerate(layout.arrays.items()):
        planes, rows, length = map(int, [1, 1, *np.ravel(shape_of[name])][-3:])
        itemsize = np.dtype(array.dtype).itemsize
        header["spans"][place] = start, length, rows, planes, itemsize, array.grows
        end = start + planes * rows * length * itemsize
        start = _rounded(max(end, header.itemsize), _ALIGNMENT)
    return np.frombuffer(header.tobytes(), np.uint8), max(end, header.itemsize)
