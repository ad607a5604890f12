"""Vector arithmetic in single precision, sixteen numbers at a time.

A range is rounded up to whole lanes, so the arrays are padded with zeros to `padded` lengths.
"""

from mesa_layered._core.kernels import Singles, kernel
from mesa_layered._core.simd import add_up, lanes_of, store

LANES = 16
load, repeat = lanes_of(LANES)


@kernel
def padded(length: int) -> int:
    """Round a length up to whole lanes."""
    return (length + LANES - 1) // LANES * LANES


@kernel
def dot(one: Singles, other: Singles, start: int, end: int) -> float:
    """Return the dot product of two vectors, over a range."""
    total = repeat(0.0)
    for index in range(start, end, LANES):
        total += load(one, index) * load(other, index)
    return add_up(total)


@kernel
def add_multiple(total: Singles, vector: Singles, factor: float, start: int, end: int) -> None:
    """Add a multiple of a vector to another, over a range."""
    for index in range(start, end, LANES):
        store(total, index, load(total, index) + load(vector, index) * factor)


@kernel
def set_multiple(result: Singles, vector: Singles, factor: float, end: int) -> None:
    """Set the start of a vector to a multiple of another, or of itself."""
    for index in range(0, end, LANES):
        store(result, index, load(vector, index) * factor)


@kernel
def multiply(result: Singles, symmetric: Singles, vector: Singles, size: int) -> None:
    """Set a vector to the product of a symmetric matrix and another vector."""
    for index in range(0, size, LANES):
        total = repeat(0.0)
        for row in range(size):
            total += load(symmetric[row], index) * vector[row]
        store(result, index, total)
