"""Random numbers for compiled rules.

A stream is a record that holds a SplitMix64 state. Handing a NumPy ``Generator`` to a
compiled function costs more than most rules do, so generators only seed streams.
"""

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.kernels import Record, Records, kernel, record

STREAM = record(state="u8")


def draw_seed(rng: np.random.Generator) -> int:
    """Draw the starting state of a stream."""
    return int(rng.bit_generator.random_raw())


def streams(rng: np.random.Generator | int, count: int = 1) -> Records:
    """Return an array of streams, seeded from a generator or an integer. See `uniform`."""
    seeds = checks.generator(rng).bit_generator.random_raw(checks.whole_number("count", count, 1))
    return np.asarray(seeds).view(STREAM)


@kernel
def scramble(bits: np.uint64) -> np.uint64:
    """Map 64 bits to 64 that look unrelated, with SplitMix64's output function."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def random_bits(stream: Record) -> np.uint64:
    """Draw 64 random bits."""
    stream.state += np.uint64(0x9E3779B97F4A7C15)
    return scramble(stream.state)


@kernel
def split(streams: Records, row: int) -> np.uint64:
    """Draw the starting state of a new stream from one of an array of streams."""
    return random_bits(streams[row])


@kernel
def uniform(stream: Record) -> float:
    """Draw a number in [0, 1) from one of an array of streams, such as ``streams[0]``."""
    return int(random_bits(stream) >> np.uint64(11)) * 2.0**-53


@kernel
def below(stream: Record, count: int) -> int:
    """Draw one of 0 to ``count - 1``, for a count under 2**31."""
    return (int(np.int64(random_bits(stream) >> np.uint64(32))) * count) >> 32


@kernel
def normal(stream: Record) -> float:
    """Draw a nearly normal number of mean 0 and variance 1, as the sum of four uniform ones."""
    bits, total = random_bits(stream), 0
    for shift in range(0, 64, 16):
        total += int(np.int64(bits >> np.uint64(shift)) & 0xFFFF)
    return (total / 0xFFFF - 2) * np.sqrt(3.0)
