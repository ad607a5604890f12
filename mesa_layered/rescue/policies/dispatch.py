"""Sending each brigade to the fire with the highest appeal, discounted for crowding."""

import numpy as np

from mesa_layered._core.kernels import Floats, Records, kernel, view
from mesa_layered.layers.methods.base import Rows
from mesa_layered.rescue.brigades import NOTHING
from mesa_layered.rescue.observation import BRIGADE, FIRE, MEMBER, ObservationBuffer
from mesa_layered.rescue.town import Town

_SMALLEST_CREW = 1e-9


@kernel
def dispatch(
    town: Town,
    brigades: Records,
    buffer: ObservationBuffer,
    appeals: Floats,
    crews: Floats,
    site_crews: Floats,
) -> None:
    """Let the free brigades choose their targets in turn. Either array of crews may be empty.

    A full crew at a fire halves the fire's appeal, and a full crew at its site halves it again. A
    brigade counts at its target while it drives there. A brigade that has not chosen yet counts at
    its previous target.
    """
    fires = buffer.subjects[FIRE, : buffer.counts[FIRE]]
    at_fire, at_site = _brigade_counts(buffer)
    for fire in range(len(fires)):
        at_fire[fire] = at_site[fire] = 0
    for brigade in brigades:
        _count(buffer, brigade.target, 1)
    for row, index in enumerate(buffer.subjects[BRIGADE, : buffer.counts[BRIGADE]]):
        brigade = brigades[index]
        _count(buffer, brigade.target, -1)
        brigade.target, best = NOTHING, -np.inf
        for fire, building in enumerate(fires):
            appeal = appeals[row * len(fires) + fire]
            if len(crews):
                appeal = _discounted(appeal, at_fire[fire], crews[fire])
            if len(site_crews):
                site = _site_of(buffer, fire)
                appeal = _discounted(appeal, at_site[site], site_crews[site])
            if appeal > best and town.reachable[building]:
                brigade.target, best = building, appeal
        _count(buffer, brigade.target, 1)


@view
def _brigade_counts(buffer: ObservationBuffer) -> tuple[Rows, Rows]:
    """Return the scratch arrays that count the brigades at each fire and at each site."""
    return buffer.rows, buffer.scratch


@kernel
def _site_of(buffer: ObservationBuffer, fire: int) -> int:
    return buffer.ends[MEMBER, 0, fire] if buffer.counts[MEMBER] else 0


@kernel
def _count(buffer: ObservationBuffer, target: int, change: int) -> None:
    at_fire, at_site = _brigade_counts(buffer)
    for fire, building in enumerate(buffer.subjects[FIRE, : buffer.counts[FIRE]]):
        if building == target:
            at_fire[fire] += change
            at_site[_site_of(buffer, fire)] += change


@kernel
def _discounted(appeal: float, others: int, crew: float) -> float:
    crowding = 1 + (others / max(crew, _SMALLEST_CREW)) ** 2
    return appeal / crowding if appeal > 0 else appeal * crowding
