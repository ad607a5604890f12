"""The pursuit grid as marks."""

import numpy as np

from mesa_layered.experiments.plots import BLACK, BLUE, GREEN, ORANGE
from mesa_layered.ui import marks
from mesa_layered.ui.marks import Mark, Style
from mesa_layered.ui.pursuit.chase import Chase

_TRAIL = 7  # cycles
_CAPTURE_MARK_CYCLES = 40  # cycles for which a capture stays marked

_PREDATOR = Style("predator", BLUE, symbol=marks.CIRCLE)
_PREY = Style("prey", ORANGE, BLACK, symbol=marks.DIAMOND)
_OBSTACLE = Style("obstacle", "#555555")
_PREDATOR_TRAIL = Style("trail", stroke=f"{BLUE}55", width=4, symbol=marks.LINE)
_PREY_TRAIL = _PREDATOR_TRAIL.but(stroke=f"{ORANGE}99")
_CAPTURE = Style("recent capture", f"{GREEN}88", GREEN, symbol=marks.STAR)
_SELECTED = Style("selected", stroke=BLACK, width=2.5, symbol=marks.CIRCLE)

LEGEND = (_PREDATOR, _PREY, _OBSTACLE, _PREDATOR_TRAIL, _CAPTURE, _SELECTED)


def grid(size: int, walls: bool) -> str:
    """Return the scene. The edge of a torus is dashed."""
    low, high = -0.5, size - 0.5
    edges = np.arange(size + 1) - 0.5
    lines = [[(at, low), (at, high)] for at in edges] + [[(low, at), (high, at)] for at in edges]
    rim = [(low, low), (low, high), (high, high), (high, low), (low, low)]
    inner = Style("", stroke="#E3E3E3").along(lines)
    outer = Style("", stroke="#555555", width=3 if walls else 1, dashed=not walls).along([rim])
    return marks.scene((low, low), (high, high), [inner, outer])


def paint(chase: Chase, cycle: int, selected: int | None) -> list[Mark]:
    """Draw one cycle."""
    count, places = len(chase.model.predators), chase.places[cycle].tolist()
    past = chase.places[max(chase.start_of(cycle), cycle - _TRAIL) : cycle + 1]
    captures = [each for each in chase.captures if 0 <= cycle - each <= _CAPTURE_MARK_CYCLES]
    return [
        _CAPTURE.at(chase.places[captures, count].tolist(), 2 if cycle in captures else 0.7),
        _PREDATOR_TRAIL.along(line for index in range(count) for line in _trail(past[:, index])),
        _PREY_TRAIL.along(_trail(past[:, count])),
        _OBSTACLE.at(places[count + 1 :], 0.5),
        _PREDATOR.at(places[:count], 0.42),
        marks.labels(range(1, count + 1), places[:count], 0.55),
        _PREY.at([places[count]], 0.5),
        _SELECTED.at([] if selected is None else [places[selected]], 0.62),
    ]


def _trail(places: np.ndarray) -> list[list[list[int]]]:
    """Split a trail where it wraps around the torus."""
    wraps = np.flatnonzero(abs(places[1:] - places[:-1]).sum(axis=1) > 1) + 1
    return [part.tolist() for part in np.split(places, wraps)]
