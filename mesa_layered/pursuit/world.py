"""The pursuit world as arrays, and its geometry.

Bodies are numbered: the predators, then the prey, then the obstacles.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from mesa_layered._core.kernels import Record, Records, kernel, record
from mesa_layered._core.streams import STREAM

CYCLES_PER_RUN = 200
RUNS_PER_GENERATION = 3
CYCLES_PER_GENERATION = CYCLES_PER_RUN * RUNS_PER_GENERATION
"""The number of cycles in a generation. The periods of hooks are counted in cycles."""

NOBODY = -1


class Move(IntEnum):
    """A step to a neighbouring cell. North is towards larger y. Only the prey may stay."""

    NORTH = 0
    WEST = 1
    SOUTH = 2
    EAST = 3
    STAY = 4


N_MOVES = 4
STAY = int(Move.STAY)

_DX = np.array([0, -1, 0, 1, 0])
_DY = np.array([1, 0, -1, 0, 0])

SCORE = record(cycles="i8", runs="i8", runs_with_capture="i8", captures="i8", value="f8")

GAME = record(
    size="i8",
    n_predators="i8",
    walls="?",
    period="i8",  # the circumference of the torus; with walls, so large that no offset wraps
    turn_based="?",
    capture_by_collision="?",
    sensing_range="i8",
    prey_habit="i8",
    testing="?",  # in a test, a run ends at its capture
    scenario="u8",  # the seed that, with the run's number, sets the starting positions
    stream=STREAM,
    cycle="i8",
    run="i8",
    cycle_in_run="i8",
    placed="?",  # false from the end of a run, or a capture, until the next scattering
    collided="?",
    run_has_capture="?",
    captured="?",  # in the last cycle
    team_reward="f8",
    score=SCORE,
)

BODY = record(
    x="i8",
    y="i8",
    move="i8",
    target_x="i8",
    target_y="i8",
    blocked="?",
    stream=STREAM,
    distance="i8",  # to the prey
    value="f8",
    reward="f8",
    energy="f8",
    gain="f8",  # the energy gained in this generation
    age="i8",
)

CELL = record(occupant="i4", claimant="i4")


class World(NamedTuple):
    """The state of a game: one `GAME` record, a `BODY` for each body, and a grid of `CELL`."""

    games: Records
    bodies: Records
    cells: Records


@kernel
def offset(game: Record, start: int, end: int) -> int:
    """Return the shortest signed offset from ``start`` to ``end`` along one axis."""
    way = end - start
    way -= game.period * (2 * way > game.period)
    way += game.period * (2 * way <= -game.period)
    return way


@kernel
def distance(game: Record, x: int, y: int, other_x: int, other_y: int) -> int:
    """Return the Manhattan distance between two cells."""
    across, along = abs(x - other_x), abs(y - other_y)
    return int(min(across, game.period - across) + min(along, game.period - along))


@kernel
def neighbour(game: Record, x: int, y: int, move: int) -> tuple[int, int]:
    """Return the cell that a move leads to. A move into a wall leads to the same cell."""
    return _inside(game, x + _DX[move]), _inside(game, y + _DY[move])


@kernel
def _inside(game: Record, coordinate: int) -> int:
    if coordinate < 0:
        return 0 if game.walls else int(game.size - 1)
    if coordinate == game.size:
        return coordinate - 1 if game.walls else 0
    return coordinate


@kernel
def is_free(world: World, index: int, move: int) -> bool:
    """Return True if a move leads a body to an empty cell."""
    x, y = neighbour(world.games[0], world.bodies[index].x, world.bodies[index].y, move)
    return bool(world.cells[x, y].occupant == NOBODY)
