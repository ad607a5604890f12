"""The sector sweep: our version of the Eternity team, which is the paper's baseline."""

import math

from mesa_layered._core.kernels import Record, Records, kernel
from mesa_layered.rescue.brigades import NOTHING
from mesa_layered.rescue.fire.heat import Flames, is_unburned
from mesa_layered.rescue.town import Town, distance, is_target, neighbours_of, threatens

# Chosen from 128 variants, on the training fires of Kobe and the default city.
_SECTORS = 4
_BORDER = 20.0  # a fire is on the border if an unburned building is within this many metres
_AREA_PER_CYCLE = 100.0  # the floor area that one brigade puts out
_METRES_PER_CYCLE = 33.0  # a tenth of the real speed, so that the team prefers nearby sectors


@kernel
def sweep(team: Record, town: Town, flames: Flames, brigades: Records) -> int:
    """Return the youngest border fire in the team's sector.

    If the sector has no border fire, the team first moves to the sector with the highest value.
    """
    if team.sector == NOTHING:
        _fix_centre(team, town, flames)
    if team.sector == NOTHING or _youngest_in(team, town, flames, team.sector) == NOTHING:
        best = -1.0
        for sector in range(_SECTORS):
            value = _sector_value(team, town, flames, sector, brigades)
            if value > best:
                team.sector, best = sector, value
    return _youngest_in(team, town, flames, team.sector)


@kernel
def younger(town: Town, flames: Flames, fire: int, other: int) -> int:
    """Return the fire that has burnt for less time. In a tie, return the smaller building."""
    if other == NOTHING:
        return fire
    first = flames.burning_time[fire], town.buildings[fire].area
    return fire if first < (flames.burning_time[other], town.buildings[other].area) else other


@kernel
def _fix_centre(team: Record, town: Town, flames: Flames) -> None:
    x = y = fires = 0.0
    for index, building in enumerate(town.buildings):
        if is_target(town, flames, index):
            x, y, fires = x + building.x, y + building.y, fires + 1
    team.x, team.y = x / fires, y / fires


@kernel
def _borders(team: Record, town: Town, flames: Flames, sector: int, fire: int) -> bool:
    if not (is_target(town, flames, fire) and threatens(town, flames, fire, _BORDER)):
        return False
    angle = math.atan2(town.buildings[fire].y - team.y, town.buildings[fire].x - team.x)
    return int((angle / (2 * math.pi) + 1) * _SECTORS) % _SECTORS == sector


@kernel
def _youngest_in(team: Record, town: Town, flames: Flames, sector: int) -> int:
    best = NOTHING
    for fire in range(len(town.buildings)):
        if _borders(team, town, flames, sector, fire):
            best = younger(town, flames, fire, best)
    return best


@kernel
def _sector_value(
    team: Record, town: Town, flames: Flames, sector: int, brigades: Records
) -> float:
    """Return the area that a sector's border fires threaten, per cycle of work and travel."""
    threatened, work, metres = 0.0, 1.0, math.inf
    for fire, building in enumerate(town.buildings):
        if _borders(team, town, flames, sector, fire):
            work += 1 + building.area / (_AREA_PER_CYCLE * len(brigades))
            for brigade in brigades:
                metres = min(metres, distance(town, brigade.node, fire))
            for neighbour in neighbours_of(town, fire):
                if neighbour.distance <= _BORDER and is_unburned(
                    flames.fieryness[neighbour.building]
                ):
                    threatened += town.buildings[neighbour.building].area
    return threatened / (work + metres / _METRES_PER_CYCLE)
