"""The rules of the game: the prey's choice, the placing and moving of bodies, and the rewards."""

import numpy as np

from mesa_layered._core.kernels import kernel
from mesa_layered._core.streams import below, scramble, uniform
from mesa_layered.pursuit.world import (
    CYCLES_PER_RUN,
    N_MOVES,
    NOBODY,
    STAY,
    World,
    distance,
    is_free,
    neighbour,
)

PREY_HABITS = ("random", "resting", "straight", "fleeing")
_RANDOM, _RESTING, _STRAIGHT, _FLEEING = range(len(PREY_HABITS))

_REST_CHANCE = 0.1

REWARD_SCALE = 100.0
"""Not in the paper. Unscaled, rewards are too small for its equations 1 and 2 to respond."""

CAPTURE_ENERGY = 10.0
"""The paper's P. The paper gives no value for it."""

_PER_CELL_OF_APPROACH, _PER_CAPTURE = 0.1, 3.0  # the team's reward, which is not in the paper

_SELF_ADJACENT = 2.5
_TEAMMATE_ADJACENT = 1.0


@kernel
def choose_prey_move(world: World) -> int:
    """Choose one of the empty neighbouring cells, or stay if there is none.

    A resting prey stays in a tenth of the cycles. A straight prey keeps its direction until it is
    blocked. A fleeing prey maximises its distance to the nearest predator.
    """
    game = world.games[0]
    prey = world.bodies[game.n_predators]
    if game.prey_habit == _RESTING and uniform(game.stream) < _REST_CHANCE:
        return STAY
    if game.prey_habit == _STRAIGHT and is_free(world, game.n_predators, prey.move):
        return int(prey.move)

    choice, best = STAY, -1
    for move in range(N_MOVES):
        safety = _distance_to_nearest_predator(world, move) if game.prey_habit == _FLEEING else 0
        priority = (safety << 30) + below(game.stream, 1 << 30)  # break ties at random
        if is_free(world, game.n_predators, move) & (priority > best):
            choice, best = move, priority
    return choice


@kernel
def _distance_to_nearest_predator(world: World, move: int) -> int:
    game = world.games[0]
    prey = world.bodies[game.n_predators]
    x, y = neighbour(game, prey.x, prey.y, move)
    least: int = 2 * game.size
    for index in range(game.n_predators):
        least = min(least, distance(game, x, y, world.bodies[index].x, world.bodies[index].y))
    return least


@kernel
def scatter(world: World) -> None:
    """Put the predators and the prey, and in a new run the obstacles, on random empty cells.

    The start of a run depends only on the scenario and the run's number, so that every policy gets
    the same starts.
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
    """Move the prey if its target cell is empty now. No predator can contest that cell."""
    game = world.games[0]
    prey = world.bodies[game.n_predators]
    prey.blocked = game.collided or not is_free(world, game.n_predators, prey.move)
    if not prey.blocked:
        world.cells[prey.x, prey.y].occupant = NOBODY
        prey.x, prey.y = neighbour(game, prey.x, prey.y, prey.move)
        world.cells[prey.x, prey.y].occupant = game.n_predators


@kernel
def move_predators(world: World) -> None:
    """Move all the predators at once. A predator may enter a cell that another is leaving."""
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
    """Block the chain of predators that would follow a blocked predator."""
    while True:
        index = world.cells[world.bodies[index].x, world.bodies[index].y].claimant
        if index == NOBODY or world.bodies[index].blocked:
            return
        world.bodies[index].blocked = True


@kernel
def appraise(world: World) -> int:
    """Update the situation values and rewards. Return the number of predators next to the prey."""
    game = world.games[0]
    prey = world.bodies[game.n_predators]
    closeness, adjacent, approach = 0.0, 0, 0
    for index in range(game.n_predators):
        body = world.bodies[index]
        before, body.distance = body.distance, distance(game, body.x, body.y, prey.x, prey.y)
        approach += before - body.distance
        closeness += 1.0 / body.distance
        adjacent += body.distance == 1
    for index in range(game.n_predators):
        body = world.bodies[index]
        beside = body.distance == 1
        value = closeness + _SELF_ADJACENT * beside + _TEAMMATE_ADJACENT * (adjacent - beside)
        body.reward, body.value = REWARD_SCALE * (value - body.value), value
    game.team_reward = _PER_CELL_OF_APPROACH * approach / game.n_predators
    return adjacent


@kernel
def score_cycle(world: World) -> None:
    """Reward the predators after all agents have moved, and count the cycle and any capture."""
    game = world.games[0]
    surrounded = appraise(world) > 0 and _is_trapped(world)
    _pay_energy(world, surrounded)
    captured = surrounded or game.collided
    game.collided, game.captured = False, captured
    game.team_reward += _PER_CAPTURE * captured

    game.cycle += 1
    game.cycle_in_run += 1
    game.score.cycles += 1
    if captured:
        game.score.captures += 1
        game.score.runs_with_capture += not game.run_has_capture
        game.run_has_capture, game.placed = True, False
    if game.cycle_in_run == CYCLES_PER_RUN or (captured and game.testing):
        game.score.runs += 1
        game.run += 1
        game.cycle_in_run, game.run_has_capture, game.placed = 0, False, False


@kernel
def _is_trapped(world: World) -> bool:
    prey = world.games[0].n_predators
    free = False
    for move in range(N_MOVES):
        free |= is_free(world, prey, move)
    return not free


@kernel
def _pay_energy(world: World, surrounded: bool) -> None:
    """Give P to each predator that took part in a capture, and a little to all for being near."""
    game = world.games[0]
    prey = world.bodies[game.n_predators]
    total = 0.0
    for index in range(game.n_predators):
        body = world.bodies[index]
        body.age += 1
        earned = 1.0 / (body.distance * body.age)
        hit_prey = game.collided and body.target_x == prey.x and body.target_y == prey.y
        if hit_prey or (surrounded and body.distance == 1):
            earned += CAPTURE_ENERGY
        body.energy += earned
        body.gain += earned
        total += body.value
    game.score.value += total / game.n_predators
