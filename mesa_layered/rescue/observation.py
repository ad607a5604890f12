"""The observation that a `LayerStack` gets: the map, the flames and the brigades, but no heat."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_layered._core.kernels import Floats, kernel
from mesa_layered.rescue.brigades import Fleet, has_reached, is_free
from mesa_layered.rescue.fire.heat import BURNT_OUT, Flames, is_burning, is_unburned
from mesa_layered.rescue.town import (
    Town,
    distance,
    label_sites,
    neighbours_of,
    sightlines_of,
)

INPUTS = {
    "fire": (
        *("fieryness", "burning_time", "fire_area", "fire_material", "brigades"),
        *("flare_time", "fire_walls", "refuge_distance", "view_of_fires", "view_of_doused"),
    ),
    "unburned": ("area", "material"),
    "exposure": ("distance", "view_factor"),
    "fire_pair": ("fire_distance",),
    "exposed": ("exposed_area", "exposed_material", "exposed_walls", "onward_view", "surroundings"),
    "sightline": ("view",),
    "site": ("site_fires",),
    "member": (),
    "brigade": ("water",),
    "option": ("gap", "in_range", "current"),
}
"""The inputs that a stack may use, by kind of row."""

LINKS = {
    "exposure": ("fire", "unburned"),
    "fire_pair": ("fire", "fire"),
    "sightline": ("fire", "exposed"),
    "member": ("site", "fire"),
    "option": ("brigade", "fire"),
}
"""The two kinds of row that each link joins."""

KINDS = list(INPUTS)
VARIABLES = [name for names in INPUTS.values() for name in names]

FIRE, _UNBURNED, _EXPOSURE, _FIRE_PAIR, _EXPOSED, _SIGHTLINE = range(6)
SITE, MEMBER, BRIGADE, OPTION = range(6, len(KINDS))

_FIERYNESS, _TIME, _FIRE_AREA, _FIRE_MATERIAL, _BRIGADES = range(5)
_FLARE_TIME, _FIRE_WALLS, _REFUGE_DISTANCE, _VIEW_OF_FIRES, _VIEW_OF_DOUSED = range(5, 10)
_AREA, _MATERIAL, _DISTANCE, _VIEW_FACTOR, _FIRE_DISTANCE = range(10, 15)
_EXPOSED_AREA, _EXPOSED_MATERIAL, _EXPOSED_WALLS, _ONWARD_VIEW, _SURROUNDINGS = range(15, 20)
_VIEW, _SITE_FIRES, _WATER, _GAP, _IN_RANGE, _CURRENT = range(20, len(VARIABLES))

_FROM_SIGHTLINES = {"exposed", "sightline", "view_of_fires", "view_of_doused"}


class ObservationBuffer(NamedTuple):
    """The arrays of one observation. The first three are indexed by position in `KINDS`.

    Attributes:
        counts: The number of rows of each kind.
        subjects: The index of the building or the brigade that each row stands for.
        ends: For each link, the rows at its first end and the rows at its second end.
        values: A row for each of `VARIABLES`.
        rows: Scratch space: for each building, its row within its kind.
        scratch: More scratch space.
    """

    counts: NDArray[np.int64]
    subjects: NDArray[np.int64]
    ends: NDArray[np.int64]
    values: Floats
    rows: NDArray[np.int64]
    scratch: NDArray[np.int64]


def make_buffer(town: Town, rows: int = 0) -> ObservationBuffer:
    """Make a buffer for any observation of the buildings, and for at least ``rows`` options."""
    buildings = len(town.buildings)
    most = max(len(town.neighbours), len(town.sightlines), buildings, rows)
    return ObservationBuffer(
        np.zeros(len(KINDS), np.int64),
        np.empty((len(KINDS), most), np.int64),
        np.empty((len(KINDS), 2, most), np.int64),
        np.empty((len(VARIABLES), most)),
        np.empty(buildings, np.int64),
        np.empty(buildings, np.int64),
    )


def parts_for(names: Collection[str]) -> tuple[bool, bool, bool]:
    """Return whether the named kinds and variables need neighbours, sightlines and sites."""
    groups = {"unburned", "exposure", "fire_pair"}, _FROM_SIGHTLINES, {"site", "member"}
    neighbours, sightlines, sites = (not group.isdisjoint(names) for group in groups)
    return neighbours, sightlines, sites


def observe(town: Town, flames: Flames, fleet: Fleet | None = None) -> dict[str, Any]:
    """Return the values of `INPUTS` and `LINKS`, and the subjects of each other kind of row.

    Without a fleet, the observation has no brigades.
    """
    brigades = len(fleet.brigades) if fleet else 0
    buffer = make_buffer(town, brigades * int(np.count_nonzero(flames.fieryness)))
    observe_buildings(town, flames, brigades, (True, True, True), buffer)
    if fleet:
        observe_options(town, fleet, buffer)
    seen: dict[str, Any] = {}
    for index, (kind, count) in enumerate(zip(KINDS, buffer.counts.tolist(), strict=True)):
        rows = buffer.ends[index, :, :count] if kind in LINKS else buffer.subjects[index, :count]
        seen[kind] = tuple(rows.copy()) if kind in LINKS else rows.copy()
        seen |= {name: buffer.values[VARIABLES.index(name), :count].copy() for name in INPUTS[kind]}
    return seen


@kernel
def observe_buildings(
    town: Town,
    flames: Flames,
    brigades: int,
    parts: tuple[bool, bool, bool],
    buffer: ObservationBuffer,
) -> None:
    """Write the fires to the buffer, and the other parts that `parts_for` selected."""
    _observe_fires(town, flames, brigades, buffer)
    if parts[0]:
        _observe_neighbours(town, flames, buffer)
    if parts[1]:
        _observe_sightlines(town, flames, buffer)
    if parts[2]:
        _observe_sites(town, flames, buffer)


@kernel
def observe_options(town: Town, fleet: Fleet, buffer: ObservationBuffer) -> bool:
    """Link each free brigade with each fire, in order. Call `observe_buildings` first.

    Return False if the buffer is too small.
    """
    fires, values = buffer.counts[FIRE], buffer.values
    buffer.counts[BRIGADE] = buffer.counts[OPTION] = 0
    if len(fleet.brigades) * max(fires, 1) > values.shape[1]:
        return False
    for index, brigade in enumerate(fleet.brigades):
        if is_free(brigade):
            row = _add_row(buffer, BRIGADE, index)
            values[_WATER, row] = brigade.water
            for fire, building in enumerate(buffer.subjects[FIRE, :fires]):
                link = _add_link(buffer, OPTION, row, fire)
                values[_GAP, link] = distance(town, brigade.node, building)
                values[_IN_RANGE, link] = has_reached(fleet.roads, brigade.node, building)
                values[_CURRENT, link] = building == brigade.target
    return True


@kernel
def _add_row(buffer: ObservationBuffer, kind: int, subject: int) -> int:
    row = buffer.counts[kind]
    buffer.subjects[kind, row], buffer.counts[kind] = subject, row + 1
    return row


@kernel
def _add_link(buffer: ObservationBuffer, kind: int, first: int, second: int) -> int:
    row = buffer.counts[kind]
    buffer.ends[kind, 0, row], buffer.ends[kind, 1, row] = first, second
    buffer.counts[kind] = row + 1
    return row


@kernel
def _observe_fires(town: Town, flames: Flames, brigades: int, buffer: ObservationBuffer) -> None:
    values = buffer.values
    for kind in range(len(buffer.counts)):
        buffer.counts[kind] = 0
    for index, fieryness in enumerate(flames.fieryness):
        if is_burning(fieryness):
            building, features = town.buildings[index], town.features[index]
            row = _add_row(buffer, FIRE, index)
            values[_FIERYNESS, row], values[_TIME, row] = fieryness, flames.burning_time[index]
            values[_FIRE_AREA, row], values[_FIRE_MATERIAL, row] = building.area, building.material
            values[_BRIGADES, row], values[_FLARE_TIME, row] = brigades, flames.flare_time[index]
            values[_FIRE_WALLS, row], values[_REFUGE_DISTANCE, row] = (
                features.walls,
                features.refuge_distance,
            )


@kernel
def _clear_rows(buffer: ObservationBuffer) -> None:
    for index in range(len(buffer.rows)):
        buffer.rows[index] = -1


@kernel
def _observe_neighbours(town: Town, flames: Flames, buffer: ObservationBuffer) -> None:
    """Link each fire with its burning and its unburned neighbours, the nearest first."""
    rows, values, fires = buffer.rows, buffer.values, buffer.subjects[FIRE, : buffer.counts[FIRE]]
    _clear_rows(buffer)
    for fire, building in enumerate(fires):
        rows[building] = fire
    for fire, building in enumerate(fires):
        for neighbour in neighbours_of(town, building):
            index = neighbour.building
            if is_burning(flames.fieryness[index]):
                link = _add_link(buffer, _FIRE_PAIR, fire, rows[index])
                values[_FIRE_DISTANCE, link] = neighbour.distance
            elif is_unburned(flames.fieryness[index]):
                if rows[index] < 0:
                    rows[index] = _add_row(buffer, _UNBURNED, index)
                    values[_AREA, rows[index]] = town.buildings[index].area
                    values[_MATERIAL, rows[index]] = town.buildings[index].material
                link = _add_link(buffer, _EXPOSURE, fire, rows[index])
                values[_DISTANCE, link] = neighbour.distance
                values[_VIEW_FACTOR, link] = neighbour.view_factor


@kernel
def _observe_sightlines(town: Town, flames: Flames, buffer: ObservationBuffer) -> None:
    """Link each fire with the unburned buildings that it radiates to, at any distance."""
    rows, values = buffer.rows, buffer.values
    _clear_rows(buffer)
    for fire, building in enumerate(buffer.subjects[FIRE, : buffer.counts[FIRE]]):
        values[_VIEW_OF_FIRES, fire] = values[_VIEW_OF_DOUSED, fire] = 0
        for line in sightlines_of(town, building):
            fieryness = flames.fieryness[line.building]
            if is_unburned(fieryness):
                if rows[line.building] < 0:
                    rows[line.building] = _add_exposed(town, flames, buffer, line.building)
                link = _add_link(buffer, _SIGHTLINE, fire, rows[line.building])
                values[_VIEW, link] = line.view_factor
            elif is_burning(fieryness):
                values[_VIEW_OF_FIRES, fire] += line.view_factor
            elif fieryness != BURNT_OUT:
                values[_VIEW_OF_DOUSED, fire] += line.view_factor


@kernel
def _add_exposed(town: Town, flames: Flames, buffer: ObservationBuffer, index: int) -> int:
    row, values = _add_row(buffer, _EXPOSED, index), buffer.values
    building, features, onward = town.buildings[index], town.features[index], 0.0
    for line in sightlines_of(town, index):
        onward += line.view_factor * is_unburned(flames.fieryness[line.building])
    values[_EXPOSED_AREA, row], values[_EXPOSED_MATERIAL, row] = building.area, building.material
    values[_EXPOSED_WALLS, row], values[_SURROUNDINGS, row] = features.walls, features.surroundings
    values[_ONWARD_VIEW, row] = onward
    return row


@kernel
def _observe_sites(town: Town, flames: Flames, buffer: ObservationBuffer) -> None:
    """Link each fire, in order, with its site. A site's subject is its first fire."""
    label_sites(town, flames, buffer.rows, buffer.scratch)
    for fire, building in enumerate(buffer.subjects[FIRE, : buffer.counts[FIRE]]):
        site = buffer.rows[building]
        if site == buffer.counts[SITE]:
            buffer.values[_SITE_FIRES, _add_row(buffer, SITE, building)] = 0
        buffer.values[_SITE_FIRES, site] += 1
        _add_link(buffer, MEMBER, site, fire)
