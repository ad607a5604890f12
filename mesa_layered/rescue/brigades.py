"""The rules of fire brigades: moving, extinguishing and refilling."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_layered._core.kernels import Record, Records, kernel, record
from mesa_layered.rescue.fire.heat import Heat, pour
from mesa_layered.rescue.roads import WAYPOINT, Roads, Search, find_route, make_search

TANK = 15_000.0
FLOW = 1000.0
"""The most water that a brigade pours in one cycle, or refills in one cycle at a refuge."""

NOTHING = -1
REST, MOVE, EXTINGUISH = range(3)

BRIGADE = record(
    node="i8",
    water="f8",
    refilling="?",  # true from an empty tank until a full one
    target="i8",  # the building that the policy assigns
    action="i8",
    subject="i8",  # the goal of a move, or the building to extinguish
    amount="f8",
    goal="i8",  # the goal of the current trip
    waypoint="i8",
    cycles_left="f8",
)


class Fleet(NamedTuple):
    """A `BRIGADE` record and a route for each brigade, and the roads that the brigades use."""

    brigades: Records
    routes: Records
    roads: Roads
    search: Search


def make_fleet(roads: Roads, starts: NDArray[np.int64]) -> Fleet:
    """Put a brigade with a full tank at each start."""
    brigades = np.zeros(len(starts), BRIGADE)
    brigades["node"], brigades["water"] = starts, TANK
    brigades["target"] = brigades["goal"] = NOTHING
    routes = np.empty((len(starts), len(roads.refills)), WAYPOINT)
    return Fleet(brigades, routes, roads, make_search(roads))


@kernel
def has_reached(roads: Roads, node: int, goal: int) -> bool:
    """Return True if a node is at a goal. For a building, this means in range of it."""
    found = False
    for stand in roads.stands[roads.first_stands[goal] : roads.first_stands[goal + 1]]:
        found |= stand == node
    return found


@kernel
def is_free(brigade: Record) -> bool:
    """Return True if a brigade is neither on a trip nor refilling."""
    return (brigade.goal == NOTHING) & ~brigade.refilling


@kernel
def fight(roads: Roads, brigades: Records, index: int, target: int) -> tuple[int, int, float]:
    """Return the action, subject and amount of the routine that all built-in policies follow.

    A brigade first finishes its trip. If its tank is empty, it refills at the nearest refuge.
    Otherwise it drives to the target and pours water on it.
    """
    brigade = brigades[index]
    if brigade.goal != NOTHING:
        return MOVE, brigade.goal, 0.0
    if brigade.refilling and not roads.refills[brigade.node]:
        return MOVE, roads.nearest_refuge[brigade.node], 0.0
    if brigade.refilling or target == NOTHING:
        return REST, NOTHING, 0.0
    if has_reached(roads, brigade.node, target):
        return EXTINGUISH, target, min(FLOW, brigade.water)
    return MOVE, target, 0.0


@kernel
def carry_out(fleet: Fleet, heat: Heat) -> None:
    """Carry out each brigade's action. Brigades do not block each other."""
    for index, brigade in enumerate(fleet.brigades):
        if brigade.action == MOVE:
            _drive(fleet, brigade, fleet.routes[index])
            continue
        brigade.goal = NOTHING
        if brigade.action == EXTINGUISH:
            pour(heat, brigade.subject, brigade.amount)
            brigade.water -= brigade.amount
            brigade.refilling = brigade.water < 1
        elif fleet.roads.refills[brigade.node]:
            brigade.water = min(TANK, brigade.water + FLOW)
            brigade.refilling &= brigade.water < TANK


@kernel
def _drive(fleet: Fleet, brigade: Record, route: Records) -> None:
    """Drive for one cycle. Between two nodes, a brigade counts as being at the earlier node."""
    if brigade.goal != brigade.subject:
        find_route(fleet.roads, fleet.search, brigade.node, brigade.subject, route)
        brigade.goal, brigade.waypoint, brigade.cycles_left = brigade.subject, 0, route[0].cycles
    brigade.cycles_left -= 1
    while (
        route[brigade.waypoint].cycles and route[brigade.waypoint + 1].cycles >= brigade.cycles_left
    ):
        brigade.waypoint += 1
    brigade.node = route[brigade.waypoint].node
    if not route[brigade.waypoint].cycles:
        brigade.goal = NOTHING
