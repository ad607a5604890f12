"""Sending each brigade to the fire that appeals to it most, given where the others are."""

import numpy as np

from mesa_layered._core.kernels import Floats, Records, kernel, view
from mesa_layered.layers.methods.base import Rows
from mesa_layered.rescue.brigades import NOTHING
from mesa_layered.rescue.observation import BRIGADE, FIRE, MEMBER, Sight
from mesa_layered.rescue.town import Town

_SMALLEST_CREW = 1e-9


@kernel
def dispatch(
    town: Town, brigades: Records, sight: Sight, appeals: Floats, crews: Floats, site_crews: Floats
) -> None:
    """Let the free brigades choose in turn. Either array of crews may be empty.

    An appeal is halved by a full crew at the fire, and again by one at its site. Those on their way
    count, and those who have yet to choose count where they were.
    """
    fires = sight.subjects[FIRE, : sight.counts[FIRE]]
    at_fire, at_site = _tallies(sight)
    for fire in range(len(fires)):
        at_fire[fire] = at_site[fire] = 0
    for brigade in brigades:
        _count(sight, brigade.target, 1)
    for row, index in enumerate(sight.subjects[BRIGADE, : sight.counts[BRIGADE]]):
        brigade = brigades[index]
        _count(sight, brigade.target, -1)
        brigade.target, best = NOTHING, -np.inf
        for fire, building in enumerate(fires):
            appeal = appeals[row * len(fires) + fire]
            if len(crews):
                appeal = _crowded(appeal, at_fire[fire], crews[fire])
            if len(site_crews):
                site = _site_of(sight, fire)
                appeal = _crowded(appeal, at_site[site], site_crews[site])
            if appeal > best and town.reachable[building]:
                brigade.target, best = building, appeal
        _count(sight, brigade.target, 1)


@view
def _tallies(sight: Sight) -> tuple[Rows, Rows]:
    """Return the working space that counts the brigades at each fire and at each site."""
    return sight.rows, sight.waiting


@kernel
def _site_of(sight: Sight, fire: int) -> int:
    return sight.ends[MEMBER, 0, fire] if sight.counts[MEMBER] else 0


@kernel
def _count(sight: Sight, target: int, change: int) -> None:
    at_fire, at_site = _tallies(sight)
    for fire, building in enumerate(sight.subjects[FIRE, : sight.counts[FIRE]]):
        if building == target:
            at_fire[fire] += change
            at_site[_site_of(sight, fire)] += change


@kernel
def _crowded(appeal: float, others: int, crew: float) -> float:
    crowding = 1 + (others / max(crew, _SMALLEST_CREW)) ** 2
    return appeal / crowding if appeal > 0 else appeal * crowding
