"""A picture of a stack."""

import textwrap
from collections import defaultdict
from collections.abc import Mapping

from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.text import Text

from mesa_layered.layers.fuzzy import FuzzySystem
from mesa_layered.layers.layer import Layer
from mesa_layered.layers.wiring import Wiring

# Pale shades of Okabe and Ito's colours. The words in each box say the same.
_INPUT, _LEARNED, _FUZZY, _WRITTEN = "#FFFFFF", "#BBE1F6", "#F8DFA8", "#E6E6E6"
_COLUMN, _LEVEL = 2.7, 1.05  # inches


def draw(wiring: Wiring, layers: Mapping[str, Layer]) -> Figure:
    """Draw the inputs at the bottom, and each layer above those that it needs."""
    boxes: dict[tuple[str, str], tuple[int, str, str]] = {}
    arrows: dict[tuple[tuple[str, str], tuple[str, str]], str] = {}
    for kind in {**wiring.inputs, **wiring.links}:
        joins = " ({} to {})".format(*wiring.links[kind]) if kind in wiring.links else ""
        listed = textwrap.fill(", ".join(wiring.inputs.get(kind, ())), 34)
        boxes["kind", kind] = 0, f"each {kind}{joins}\n{listed}".strip(), _INPUT
    for name, layer in layers.items():
        place = wiring.places[name]
        needs = {("layer", other): "--" for other in layer.shaped_by}
        for variable in layer.inputs:
            source = wiring.sources.get(variable)
            needs[("layer", source) if source else ("kind", wiring.kinds[variable])] = "-"
        if place.link:
            needs["kind", place.link] = "-"
        arrows |= {(need, ("layer", name)): style for need, style in needs.items()}
        colour = _FUZZY if isinstance(layer.method, FuzzySystem) else _WRITTEN
        label = f"{name}, for each {place.kind}\n{textwrap.fill(layer.how, 34)}"
        level = 1 + max(boxes[need][0] for need in needs)
        boxes["layer", name] = level, label, _LEARNED if layer.examples else colour

    levels = defaultdict(list)
    for box, (level, _, _) in boxes.items():
        levels[level].append(box)
    width, height = _COLUMN * max(2, *map(len, levels.values())), _LEVEL * len(levels)
    figure = Figure((width, height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
    axes.set_axis_off()
    texts: dict[tuple[str, str], Text] = {}
    for level, row in levels.items():
        # Each box goes above the mean of those that feed it, to keep arrows from crossing.
        below = {b: [texts[a].get_position()[0] for a, to in arrows if to == b] or [0] for b in row}
        row.sort(key=lambda box: sum(below[box]) / len(below[box]))
        for index, box in enumerate(row):
            _, label, colour = boxes[box]
            texts[box] = axes.text(
                width * (index + 0.5) / len(row),
                _LEVEL * (level + 0.5),
                label,
                bbox={"boxstyle": "round,pad=0.5", "facecolor": colour, "edgecolor": "#555555"},
                ha="center",
                va="center",
                fontsize=9,
                parse_math=False,
            )
    figure.draw_without_rendering()  # gives the boxes their sizes
    for (origin, target), style in arrows.items():
        start, end = texts[origin].get_position(), texts[target].get_position()
        skips = boxes[target][0] - boxes[origin][0] > 1
        outward = 1 if start[0] + end[0] >= width else -1
        axes.add_patch(
            FancyArrowPatch(
                start,
                end,
                patchA=texts[origin].get_bbox_patch(),
                patchB=texts[target].get_bbox_patch(),
                connectionstyle=f"arc3,rad={0.3 * outward * skips}",
                arrowstyle="-|>",
                mutation_scale=12,
                linestyle=style,
                color="#555555",
            )
        )
    return figure
