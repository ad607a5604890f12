"""Placing the bodies, and carrying out the moves that they have chosen."""

import numpy as np

from mesa_layered._core.kernels import kernel
from mesa_layered._core.streams import below, scramble
from mesa_layered.pursuit.world import NOBODY, STAY, World, is_free, neighbour


@kernel
def scatter(world: World) -> None:
    """Put the predators and the prey on random empty cells, and at a run's start the obstacles.

    A run starts from its number alone, so that every policy meets the same starts.
    """
    game = world.games[0]
    count = game.n_predators + 1
    if game.cycle_in_run == 0:
        game.stream.state = scramble(game.scenario + np.uint64(game.run))
        count = len(world.bodies)
    for index in range(count):
        world.cells[world.bodies[index].x, world.bodies[index].y].occupant = NOBODY
    for index in range(count):
        body = world.bodies[index]
        while True:
            body.x, body.y = below(game.stream, game.size), below(game.stream, game.size)
            if world.cells[body.x, body.y].occupant == NOBODY:
                break
        world.cells[body.x, body.y].occupant = index
        body.move, body.blocked = STAY, False


@kernel
def move_prey(world: World) -> None:
    """Move the prey if its cell is empty now. No predator can contest that cell."""
    game = world.games[0]
    prey = world.bodies[game.n_predators]
    prey.blocked = game.collided or not is_free(world, game.n_predators, prey.move)
    if not prey.blocked:
        world.cells[prey.x, prey.y].occupant = NOBODY
        prey.x, prey.y = neighbour(game, prey.x, prey.y, prey.move)
        world.cells[prey.x, prey.y].occupant = game.n_predators


@kernel
def move_predators(world: World) -> None:
    """Move all the predators at once. One may enter a cell that another is leaving."""
    game = world.games[0]
    for index in range(game.n_predators):
        _claim(world, index)
    for index in range(game.n_predators):
        if world.bodies[index].blocked:
            _block_followers(world, index)

    for index in range(game.n_predators):
        body = world.bodies[index]
        world.cells[body.target_x, body.target_y].claimant = NOBODY
        world.cells[body.x, body.y].occupant = NOBODY
    for index in range(game.n_predators):
        body = world.bodies[index]
        body.x = body.x if body.blocked else body.target_x
        body.y = body.y if body.blocked else body.target_y
        world.cells[body.x, body.y].occupant = index


@kernel
def _claim(world: World, index: int) -> None:
    """Claim a cell. A wall, an obstacle, the prey, a rival claim or a swap blocks the move."""
    game, body = world.games[0], world.bodies[index]
    body.target_x, body.target_y = neighbour(game, body.x, body.y, body.move)
    target = world.cells[body.target_x, body.target_y]
    body.blocked = (target.occupant == index) | (target.occupant >= game.n_predators)
    game.collided |= game.capture_by_collision & (target.occupant == game.n_predators)
    if target.claimant != NOBODY:
        body.blocked = world.bodies[target.claimant].blocked = True
    target.claimant = index
    if 0 <= target.occupant < index:
        other = world.bodies[target.occupant]
        if other.target_x == body.x and other.target_y == body.y:
            body.blocked = other.blocked = True


@kernel
def _block_followers(world: World, index: int) -> None:
    """Block the queue of predators behind one that stays where it is."""
    while True:
        index = world.cells[world.bodies[index].x, world.bodies[index].y].claimant
        if index == NOBODY or world.bodies[index].blocked:
            return
        world.bodies[index].blocked = True
