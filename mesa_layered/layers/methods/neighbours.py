"""Methods that aggregate, for each row, the values of the rows that it is linked to."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats, kernel
from mesa_layered.layers.methods.base import COUNT, PICK, TOTAL, Operation, Rows


@dataclass(frozen=True)
class Gathering:
    """The base of the methods that aggregate over a link.

    Each input belongs to the link or to the neighbour at its other end.

    Args:
        over: The name of a link.
        onto: Which of the link's two kinds of row gets the outputs; by default the first.
    """

    over: str
    _: KW_ONLY
    onto: str | None = None

    def __str__(self) -> str:
        return f"{type(self).__name__.lower()} over {self.over}"


class Count(Gathering):
    """Counts each row's links. It takes no inputs."""

    def _operations(self, inputs: int) -> list[Operation]:
        """See `Compilable`."""
        checks.whole_number("The number of inputs of a Count", inputs, 0, 0)
        return [Operation(COUNT, 1)]


class Total(Gathering):
    """Sums each input over a row's links."""

    def _operations(self, inputs: int) -> list[Operation]:
        """See `Compilable`."""
        return [Operation(TOTAL, checks.whole_number("The number of inputs of a Total", inputs, 1))]


@dataclass(frozen=True, kw_only=True)
class Smallest(Gathering):
    """Picks the neighbours with the smallest first input. In a tie, the earlier link wins.

    The outputs are all the inputs of the first neighbour picked, then all the inputs of the second,
    and so on.

    Args:
        over: The name of a link.
        onto: Which of the link's two kinds of row gets the outputs; by default the first.
        count: The number of neighbours to pick.
        missing: The value to use where a row has too few neighbours: one number, or one for each
            input.
    """

    count: int = 1
    missing: float | Sequence[float] = 0.0
    _sign: ClassVar[float] = 1.0

    def __post_init__(self) -> None:
        checks.whole_number("count", self.count, 1, 1000)

    def _operations(self, inputs: int) -> list[Operation]:
        """See `Compilable`."""
        checks.whole_number(f"The number of inputs of a {type(self).__name__}", inputs, 1)
        missing = checks.finite_array("missing", self.missing).reshape(1, -1)
        if missing.size not in (1, inputs):
            raise ValueError(f"missing needs one number or {inputs}, got {self.missing}.")
        return [Operation(PICK, self.count * inputs, [missing], (self._sign, 0, 0))]

    def picks(self, keys: Floats) -> list[int]:
        """Return the indices of the picked links of one row, given each link's first input."""
        picks, owners = np.empty((1, self.count), np.int64), np.zeros(len(keys), np.int64)
        _rank(np.ascontiguousarray(keys), owners, self._sign, picks)
        return picks[picks >= 0].tolist()

    def __str__(self) -> str:
        return f"{self.count} {super().__str__()}" if self.count > 1 else super().__str__()


class Largest(Smallest):
    """Like `Smallest`, but picks the neighbours with the largest first input."""

    _sign = -1.0


@kernel
def add_by_owner(columns: Floats, owners: Rows, counting: bool, outputs: Floats) -> None:
    """For each row, sum each input over the row's links, or count the links."""
    for index, output in enumerate(outputs):
        for row in range(len(output)):
            output[row] = 0
        for link, owner in enumerate(owners):
            output[owner] += 1 if counting else columns[index, link]


@kernel
def pick(
    columns: Floats, owners: Rows, sign: float, missing: Floats, picks: Rows, outputs: Floats
) -> None:
    """Write, for each row, the inputs of its best links."""
    _rank(columns[0], owners, sign, picks)
    for place in range(picks.shape[1]):
        for index, column in enumerate(columns):
            output, default = outputs[place * len(columns) + index], missing[index % len(missing)]
            for row in range(len(output)):
                output[row] = default if picks[row, place] < 0 else column[picks[row, place]]


@kernel
def _rank(keys: Floats, owners: Rows, sign: float, picks: Rows) -> None:
    """Write the indices of each row's best links, in order. Missing links are -1."""
    rows, count = picks.shape
    for row in range(rows):
        for place in range(count):
            picks[row, place] = -1
    for link, owner in enumerate(owners):
        ranked, place, key = picks[owner], count, sign * keys[link]
        while place and (ranked[place - 1] < 0 or key < sign * keys[ranked[place - 1]]):
            place -= 1
            if place + 1 < count:
                ranked[place + 1] = ranked[place]
            ranked[place] = link
