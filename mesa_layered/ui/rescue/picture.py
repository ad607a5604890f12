"""The city, its fire and its brigades as marks."""

import functools
from typing import NamedTuple

import numpy as np

from mesa_layered.experiments.plots import BLACK, BLUE, GREEN, ORANGE, PURPLE, RED, SKY
from mesa_layered.layers import LayerStack, PowerLaw
from mesa_layered.rescue import City, FireBrigadeAgent, RescueModel
from mesa_layered.rescue.brigades import TANK
from mesa_layered.rescue.city import positions
from mesa_layered.ui import marks
from mesa_layered.ui.marks import Mark, Style

_EDGE = "#8A8A8A"
_UNBURNED = Style("unburned", "#ECE9E2", _EDGE, 0.5)
_ROAD = Style("road", stroke="#C9C9C9", width=1.5, symbol=marks.LINE)
_BLOCKADE = Style("blockade", stroke=PURPLE, width=1.3, symbol=marks.CROSS)
_REFUGE = Style("refuge", GREEN, "#FFFFFF", symbol=marks.PLUS)
_BORDER = Style("border fire", stroke=BLACK, width=1.6)
_ROUTE = Style("route", stroke=BLUE, width=2, symbol=marks.LINE, dashed=True)
_JET = Style("water", stroke=BLUE, width=2.5, symbol=marks.LINE)
_TARGET = Style("target", stroke=BLUE, width=2.5, symbol=marks.CIRCLE)
_SELECTED = Style("selected", stroke="#B0008E", width=3.5)
_TANK = Style("", "#FFFFFF", BLACK, symbol="M-.6-1h1.2v2h-1.2z")
_BRIGADE = Style("brigade's tank", BLUE, BLACK, symbol=f"{_TANK.symbol}M-.6-1v.8h1.2v-.8z")


def _state(label: str, colour: str) -> Style:
    return _UNBURNED.but(label=label, fill=colour)


# Each style with the fierynesses that it stands for. They differ in lightness as well as in hue.
_STATES = {
    _state("catching", "#F0E442"): (1,),
    _state("burning", ORANGE): (2,),
    _state("blazing", RED): (3,),
    _state("wetted", "#CFE8F7"): (4,),
    _state("put out", SKY): (5, 6, 7),
    _state("burnt out", "#3D3D3D"): (8,),
}
_STATES_UNDER_OVERLAY = {
    _state("burning", ORANGE): (1, 2, 3),
    _state("out", "#9A9A9A"): (5, 6, 7, 8),
}


class Overlay(NamedTuple):
    """Shades the buildings by one output of a stack. A darker shade means more urgent.

    If ``edges`` is empty, the shades are the quartiles of the output.
    """

    output: str
    edges: tuple[float, ...]
    labels: tuple[str, ...]
    shades: tuple[str, ...] = ("#D9D3F0", "#A99BDB", "#7355B5", "#33106B")

    def for_stacks(self, stacks: list[LayerStack]) -> "Overlay":
        """Return an overlay by quartiles if a power law gives the output, in arbitrary units."""
        layers = [x for stack in stacks for x in stack.layers if self.output in x.outputs]
        if not any(isinstance(layer.method, PowerLaw) for layer in layers):
            return self
        quarters = ("lowest", "lower", "higher", "highest")
        return Overlay(self.output, (), tuple(f"{x} quarter" for x in quarters))

    @property
    def styles(self) -> list[Style]:
        """A style for each range of the output."""
        return list(map(_state, self.labels, self.shades))


_TERMS = ("none", "low", "average", "high")
OVERLAYS = {
    "EF": Overlay(
        "ef", (80, 50, 17), ("ignites in 80+ cycles", "50 to 80", "17 to 50", "under 17")
    ),
    "danger": Overlay("danger", (12.5, 37.5, 62.5), tuple(f"danger {x}" for x in _TERMS)),
    "priority": Overlay("priority", (12.5, 37.5, 62.5), tuple(f"priority {x}" for x in _TERMS)),
}


def legend(overlay: Overlay | None, blockades: bool) -> list[Style]:
    """Return the styles that a picture uses."""
    states = [*_STATES_UNDER_OVERLAY, *overlay.styles] if overlay else _STATES
    ground = [_ROAD, _BLOCKADE, _REFUGE] if blockades else [_ROAD, _REFUGE]
    return [_UNBURNED, *states, _BORDER, *ground, _BRIGADE, _ROUTE, _JET, _TARGET, _SELECTED]


@functools.lru_cache(maxsize=4)
def ground(city: City, blockades: bool) -> str:
    """Return the scene: the roads, and the buildings before any fire."""
    nodes = positions(city.nodes)
    roads = np.stack([nodes[city.roads["head"]], nodes[city.roads["tail"]]], axis=1)
    under = [
        _ROAD.along(roads.tolist()),
        _UNBURNED._on_shapes(range(len(city.buildings))),
        _BLOCKADE.at(roads[city.roads["blocked"] & blockades].mean(axis=1).tolist(), 1.5, 1.5),
        _REFUGE.at(city.centres[city.buildings["refuge"]].tolist(), 4, 7),
    ]
    low, high = (corner.tolist() for corner in city.bounds)
    return marks.scene(low, high, under, (outline.tolist() for outline in city.outlines()))


def paint(model: RescueModel, overlay: Overlay | None, selected: int | None) -> list[Mark]:
    """Draw the current state of the model."""
    states = _STATES_UNDER_OVERLAY if overlay else _STATES
    targets = dict.fromkeys(x.target for x in model.brigades if x.target and x.target.burning)
    jets = [
        [x.location, x.target.centre]
        for x in model.brigades
        if x.target in targets and x.target and not x.refilling and x.in_range(x.target)
    ]
    return [
        *(
            style._on_shapes(np.flatnonzero(np.isin(model.flames.fieryness, values)).tolist())
            for style, values in states.items()
        ),
        *(_shade(model, overlay) if overlay else ()),
        _BORDER._on_shapes(building.index for building in model.border),
        _SELECTED._on_shapes([] if selected is None else [selected]),
        _ROUTE.along(_routes(model)),
        _JET.along(jets),
        _TARGET.at([target.centre for target in targets if target], 12, 9),
        *_tanks(model.brigades),
    ]


def _shade(model: RescueModel, overlay: Overlay) -> list[Mark]:
    if model.stack is None or overlay.output not in model.stack.kinds:
        return []
    seen = model.observation()
    buildings = seen[model.stack.kinds[overlay.output]]
    values = model.stack(seen, overlay.output)[overlay.output]
    quarters = 4 * values.argsort().argsort() // max(len(values), 1)
    ranges = np.digitize(values, overlay.edges) if overlay.edges else quarters
    return [
        style._on_shapes(buildings[ranges == n].tolist()) for n, style in enumerate(overlay.styles)
    ]


def _routes(model: RescueModel) -> list[list[list[float]]]:
    routes = dict.fromkeys(tuple(brigade.route) for brigade in model.brigades)
    return [model.town.nodes[list(map(model.city.node_row_of, ids))].tolist() for ids in routes]


def _tanks(brigades: tuple[FireBrigadeAgent, ...]) -> list[Mark]:
    """Draw the brigades of each node in rows of four, each filled to its level."""
    crowds: dict[tuple[float, float], list[float]] = {}
    for brigade in brigades:
        crowds.setdefault(brigade.location, []).append(2 * brigade.water / TANK)
    drawn = []
    for place, levels in crowds.items():
        width = min(4, len(levels))
        feet = [
            f"M{1.4 * (n % 4 - width / 2):.1f} {1 + 2.2 * (n // 4):.1f}" for n in range(len(levels))
        ]
        for style, heights in ((_TANK, [2.0] * len(levels)), (_TANK.but(fill=BLUE), levels)):
            boxes = (f"{foot}h1.2v{-up:.2f}h-1.2z" for foot, up in zip(feet, heights, strict=True))
            drawn.append(style.but(symbol="".join(boxes)).at([place], 3, 6))
    return drawn
