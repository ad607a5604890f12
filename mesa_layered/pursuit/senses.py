"""What a predator perceives."""

from mesa_layered._core.kernels import kernel
from mesa_layered.pursuit.world import World, distance, offset

FEATURES = ("prey_dx", "prey_dy", "teammate_dx", "teammate_dy")

# Unclipped, situations are too many for a threshold near 3 to match often.
_PREY_CLIP = 2
_TEAMMATE_CLIP = 1


@kernel
def prey_offset(world: World, index: int) -> tuple[int, int]:
    """Return the way from a predator to the prey, or (0, 0) if it is out of range."""
    game, body = world.games[0], world.bodies[index]
    prey = world.bodies[game.n_predators]
    dx, dy = offset(game, body.x, prey.x), offset(game, body.y, prey.y)
    return (dx, dy) if max(abs(dx), abs(dy)) <= game.sensing_range else (0, 0)


@kernel
def teammate_offset(world: World, index: int) -> tuple[int, int]:
    """Return the way to the nearest other predator, the first among equals, or (0, 0)."""
    game, body = world.games[0], world.bodies[index]
    # Distance and index share one number, so that the search needs no branch.
    alone = least = (2 * game.size << 32) + index
    for other in range(game.n_predators):
        gap = distance(game, body.x, body.y, world.bodies[other].x, world.bodies[other].y)
        least = min(least, (gap << 32) + other if gap else alone)
    mate = world.bodies[least & 0xFFFFFFFF]
    return offset(game, body.x, mate.x), offset(game, body.y, mate.y)


@kernel
def sense(world: World, index: int) -> tuple[float, float, float, float]:
    """Return a predator's situation: the values that `FEATURES` names."""
    prey_dx, prey_dy = prey_offset(world, index)
    mate_dx, mate_dy = teammate_offset(world, index)
    return (
        _clip(prey_dx, _PREY_CLIP),
        _clip(prey_dy, _PREY_CLIP),
        _clip(mate_dx, _TEAMMATE_CLIP),
        _clip(mate_dy, _TEAMMATE_CLIP),
    )


@kernel
def _clip(way: int, limit: int) -> float:
    return float(max(-limit, min(way, limit)))
