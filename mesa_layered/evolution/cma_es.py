"""CMA-ES for a caller that owns the loop."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from mesa_layered import checks
from mesa_layered.kernels import Floats
from mesa_layered.learners.esp import PROGRESS

_WORST = 1e30


class CMAES:
    """Searches for the vector of the highest fitness, a generation at a time.

    >>> search = CMAES([0, 0], spread=1, rng=0)
    >>> for generation in range(30):
    ...     search.tell([-abs(x - 3) - abs(y + 1) for x, y in search.ask()])
    >>> search.centre.round(1)
    array([ 3., -1.])

    Args:
        start: The vector to search around. For a `Genome`, zeros.
        spread: The size of the first steps.
        rng: A NumPy generator, such as ``model.rng``, or an integer. It is drawn from once.
        population: The candidates in a generation.
        patience: If not 0, the search starts afresh after so many generations with no progress.
        bounds: A row with the lowest and the highest value of each number.
    """

    _best: float
    _stale: int

    def __init__(
        self,
        start: ArrayLike,
        *,
        spread: float,
        rng: np.random.Generator | int,
        population: int = 12,
        patience: int = 0,
        bounds: Floats | None = None,
    ) -> None:
        self._start = checks.finite_array("start", start)
        if self._start.ndim != 1 or not self._start.size:
            raise ValueError(f"start must be a vector, got the shape {self._start.shape}.")
        self._spread, self._bounds = checks.number("spread", spread, 1e-9), bounds
        self._population = checks.whole_number("population", population, 4, 1_000_000)
        self._patience = checks.whole_number("patience", patience, 0)
        drawn = checks.generator(rng).integers(2**32)
        self._seed = int(drawn if isinstance(rng, np.random.Generator) else rng)
        self._asked: list[Floats] = []
        self._restart()

    @property
    def centre(self) -> Floats:
        """The middle of the search. Where fitness is noisy, the best candidate was the luckiest."""
        return self._cma.mean

    def ask(self) -> list[Floats]:
        """Return the candidates of a new generation."""
        self._asked = [self._cma.ask() for _ in range(self._population)]
        return [candidate.copy() for candidate in self._asked]

    def tell(self, fitness: Iterable[float]) -> None:
        """Give each candidate of the last `ask` its fitness, in order. NaN ranks last."""
        scores = np.nan_to_num(np.fromiter(fitness, float), nan=-_WORST).clip(-_WORST, _WORST)
        if not self._asked or len(scores) != len(self._asked):
            raise ValueError(
                f"tell() takes a fitness for each of the {len(self._asked)} candidates that ask() "
                f"gave, got {len(scores)}."
            )
        self._cma.tell(list(zip(self._asked, -scores, strict=True)))
        self._asked, best = [], float(scores.max())
        self._stale = 0 if best - PROGRESS * abs(best) > self._best else self._stale + 1
        self._best = max(self._best, best)
        if self._patience and self._stale >= self._patience:
            self._seed += 1
            self._restart()

    def _restart(self) -> None:
        import cmaes  # which is slow to import

        self._cma = cmaes.CMA(
            self._start.copy(),
            self._spread,
            self._bounds,
            seed=self._seed % 2**32,
            population_size=self._population,
        )
        self._best, self._stale = -math.inf, 0
