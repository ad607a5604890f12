"""Scripted predators: random, greedy, and two auctions for the cells next to the prey."""

import numpy as np

from mesa_layered._core.kernels import Records, kernel, record
from mesa_layered._core.streams import below, uniform
from mesa_layered.pursuit.senses import prey_offset
from mesa_layered.pursuit.world import N_MOVES, NOBODY, STAY, World, distance, neighbour, offset

SCRIPTS = ("random", "greedy", "auction", "careful-auction")
_RANDOM, _GREEDY, _AUCTION, _CAREFUL_AUCTION = range(len(SCRIPTS))

_SIDE_SETS = 1 << N_MOVES
_INFINITE_COST = 1 << 40
_SIDESTEP_CHANCE = 0.3

PLAN = record(
    side="i8",  # the prey's neighbour that a predator heads for, or STAY for the prey itself
    bids=("i8", (N_MOVES,)),
    # For each set of sides, the least cost of covering it with the predators up to this one.
    costs=("i8", (_SIDE_SETS,)),
)


@kernel
def plan_moves(world: World, script: int, plans: Records) -> None:
    """Set every predator's move. ``plans`` is scratch space, with a `PLAN` for each predator."""
    for index in range(len(plans)):
        plans[index].side = STAY
    if script == _AUCTION:
        _take_bids(world, plans)
        _award_lowest_bids(plans)
    elif script == _CAREFUL_AUCTION:
        _take_bids(world, plans)
        _award_optimally(plans)
        _choose_distinct_cells(world, plans)
        return
    for index in range(len(plans)):
        body = world.bodies[index]
        if script == _RANDOM:
            body.move = below(body.stream, N_MOVES)
        else:
            body.move = _step_towards(world, index, plans[index].side, script)


@kernel
def _take_bids(world: World, plans: Records) -> None:
    """Let each predator that sees the prey bid its distance to each open side of the prey."""
    game = world.games[0]
    prey = world.bodies[game.n_predators]
    for side in range(N_MOVES):
        x, y = neighbour(game, prey.x, prey.y, side)
        closed = world.cells[x, y].occupant >= game.n_predators
        for index in range(len(plans)):
            body = world.bodies[index]
            absent = closed or prey_offset(world, index) == (0, 0)
            plans[index].bids[side] = (
                _INFINITE_COST if absent else distance(game, body.x, body.y, x, y)
            )


@kernel
def _award_lowest_bids(plans: Records) -> None:
    """Assign sides greedily: the lowest bid among the remaining predators and sides wins."""
    awarded = 0
    for _ in range(N_MOVES):
        winner, prize, lowest = NOBODY, STAY, _INFINITE_COST
        for index in range(len(plans)):
            for side in range(N_MOVES):
                open_bid = (plans[index].side == STAY) & ((awarded >> side) & 1 == 0)
                if open_bid & (plans[index].bids[side] < lowest):
                    winner, prize, lowest = index, side, plans[index].bids[side]
        if winner != NOBODY:
            plans[winner].side = prize
            awarded |= 1 << prize


@kernel
def _award_optimally(plans: Records) -> None:
    """Cover the most sides at the least sum of squared bids, by dynamic programming."""
    for index in range(len(plans)):
        for sides in range(_SIDE_SETS):
            plans[index].costs[sides], _ = _cheapest(plans, index, sides)
    sides = _SIDE_SETS - 1
    for index in range(len(plans) - 1, -1, -1):
        _, side = _cheapest(plans, index, sides)
        plans[index].side = side
        sides &= ~(1 << side)


@kernel
def _cheapest(plans: Records, index: int, sides: int) -> tuple[int, int]:
    """Return the least cost of covering ``sides`` with the predators up to ``index``.

    Also return the side that predator ``index`` takes in that assignment.
    """
    least, choice = _cost_before(plans, index, sides), STAY
    for side in range(N_MOVES):
        bid = plans[index].bids[side]
        if (sides >> side) & 1 and bid < _INFINITE_COST:
            cost = bid * bid + _cost_before(plans, index, sides & ~(1 << side))
            if cost < least:
                least, choice = cost, side
    return least, choice


@kernel
def _cost_before(plans: Records, index: int, sides: int) -> int:
    if index > 0:
        return int(plans[index - 1].costs[sides])
    uncovered = 0
    for side in range(N_MOVES):
        uncovered += (sides >> side) & 1
    return uncovered * _INFINITE_COST


@kernel
def _choose_distinct_cells(world: World, plans: Records) -> None:
    """Let each predator, auction winners first, choose a cell that no teammate has claimed."""
    game = world.games[0]
    for losers in range(2):
        for index in range(len(plans)):
            if (plans[index].side == STAY) == losers:
                body = world.bodies[index]
                if body.blocked and uniform(body.stream) < _SIDESTEP_CHANCE:
                    body.move = below(body.stream, N_MOVES)
                else:
                    body.move = _step_towards(world, index, plans[index].side, _CAREFUL_AUCTION)
                body.target_x, body.target_y = neighbour(game, body.x, body.y, body.move)
                world.cells[body.target_x, body.target_y].claimant = index
    for index in range(len(plans)):
        body = world.bodies[index]
        world.cells[body.target_x, body.target_y].claimant = NOBODY


@kernel
def _step_towards(world: World, index: int, side: int, script: int) -> int:
    """Return a move towards a side of the prey, or a random move if the prey is out of range."""
    game, body = world.games[0], world.bodies[index]
    prey = world.bodies[game.n_predators]
    goal_x, goal_y = neighbour(game, prey.x, prey.y, side)
    sees_prey = prey_offset(world, index) != (0, 0)
    choice, least = STAY, np.inf
    for move in range(N_MOVES):
        x, y = neighbour(game, body.x, body.y, move)
        dx, dy = offset(game, x, goal_x), offset(game, y, goal_y)
        # Closing the longer gap first helps every script but the simple auction.
        gap = abs(dx) + abs(dy) if script == _AUCTION else dx * dx + dy * dy
        cost = sees_prey * gap + uniform(body.stream)
        cell = world.cells[x, y]
        if script == _CAREFUL_AUCTION:
            cost += _INFINITE_COST * (cell.claimant != NOBODY or cell.occupant > game.n_predators)
        if cost < least:
            choice, least = move, cost
    return choice
