"""How the prey chooses its move."""

from mesa_layered._core.kernels import kernel
from mesa_layered._core.streams import below, uniform
from mesa_layered.pursuit.world import N_MOVES, STAY, World, distance, is_free, neighbour

PREY_HABITS = ("random", "resting", "straight", "fleeing")
_RANDOM, _RESTING, _STRAIGHT, _FLEEING = range(len(PREY_HABITS))

_REST_CHANCE = 0.1


@kernel
def choose_prey_move(world: World) -> int:
    """Choose among the empty neighbouring cells, or stay if there are none.

    A resting prey stays in a tenth of the cycles. A straight one keeps its course until
    something is in the way. A fleeing one gets as far from the nearest predator as it can.
    """
    game = world.games[0]
    prey = world.bodies[game.n_predators]
    if game.prey_habit == _RESTING and uniform(game.stream) < _REST_CHANCE:
        return STAY
    if game.prey_habit == _STRAIGHT and is_free(world, game.n_predators, prey.move):
        return int(prey.move)

    choice, best = STAY, -1
    for move in range(N_MOVES):
        safety = _clearance(world, move) if game.prey_habit == _FLEEING else 0
        appeal = (safety << 30) + below(game.stream, 1 << 30)  # ties fall at random
        if is_free(world, game.n_predators, move) & (appeal > best):
            choice, best = move, appeal
    return choice


@kernel
def _clearance(world: World, move: int) -> int:
    game = world.games[0]
    prey = world.bodies[game.n_predators]
    x, y = neighbour(game, prey.x, prey.y, move)
    least: int = 2 * game.size
    for index in range(game.n_predators):
        least = min(least, distance(game, x, y, world.bodies[index].x, world.bodies[index].y))
    return least
