"""CMA-ES for a caller that owns the loop."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats, interpreted
from mesa_layered.learners.esp.evolution import is_progress

_WORST = 1e30


class CMAES:
    """Searches for the vector of the highest fitness, a generation at a time.

    Examples:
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

    Attributes:
        best: The fittest candidate so far, of any start.
    """

    _scores: list[float]  # the outset and the best of this start
    _stale: int

    def __init__(
        self,
        start: ArrayLike,
        *,
        spread: float,
        rng: np.random.Generator | int,
        population: int = 12,
        patience: int = 0,
        bounds: ArrayLike | None = None,
    ) -> None:
        self._start = checks.finite_array("start", start)
        if self._start.ndim != 1 or not self._start.size:
            raise ValueError(f"start must be a vector, got the shape {self._start.shape}.")
        self._spread = checks.number("spread", spread, 1e-9)
        self._bounds = None if bounds is None else checks.finite_array("bounds", bounds)
        if self._bounds is not None and not (
            self._bounds.shape == (len(self._start), 2)
            and (np.clip(self._start, *self._bounds.T) == self._start).all()
        ):
            raise ValueError("bounds needs a row of low and high around each number of start.")
        self._population = checks.whole_number("population", population, 4, 1_000_000)
        self._patience = checks.whole_number("patience", patience, 0)
        seed = int(rng.integers(2**32)) if isinstance(rng, np.random.Generator) else rng
        self._seeds = checks.generator(seed)
        self._asked: list[Floats] = []
        self.best, self._best_fitness = self._start.copy(), -math.inf
        self._restart(int(seed))

    @property
    def centre(self) -> Floats:
        """The middle of this start. Where fitness is noisy, the best candidate was the luckiest."""
        return self._cma.mean.copy()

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
        if (top := float(scores.max())) > self._best_fitness:
            self.best, self._best_fitness = self._asked[scores.argmax()], top
        outset, best = self._scores or (float(scores[scores > -_WORST].min(initial=top)), -math.inf)
        self._stale = 0 if interpreted(is_progress)(top, best, outset) else self._stale + 1
        self._asked, self._scores = [], [outset, max(best, top)]
        if self._patience and self._stale >= self._patience:
            self._restart(int(self._seeds.integers(2**32)))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_draws": self._cma._rng}  # which the library leaves out

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._cma._rng = vars(self).pop("_draws")

    def _restart(self, seed: int) -> None:
        import cmaes  # which is slow to import

        self._cma = cmaes.CMA(
            self._start.copy(),
            self._spread,
            self._bounds,
            seed=seed % 2**32,
            population_size=self._population,
        )
        self._scores, self._stale = [], 0
