"""SIMD products of a constant sparse matrix and a vector, which take most of a fire's time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mesa_layered._core.kernels import Indices, Records, Singles, kernel, record
from mesa_layered._core.simd import add_up, lanes_of, store

LANES = 8
load, repeat = lanes_of(LANES)


_LINE = record(place="u4", end="u4")
_FIRST, _NEXT = np.uint64(0), np.uint64(1)
# Lines are sorted within windows of this size, to keep memory access local in a large city.
_WINDOW = 1024


class Matrix(NamedTuple):
    """A block-sparse matrix. Each block is a strip of eight adjacent entries.

    Attributes:
        lines: For each row, or band of eight rows, its index and the end of its strips.
        places: The position of each strip along its line.
        weights: The strips' entries, one strip after another.
    """

    lines: Records
    places: Indices
    weights: Singles


def padded(length: int) -> int:
    """Return ``length`` rounded up to a whole number of strips."""
    return length + -length % LANES


def in_strips(matrix: sparse.csr_array, *, upright: bool) -> Matrix:
    """Convert a matrix to vertical strips for `add_upright`, or horizontal for `multiply_flat`."""
    height, width = (LANES, 1) if upright else (1, LANES)
    entries = matrix.tocoo()
    rows, columns = (np.asarray(along, np.int64) for along in entries.coords)
    line, place = rows - rows % height, columns - columns % width
    strips, strip = np.unique(line * matrix.shape[1] + place, return_inverse=True)
    weights = np.zeros((len(strips), LANES), np.float32)
    weights[strip, (rows if upright else columns) % LANES] = entries.data

    # Sorting the lines by length helps branch prediction.
    lines, line_of, lengths = np.unique(
        strips // matrix.shape[1], return_inverse=True, return_counts=True
    )
    order = np.lexsort((lengths, np.arange(len(lines)) // _WINDOW))
    moved = order.argsort()[line_of].argsort(kind="stable")
    sorted_lines = np.empty(len(lines), _LINE)
    sorted_lines["place"], sorted_lines["end"] = lines[order], np.cumsum(lengths[order])
    return Matrix(
        sorted_lines,
        (strips % matrix.shape[1])[moved].astype(np.uint32),
        aligned(weights[moved].ravel()),
    )


def aligned(values: NDArray) -> Singles:
    """Return a copy in single precision, aligned so that no strip crosses a cache line."""
    room = np.zeros(len(values) + 16, np.float32)
    copy = room[-room.ctypes.data % 64 // 4 :][: len(values)]
    copy[:] = values
    return copy


@kernel
def add_upright(matrix: Matrix, vector: Singles, out: Singles) -> None:
    """Add ``matrix @ vector`` to a `padded` ``out``."""
    strip = _FIRST
    for band in matrix.lines:
        total = load(out, band.place)
        while strip < band.end:
            weights = load(matrix.weights, LANES * np.int64(strip))
            total += weights * vector[matrix.places[strip]]
            strip += _NEXT
        store(out, band.place, total)


@kernel
def multiply_flat(matrix: Matrix, vector: Singles, out: Singles) -> None:
    """Write ``matrix @ vector`` to ``out``, except for empty rows. ``vector`` is `padded`."""
    strip = _FIRST
    for row in matrix.lines:
        total = repeat(0.0)
        while strip < row.end:
            weights = load(matrix.weights, LANES * np.int64(strip))
            total += weights * load(vector, matrix.places[strip])
            strip += _NEXT
        out[row.place] = add_up(total)
