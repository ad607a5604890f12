"""Assigning a target to each brigade, by a script or by a stack."""

import numpy as np

from mesa_layered._core.kernels import Record, Records, kernel, record
from mesa_layered.rescue.brigades import NOTHING, is_free
from mesa_layered.rescue.fire.heat import Flames
from mesa_layered.rescue.policies.sector import sweep, younger
from mesa_layered.rescue.town import Town, distance, is_target

RANKING, DISPATCHING, _NONE, _NEAREST, _YOUNGEST, _SECTOR = range(6)
"""The codes of the team's policies in compiled rules. The first two are for stacks."""

SCRIPTS = {"none": _NONE, "nearest": _NEAREST, "youngest": _YOUNGEST, "sector": _SECTOR}

_TEAM = record(script="i8", target="i8", sector="i8", x="f8", y="f8", dispatched="?")


def make_team(script: int) -> Records:
    """Return an array with one record, the state of the team."""
    team = np.zeros(1, _TEAM)
    team["script"], team["target"], team["sector"] = script, NOTHING, NOTHING
    return team


@kernel
def assign_targets(teams: Records, town: Town, flames: Flames, brigades: Records) -> bool:
    """Keep the team on its fire until the fire is out, and choose again once a brigade is free.

    Under ``nearest`` each brigade chooses for itself. Return False, with nothing assigned, if a
    stack must first set the targets.
    """
    team = teams[0]
    if team.script == DISPATCHING:
        return _is_dispatched(team, town, flames, brigades)
    if team.script not in (_NONE, _NEAREST) and not is_target(town, flames, team.target):
        team.target = NOTHING
        if _any_free(brigades) and _any_target(town, flames):
            if team.script == RANKING:
                return False
            border = sweep(team, town, flames, brigades) if team.script == _SECTOR else NOTHING
            team.target = _youngest(town, flames) if border == NOTHING else border
    for brigade in brigades:
        if team.script != _NEAREST:
            brigade.target = team.target
        elif is_free(brigade):
            brigade.target = _nearest(town, flames, brigade.node)
    return True


@kernel
def _is_dispatched(team: Record, town: Town, flames: Flames, brigades: Records) -> bool:
    """Return True if this cycle's targets are set. A stack sets them again in each cycle."""
    for brigade in brigades:
        if brigade.refilling or not is_target(town, flames, brigade.target):
            brigade.target = NOTHING
    answered, team.dispatched = team.dispatched, False
    return answered or not (_any_free(brigades) and _any_target(town, flames))


@kernel
def _any_free(brigades: Records) -> bool:
    found = False
    for brigade in brigades:
        found |= is_free(brigade)
    return found


@kernel
def _any_target(town: Town, flames: Flames) -> bool:
    found = False
    for building in range(len(town.buildings)):
        found |= is_target(town, flames, building)
    return found


@kernel
def _nearest(town: Town, flames: Flames, node: int) -> int:
    best, least = NOTHING, np.inf
    for building in range(len(town.buildings)):
        if is_target(town, flames, building) and distance(town, node, building) < least:
            best, least = building, distance(town, node, building)
    return best


@kernel
def _youngest(town: Town, flames: Flames) -> int:
    best = NOTHING
    for building in range(len(town.buildings)):
        if is_target(town, flames, building):
            best = younger(town, flames, building, best)
    return best
