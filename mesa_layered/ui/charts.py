"""Line charts as SVG, quick enough to redraw in every frame."""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from mesa_layered.experiments.plots import BLACK, BLUE, GREEN, ORANGE, PURPLE, RED
from mesa_layered.ui.markup import render

COLOURS = (BLUE, RED, GREEN, PURPLE, ORANGE, BLACK)

_LEFT, _RIGHT, _TOP, _BOTTOM = 42, 328, 6, 86
_MOST_POINTS = 300


class Chart:
    """Curves that share two axes. Every second curve is dashed.

    Args:
        title: The quantity that the curves measure.
        axis: The label of the x axis.
        curves: The name, the x values and the y values of each curve. Points that are not finite
            are left out.
        end: The final x value, if the curves are still growing.
    """

    def __init__(
        self,
        title: str,
        axis: str,
        curves: Sequence[tuple[str, ArrayLike, ArrayLike]],
        end: float = 1,
    ) -> None:
        points = [_downsampled(xs, ys) for _, xs, ys in curves]
        x, y = np.hstack([np.zeros((2, 1)), *points])
        self._end = max(end, x.max())
        ticks = _ticks(y.min(), y.max() if y.max() > y.min() else y.min() + 1, whole=False)

        def up(values: ArrayLike) -> np.ndarray:
            return np.asarray(np.interp(np.asarray(values), (ticks[0], ticks[-1]), (_BOTTOM, _TOP)))

        self._parts = {
            "title": title,
            "axis": axis,
            "box": (_LEFT, _RIGHT, _TOP, _BOTTOM),
            "x_ticks": [(x, self._across(x)) for x in _ticks(0, self._end) if x <= self._end],
            "y_ticks": list(zip(ticks, up(ticks), strict=True)),
            "curves": [
                (name, COLOURS[index % len(COLOURS)], _listed(self._across(xs), up(ys)))
                for index, ((name, _, _), (xs, ys)) in enumerate(zip(curves, points, strict=True))
            ],
        }

    def draw(self, now: float | None = None) -> str:
        """Return the chart as SVG, with a vertical line at the x value ``now``."""
        return render("chart", **self._parts, now=None if now is None else self._across(now))

    def _across(self, x: ArrayLike) -> np.ndarray:
        return np.round(_LEFT + (_RIGHT - _LEFT) * np.asarray(x) / self._end, 1)


def _downsampled(xs: ArrayLike, ys: ArrayLike) -> np.ndarray:
    """Return the finite points. If there are too many to show, return the means of blocks."""
    points = np.array([xs, ys], float)
    points = points[:, np.isfinite(points).all(axis=0)]
    if (count := points.shape[1]) <= 2 * _MOST_POINTS:
        return points
    starts = np.arange(_MOST_POINTS) * count // _MOST_POINTS
    return np.add.reduceat(points, starts, axis=1) / np.diff(starts, append=count)


def _ticks(low: float, high: float, whole: bool = True) -> list[float]:
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high)
    return np.asarray(ticks).tolist()


def _listed(xs: np.ndarray, ys: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs.tolist(), ys.tolist(), strict=True))
