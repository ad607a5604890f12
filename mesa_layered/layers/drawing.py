"""Drawing the graph of a stack with Matplotlib."""

import textwrap
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from mesa_layered.layers.layer import Layer
from mesa_layered.layers.methods.fuzzy import FuzzySystem
from mesa_layered.layers.wiring import Wiring

# Pale shades of Okabe and Ito's colours. The text in each box gives the same information.
_INPUT, _LEARNED, _FUZZY, _WRITTEN = "#FFFFFF", "#BBE1F6", "#F8DFA8", "#E6E6E6"
_INK = "#555555"
_COLUMN, _LEVEL, _LINE = 2.8, 1.05, 0.15  # inches

_Key: TypeAlias = tuple[str, str]  # "kind" or "layer", and its name


class _Box(NamedTuple):
    level: int
    label: str
    colour: str
    needs: dict[_Key, str]  # the line style of the arrow from each source


def draw(wiring: Wiring, layers: Mapping[str, Layer]) -> Figure:
    """Draw the inputs at the bottom, and each layer above the layers that it depends on."""
    boxes, levels = _boxes(wiring, layers), defaultdict(list)
    for key, box in boxes.items():
        levels[box.level].append(key)
    width, height = _COLUMN * max(2, *map(len, levels.values())), _LEVEL * len(levels)
    figure = Figure((width, height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
    axes.set_axis_off()
    places: dict[_Key, float] = {}
    for row in levels.values():
        # Sort by the position of the sources, so that few arrows cross.
        row.sort(key=lambda key: float(np.mean([places[need] for need in boxes[key].needs] or 0)))
        for index, key in enumerate(row):
            places[key] = width * (index + 0.5) / len(row)
            _draw_box(axes, boxes, places, key)
    return figure


def _boxes(wiring: Wiring, layers: Mapping[str, Layer]) -> dict[_Key, _Box]:
    boxes = {}
    read = {variable for layer in layers.values() for variable in layer.inputs}
    used = {wiring.kinds[x] for x in read - wiring.sources.keys()}
    used.update(place.link for place in wiring.places.values() if place.link)
    for kind in filter(used.__contains__, {**wiring.inputs, **wiring.links}):
        joins = " ({} to {})".format(*wiring.links[kind]) if kind in wiring.links else ""
        listed = textwrap.fill(", ".join(x for x in wiring.inputs.get(kind, ()) if x in read), 38)
        boxes["kind", kind] = _Box(0, f"each {kind}{joins}\n{listed}".strip(), _INPUT, {})
    for name, layer in layers.items():
        place = wiring.places[name]
        needs = {("layer", other): "--" for other in layer.shaped_by}
        for variable in layer.inputs:
            source = wiring.sources.get(variable)
            needs[("layer", source) if source else ("kind", wiring.kinds[variable])] = "-"
        if place.link:
            needs["kind", place.link] = "-"
        colour = _FUZZY if isinstance(layer.method, FuzzySystem) else _WRITTEN
        label = f"{name}, for each {place.kind}\n{textwrap.fill(layer.how, 38)}"
        level = 1 + max(boxes[need].level for need in needs)
        boxes["layer", name] = _Box(level, label, _LEARNED if layer.examples else colour, needs)
    return boxes


def _draw_box(axes: Axes, boxes: dict[_Key, _Box], places: dict[_Key, float], key: _Key) -> None:
    def edge(box: _Box, side: int) -> float:
        return _LEVEL * (box.level + 0.5) + side * _LINE * (box.label.count("\n") + 2) / 2

    box, x, middle = boxes[key], places[key], axes.get_xlim()[1] / 2
    frame = {"boxstyle": "round,pad=0.5", "facecolor": box.colour, "edgecolor": _INK}
    axes.text(
        x, edge(box, 0), box.label, bbox=frame, ha="center", va="center", size=9, parse_math=False
    )
    for need, style in box.needs.items():
        shift = float(np.clip((places[need] - x) / 5, -0.45, 0.45))
        curvature = 0.0
        if box.level - boxes[need].level > 1:  # curve outward, around the boxes in between
            curvature = 0.25 if places[need] + x > 2 * middle else -0.25
        axes.add_patch(
            FancyArrowPatch(
                (places[need] - shift, edge(boxes[need], 1)),
                (x + shift, edge(box, -1)),
                connectionstyle=f"arc3,rad={curvature}",
                arrowstyle="-|>",
                mutation_scale=12,
                linestyle=style,
                color=_INK,
            )
        )
