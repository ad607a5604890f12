"""What a `LayerStack` sees of a fire."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mesa_layered import checks
from mesa_layered.kernels import Floats, kernel, unchecked
from mesa_layered.layers import LayerStack
from mesa_layered.rescue.fire.heat import Flames, is_burning, is_unburned
from mesa_layered.rescue.town import Town, neighbour_span

INPUTS = {
    "fire": ("fieryness", "burning_time", "fire_area", "fire_material", "brigades"),
    "unburned": ("area", "material"),
    "exposure": ("distance", "view_factor"),
    "fire_pair": ("fire_distance",),
}
"""The inputs that a stack may use, by kind of row."""

LINKS = {"exposure": ("fire", "unburned"), "fire_pair": ("fire", "fire")}
"""The links between each fire and its neighbours, nearest first."""


def check_stack(stack: LayerStack) -> LayerStack:
    """Return a stack, if it is trained, asks only for what can be seen, and ranks the fires."""
    for kind, names in stack.inputs.items():
        for name in names:
            checks.one_of(
                f"input of {kind}:", name, INPUTS[checks.one_of("kind of row", kind, INPUTS)]
            )
    if not stack.links.items() <= LINKS.items():
        raise ValueError(f"The links of a policy must be among {LINKS}, got {dict(stack.links)}.")
    if stack.kinds.get("rank") != "fire":
        raise ValueError(
            "A policy needs an output named 'rank' for each fire. The highest is fought."
        )
    if not stack.trained:
        raise ValueError("The policy has layers that are not trained. Call its train() first.")
    return stack


class Observer:
    """Reads a town's flames. Each look overwrites the arrays of the one before."""

    def __init__(self, town: Town, flames: Flames) -> None:
        buildings, links = len(town.buildings), max(len(town.neighbours), len(town.buildings))
        self._rows, self._ends = np.empty((3, buildings), np.int64), np.empty((4, links), np.int64)
        self._facts, self._spans = np.empty((7, buildings)), np.empty((3, links))
        self._arguments = town, flames, self._rows, self._facts, self._ends, self._spans

    def look(self, brigades: int) -> dict[str, Any]:
        """Return `INPUTS` and `LINKS`, and under ``fire`` and ``unburned`` the buildings' rows."""
        fires, unburned, exposures, pairs = _look(*self._arguments, brigades)
        rows, facts, ends, spans = self._rows, self._facts, self._ends, self._spans
        return {
            "fire": rows[0, :fires],
            "fieryness": facts[0, :fires],
            "burning_time": facts[1, :fires],
            "fire_area": facts[2, :fires],
            "fire_material": facts[3, :fires],
            "brigades": facts[4, :fires],
            "unburned": rows[1, :unburned],
            "area": facts[5, :unburned],
            "material": facts[6, :unburned],
            "exposure": (ends[0, :exposures], ends[1, :exposures]),
            "distance": spans[0, :exposures],
            "view_factor": spans[1, :exposures],
            "fire_pair": (ends[2, :pairs], ends[3, :pairs]),
            "fire_distance": spans[2, :pairs],
        }


@unchecked
@kernel
def _look(
    town: Town,
    flames: Flames,
    rows: NDArray[np.int64],
    facts: Floats,
    ends: NDArray[np.int64],
    spans: Floats,
    brigades: int,
) -> tuple[int, int, int, int]:
    """Fill the arrays as `Observer.look` reads them. ``rows[2]`` is each building's own row."""
    fires = unburned = exposures = pairs = 0
    for building, fieryness in enumerate(flames.fieryness):
        rows[2, building] = -1
        if is_burning(fieryness):
            rows[0, fires], rows[2, building] = building, fires
            facts[0, fires], facts[1, fires] = fieryness, flames.burning_time[building]
            facts[2, fires] = town.buildings[building].area
            facts[3, fires], facts[4, fires] = town.buildings[building].material, brigades
            fires += 1
    for fire in range(fires):
        first, last = neighbour_span(town, rows[0, fire])
        for neighbour in town.neighbours[first:last]:
            other = neighbour.building
            if is_burning(flames.fieryness[other]):
                ends[2, pairs], ends[3, pairs] = fire, rows[2, other]
                spans[2, pairs] = neighbour.distance
                pairs += 1
            elif is_unburned(flames.fieryness[other]):
                if rows[2, other] < 0:
                    rows[1, unburned], rows[2, other] = other, unburned
                    facts[5, unburned] = town.buildings[other].area
                    facts[6, unburned] = town.buildings[other].material
                    unburned += 1
                ends[0, exposures], ends[1, exposures] = fire, rows[2, other]
                spans[0, exposures], spans[1, exposures] = neighbour.distance, neighbour.view_factor
                exposures += 1
    return fires, unburned, exposures, pairs
