"""What the predators earn: rewards for the inner layer and energy for the outer one."""

from mesa_layered._core.kernels import kernel
from mesa_layered.pursuit.world import (
    CYCLES_PER_RUN,
    N_MOVES,
    World,
    distance,
    is_free,
)

REWARD_SCALE = 100.0
"""Not in the paper. Unscaled, rewards are too small for its equations 1 and 2 to respond."""

CAPTURE_ENERGY = 10.0
"""The paper's P, for which it gives no value."""

_PER_CELL_OF_APPROACH, _PER_CAPTURE = 0.1, 3.0  # the team's reward, which is ours

_SELF_ADJACENT = 2.5
_TEAMMATE_ADJACENT = 1.0


@kernel
def appraise(world: World) -> int:
    """Set each predator's situation value, reward the change, and count those by the prey."""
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
    """Pay the predators once everyone has moved, and count the cycle and any capture."""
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
    """Pay P to each predator that took part in a capture, and a little to all for being near."""
    game = world.games[0]
    prey = world.bodies[game.n_predators]
    total = 0.0
    for index in range(game.n_predators):
        body = world.bodies[index]
        body.age += 1
        earned = 1.0 / (body.distance * body.age)
        struck = game.collided and body.target_x == prey.x and body.target_y == prey.y
        if struck or (surrounded and body.distance == 1):
            earned += CAPTURE_ENERGY
        body.energy += earned
        body.gain += earned
        total += body.value
    game.score.value += total / game.n_predators
