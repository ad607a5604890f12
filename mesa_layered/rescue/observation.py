"""What a `LayerStack` sees of a fire."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_layered.kernels import Floats, kernel
from mesa_layered.rescue.fire.heat import Flames, is_burning, is_unburned
from mesa_layered.rescue.town import Town, neighbours_of

INPUTS = {
    "fire": ("fieryness", "burning_time", "fire_area", "fire_material", "brigades"),
    "unburned": ("area", "material"),
    "exposure": ("distance", "view_factor"),
    "fire_pair": ("fire_distance",),
}
"""The inputs that a stack may use, by kind of row."""

LINKS = {"exposure": ("fire", "unburned"), "fire_pair": ("fire", "fire")}
"""The links between each fire and its neighbours, nearest first."""

VARIABLES = [name for names in INPUTS.values() for name in names]
FIRE, _UNBURNED, _EXPOSURE, _FIRE_PAIR = range(len(INPUTS))
_FIERYNESS, _TIME, _FIRE_AREA, _FIRE_MATERIAL, _BRIGADES = range(5)
_AREA, _MATERIAL, _DISTANCE, _VIEW_FACTOR, _FIRE_DISTANCE = range(5, len(VARIABLES))


class Sight(NamedTuple):
    """One look at a town.

    Attributes:
        counts: How many rows of each kind there are.
        buildings: The building of each fire, and below that of each unburned row.
        rows: For each building, its row among its kind.
        values: A row for each of `VARIABLES`.
        ends: Two rows for each of `LINKS`.
    """

    counts: NDArray[np.int64]
    buildings: NDArray[np.int64]
    rows: NDArray[np.int64]
    values: Floats
    ends: NDArray[np.int64]


def make_sight(town: Town) -> Sight:
    """Make room for any look at a town."""
    buildings, most = len(town.buildings), max(len(town.neighbours), len(town.buildings))
    return Sight(
        np.zeros(len(INPUTS), np.int64),
        np.empty((2, buildings), np.int64),
        np.empty(buildings, np.int64),
        np.empty((len(VARIABLES), most)),
        np.empty((2 * len(LINKS), most), np.int64),
    )


def observe(town: Town, flames: Flames, brigades: int) -> dict[str, Any]:
    """Return `INPUTS` and `LINKS`, and under ``fire`` and ``unburned`` the buildings' rows."""
    sight = make_sight(town)
    look(town, flames, brigades, sight)
    counts = dict(zip(INPUTS, sight.counts.tolist(), strict=True))
    seen: dict[str, Any] = {
        name: sight.values[VARIABLES.index(name), : counts[kind]].copy()
        for kind, names in INPUTS.items()
        for name in names
    }
    for index, kind in enumerate(("fire", "unburned")):
        seen[kind] = sight.buildings[index, : counts[kind]].copy()
    for index, link in enumerate(LINKS):
        seen[link] = tuple(sight.ends[2 * index : 2 * index + 2, : counts[link]].copy())
    return seen


@kernel
def look(town: Town, flames: Flames, brigades: int, sight: Sight) -> None:
    """Note each fire, and each of its neighbours that is burning or unburned."""
    rows, values, ends = sight.rows, sight.values, sight.ends
    fires = unburned = exposures = pairs = 0
    for index in range(len(rows)):
        rows[index] = -1
    for index, fieryness in enumerate(flames.fieryness):
        if is_burning(fieryness):
            building = town.buildings[index]
            sight.buildings[0, fires], rows[index] = index, fires
            values[_FIERYNESS, fires], values[_TIME, fires] = fieryness, flames.burning_time[index]
            values[_FIRE_AREA, fires], values[_BRIGADES, fires] = building.area, brigades
            values[_FIRE_MATERIAL, fires] = building.material
            fires += 1
    for fire in range(fires):
        for neighbour in neighbours_of(town, sight.buildings[0, fire]):
            index = neighbour.building
            if is_burning(flames.fieryness[index]):
                ends[2, pairs], ends[3, pairs] = fire, rows[index]
                values[_FIRE_DISTANCE, pairs] = neighbour.distance
                pairs += 1
            elif is_unburned(flames.fieryness[index]):
                if rows[index] < 0:
                    sight.buildings[1, unburned], rows[index] = index, unburned
                    values[_AREA, unburned] = town.buildings[index].area
                    values[_MATERIAL, unburned] = town.buildings[index].material
                    unburned += 1
                ends[0, exposures], ends[1, exposures] = fire, rows[index]
                values[_DISTANCE, exposures] = neighbour.distance
                values[_VIEW_FACTOR, exposures] = neighbour.view_factor
                exposures += 1
    sight.counts[FIRE], sight.counts[_UNBURNED] = fires, unburned
    sight.counts[_EXPOSURE], sight.counts[_FIRE_PAIR] = exposures, pairs
