"""The order of the steps in a cycle, shared by the compiled loop and the Python loop."""

from typing import Protocol

from mesa_layered._core.kernels import dispatched, kernel
from mesa_layered.pursuit.rules import appraise, move_predators, move_prey, scatter, score_cycle
from mesa_layered.pursuit.world import World


class Players(Protocol):
    """The decision makers of a cycle: compiled rules, or Mesa agents and hooks."""

    def decide_predators(self, world: World) -> None:
        """Set each predator's move."""

    def decide_prey(self, world: World) -> None:
        """Set the prey's move."""

    def advance(self, world: World) -> None:
        """Learn from the outcome, and evolve."""


decide_predators = dispatched(Players.decide_predators)
decide_prey = dispatched(Players.decide_prey)
advance = dispatched(Players.advance)


@kernel
def play(world: World, players: Players, cycles: int, last_run: int) -> None:
    """Play ``cycles`` cycles, or stop earlier when run ``last_run`` would start."""
    game = world.games[0]
    for _ in range(cycles):
        if game["run"] == last_run:
            break
        set_out(world)
        decide_predators(players, world)
        if game["turn_based"]:
            move_predators(world)
        decide_prey(players, world)
        move_prey(world)
        if not game["turn_based"]:
            move_predators(world)
        score_cycle(world)
        advance(players, world)


@kernel
def set_out(world: World) -> None:
    """Scatter the bodies if a run has ended or the prey was captured.

    This happens at the start of the next cycle, so that a capture stays visible until then.
    """
    if not world.games[0].placed:
        scatter(world)
        appraise(world)
        world.games[0].placed = True
