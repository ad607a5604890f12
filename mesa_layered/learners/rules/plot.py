"""A picture of a rule learner's policy."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STEPS = 120
_MOST_IN_A_LEGEND = 10


def plot_policy(
    values_of: Callable[[list[float]], Sequence[float]],
    cases: Mapping[str, Floats],
    axes_names: Sequence[str],
    at: Mapping[str, float],
    actions: Sequence[Any],
) -> Figure:
    """Draw what `RuleLearner.plot` describes.

    Args:
        values_of: Returns the value of each action in a situation.
        cases: The remembered values of each feature.
        axes_names: The features to vary, over the range of those values.
        at: The values of other features, in place of their medians.
        actions: The name of each action, or its number if they are ordered. Options have none.
    """
    from matplotlib.figure import Figure  # slow to import

    for name in (*axes_names, *at):
        checks.one_of("feature", name, cases)
    if len({*axes_names, *at}) < len(axes_names) + len(at):
        raise ValueError(f"Name each feature once, got {list(axes_names)} and at={dict(at)}.")
    others = {name: at.get(name, np.quantile(x, 0.5, method="lower")) for name, x in cases.items()}
    grids = [_grid(cases[name]) for name in axes_names]
    points = np.stack(np.meshgrid(*grids), axis=-1).reshape(-1, len(grids))
    situations = (others | dict(zip(axes_names, point, strict=True)) for point in points.tolist())
    values = np.array([values_of(list(situation.values())) for situation in situations])

    figure = Figure(figsize=(6.4, 4.4), layout="constrained")
    axes = figure.add_subplot(xlabel=axes_names[0], ylabel=(*axes_names, "value")[1])
    fixed = [f"{name} = {value:.3g}" for name, value in others.items() if name not in axes_names]
    axes.set_title(f"With {', '.join(fixed[:4])}{', ...' if fixed[4:] else ''}" if fixed else "")
    if len(grids) == 1 and actions and not isinstance(actions[0], str):
        axes.plot(grids[0], np.take(actions, values.argmax(axis=1)), drawstyle="steps-mid")
        axes.set_ylabel("best action")
    elif len(grids) == 1:
        axes.plot(grids[0], values)
        if 0 < len(actions) <= _MOST_IN_A_LEGEND:
            figure.legend(axes.lines, list(map(str, actions)), loc="outside right upper")
    else:
        _draw_map(figure, grids, values.reshape(len(grids[1]), len(grids[0]), -1), actions)
    for label in figure.findobj(lambda part: hasattr(part, "set_parse_math")):
        label.set_parse_math(False)  # type: ignore[attr-defined]  # a name may have a $
    return figure


def _grid(values: Floats) -> Floats:
    """Return the values of a feature that has few, or else even steps over its usual range."""
    low, high = np.quantile(values, [0.005, 0.995])
    distinct = np.unique(np.round(values, 4))
    is_whole = len(distinct) <= 24 and np.allclose(distinct, np.round(distinct), rtol=0, atol=1e-3)
    if is_whole and np.ptp(distinct) >= 0.5:
        return np.unique(np.round(distinct))
    return np.linspace(low, high, _STEPS) if high > low else np.array([low - 0.5, low + 0.5])


def _draw_map(figure: Figure, grids: list[Floats], values: Floats, actions: Sequence[Any]) -> None:
    from matplotlib import colormaps, colors, patches

    axes, best = figure.axes[0], values.argmax(axis=-1)
    if not actions:
        figure.colorbar(axes.pcolormesh(*grids, values[..., 0]), label="value")
    elif not isinstance(actions[0], str):
        figure.colorbar(axes.pcolormesh(*grids, np.take(actions, best)), label="best action")
    else:
        taken, places = np.unique(best, return_inverse=True)
        palette = colormaps["tab10" if len(taken) <= _MOST_IN_A_LEGEND else "tab20"]
        shades = [palette(place % palette.N) for place in range(len(taken))]
        axes.pcolormesh(*grids, places.reshape(best.shape), cmap=colors.ListedColormap(shades))
        keys = [patches.Patch(color=shade) for shade in shades]
        names = [actions[action] for action in taken]
        figure.legend(keys, names, title="best action", loc="outside right upper")
