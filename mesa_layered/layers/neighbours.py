"""Methods that give each row something gathered from the rows that it is linked to."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mesa_layered import checks
from mesa_layered.kernels import Floats, kernel

Rows: TypeAlias = NDArray[np.int64]


@dataclass(frozen=True)
class Gathering:
    """What all these methods share. Their inputs belong to the link or to the neighbour.

    Args:
        over: The name of a link.
        onto: Which of the link's two kinds of row gets the outputs; by default the first.
    """

    over: str
    _: KW_ONLY
    onto: str | None = None

    def width(self, inputs: int) -> int:
        """Return how many outputs so many inputs give."""
        raise NotImplementedError

    def reduce(self, columns: Floats, owners: Rows, rows: int) -> Floats:
        """Turn the inputs of each link into the outputs of the row that owns it."""
        raise NotImplementedError

    def __str__(self) -> str:
        return f"{type(self).__name__.lower()} over {self.over}"


class Count(Gathering):
    """Counts each row's links. It takes no inputs."""

    def width(self, inputs: int) -> int:
        """Return 1."""
        checks.whole_number("The number of inputs of a Count", inputs, 0, 0)
        return 1

    def reduce(self, columns: Floats, owners: Rows, rows: int) -> Floats:
        """Count."""
        return np.bincount(owners, minlength=rows)[None].astype(np.float64)


class Total(Gathering):
    """Adds up each input over a row's links."""

    def width(self, inputs: int) -> int:
        """Return the number of inputs."""
        return checks.whole_number("The number of inputs of a Total", inputs, 1)

    def reduce(self, columns: Floats, owners: Rows, rows: int) -> Floats:
        """Add up."""
        return np.array([np.bincount(owners, column, rows) for column in columns], np.float64)


@dataclass(frozen=True, kw_only=True)
class Smallest(Gathering):
    """Picks the neighbours with the smallest first input. Of equals, the link given first wins.

    The outputs are all the inputs of the first pick, then all those of the second, and so on.

    Args:
        over: The name of a link.
        onto: Which of the link's two kinds of row gets the outputs; by default the first.
        count: How many to pick.
        missing: What stands in for a neighbour that a row lacks: a number, or one for each input.
    """

    count: int = 1
    missing: float | Sequence[float] = 0.0
    _sign: ClassVar[float] = 1.0

    def __post_init__(self) -> None:
        checks.whole_number("count", self.count, 1, 1000)
        object.__setattr__(self, "_missing", checks.finite_array("missing", self.missing).flatten())

    def width(self, inputs: int) -> int:
        """Return ``count`` times the number of inputs."""
        checks.whole_number(f"The number of inputs of a {type(self).__name__}", inputs, 1)
        if np.size(self.missing) not in (1, inputs):
            raise ValueError(f"missing needs one number or {inputs}, got {self.missing}.")
        return self.count * inputs

    def reduce(self, columns: Floats, owners: Rows, rows: int) -> Floats:
        """Return the inputs of the picks."""
        return self.pick(columns, owners, rows)[1]

    def pick(self, columns: Floats, owners: Rows, rows: int) -> tuple[Rows, Floats]:
        """Return each row's picks, as links or -1, and their inputs."""
        picks = np.empty((rows, self.count), np.int64)
        outputs = np.empty((self.count * len(columns), rows))
        _pick(columns, owners, self._sign, vars(self)["_missing"], picks, outputs)
        return picks, outputs

    def __str__(self) -> str:
        return f"{self.count} {super().__str__()}" if self.count > 1 else super().__str__()


class Largest(Smallest):
    """Like `Smallest`, but picks the neighbours with the largest first input."""

    _sign = -1.0


@kernel
def _pick(
    columns: Floats, owners: Rows, sign: float, missing: Floats, picks: Rows, outputs: Floats
) -> None:
    rows, count = picks.shape
    for row in range(rows):
        for place in range(count):
            picks[row, place] = -1
    keys = columns[0]
    for link, owner in enumerate(owners):
        ranked, place = picks[owner], count
        while place and (
            ranked[place - 1] < 0 or sign * keys[link] < sign * keys[ranked[place - 1]]
        ):
            place -= 1
            if place + 1 < count:
                ranked[place + 1] = ranked[place]
            ranked[place] = link
    for place in range(count):
        for index, column in enumerate(columns):
            output, stand_in = outputs[place * len(columns) + index], missing[index % len(missing)]
            for row in range(rows):
                output[row] = stand_in if picks[row, place] < 0 else column[picks[row, place]]
