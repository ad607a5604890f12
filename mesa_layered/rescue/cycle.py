"""The order of the steps in a cycle, shared by the compiled loop and the Python loop."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from mesa_layered._core.kernels import Records, dispatched, kernel
from mesa_layered.rescue.brigades import Fleet, carry_out, fight
from mesa_layered.rescue.fire.heat import Flames, Heat, burn_cycle
from mesa_layered.rescue.fire.physics import Physics
from mesa_layered.rescue.policies.scripts import assign_targets
from mesa_layered.rescue.town import Town


class World(NamedTuple):
    """The state of an episode. The one entry of ``clock`` counts the cycles since the release."""

    physics: Physics
    heat: Heat
    flames: Flames
    town: Town
    fleet: Fleet
    clock: NDArray[np.int64]


class Crews(Protocol):
    """The decision makers of a cycle: compiled rules, or Mesa agents and hooks."""

    def decide(self, town: Town, flames: Flames, fleet: Fleet) -> bool:
        """Set each brigade's action, or return False to pause the loop. The heat is hidden."""

    def advance(self) -> None:
        """Act on the outcome."""


decide = dispatched(Crews.decide)
advance = dispatched(Crews.advance)


@kernel
def play(world: World, crews: Crews, cycles: int) -> int:
    """Play ``cycles`` cycles, or until the crews pause. Return the number of cycles played."""
    for played in range(cycles):
        if not decide(crews, world.town, world.flames, world.fleet):
            return played
        carry_out(world.fleet, world.heat)
        burn_cycle(world.physics, world.heat, world.flames)
        world.clock[0] += 1
        advance(crews)
    return cycles


class BuiltInCrews(NamedTuple):
    """Brigades that fight the fire that their team's policy chooses."""

    teams: Records

    @kernel
    def decide(self, town: Town, flames: Flames, fleet: Fleet) -> bool:
        """Set each brigade's action, or return False if a stack must first set the targets."""
        if not assign_targets(self.teams, town, flames, fleet.brigades):
            return False
        for index, brigade in enumerate(fleet.brigades):
            order = fight(fleet.roads, fleet.brigades, index, brigade.target)
            brigade.action, brigade.subject, brigade.amount = order
        return True

    @kernel
    def advance(self) -> None:
        """Do nothing."""
