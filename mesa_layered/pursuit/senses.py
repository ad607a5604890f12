"""What a predator senses: the paper's four features, or a row of features for each move.

For a move, the grid is rotated so that the move points north, and mirrored so that the predator is
east of the prey. Eight symmetric situations then have the same features. Positions are offsets
from the prey. No feature predicts the result of a move.
"""

from typing import TypeAlias

import numpy as np

from mesa_layered._core.kernels import Floats, kernel
from mesa_layered._core.streams import scramble
from mesa_layered.pursuit.world import N_MOVES, NOBODY, World, distance, neighbour, offset

FEATURES = ("prey_dx", "prey_dy", "teammate_dx", "teammate_dy")

# Without clipping there are so many situations that a threshold near 3 rarely matches a case.
_PREY_CLIP = 2
_TEAMMATE_CLIP = 1

MEASURES = (
    "aside",
    "behind",
    "nearness",
    "blocked",
    "team_aside",
    "team_ahead",
    "odd_teammates",
    "lead",
)
POSITIONS = (
    "aside",
    "ahead",
    "distance",
    "closer",
    "blocked",
    "odd_teammates",
    "lead",
    *(f"mate{number}_{name}" for number in (1, 2, 3) for name in ("aside", "ahead", "distance")),
)
LABELS = (
    *(f"place beside teammate {number}" for number in (1, 2, 3)),
    *(f"way to teammate {number}" for number in (1, 2, 3)),
    "own place",
    "parity and what is ahead",
    "formation",
    "sides taken",
    "obstacles by the prey",
    "lead",
    "team's spread",
)

Position: TypeAlias = tuple[int, int]
Teammates: TypeAlias = tuple[Position, Position, Position]

_FAR = 1 << 30


@kernel
def prey_offset(world: World, index: int) -> tuple[int, int]:
    """Return the offset from a predator to the prey, or (0, 0) if the prey is out of range."""
    game, body = world.games[0], world.bodies[index]
    prey = world.bodies[game.n_predators]
    dx, dy = offset(game, body.x, prey.x), offset(game, body.y, prey.y)
    return (dx, dy) if max(abs(dx), abs(dy)) <= game.sensing_range else (0, 0)


@kernel
def teammate_offset(world: World, index: int) -> tuple[int, int]:
    """Return the offset to the nearest other predator, or (0, 0). The first wins a tie."""
    game, body = world.games[0], world.bodies[index]
    # Distance and index are packed into one number, so that the search needs no branch.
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
def _clip(delta: int, limit: int) -> float:
    return float(max(-limit, min(delta, limit)))


@kernel
def measure_views(world: World, index: int, views: Floats) -> None:
    """Write a row of `MEASURES` for each move, into one flat array."""
    own, mates = _position_of(world, index), _teammates_of(world, index)
    odd = _parity(mates[0], own) + _parity(mates[1], own) + _parity(mates[2], own)
    lead = max(_length(mates[0]), _length(mates[1]), _length(mates[2])) - _length(own)
    for move in range(N_MOVES):
        row, side = views[move * len(MEASURES) :], _mirror_sign(own, move)
        x, y = _rotated(own, move, side)
        row[0], row[1] = x / max(_length(own), 1), -y / max(_length(own), 1)
        row[2], row[3] = 1 / max(_length(own), 1), _ahead(world, index, move) > 0
        row[4] = row[5] = 0.0
        for mate in mates:
            across, up = _rotated(mate, move, side)
            row[4] += across / max(_length(mate), 1)
            row[5] += up / max(_length(mate), 1)
        row[6], row[7] = odd, max(-3, min(lead, 3))


@kernel
def position_views(world: World, index: int, views: Floats) -> None:
    """Write a row of `POSITIONS` for each move, into one flat array."""
    own, mates = _position_of(world, index), _teammates_of(world, index)
    odd = _parity(mates[0], own) + _parity(mates[1], own) + _parity(mates[2], own)
    lead = max(_length(mates[0]), _length(mates[1]), _length(mates[2])) - _length(own)
    for move in range(N_MOVES):
        row, side = views[move * len(POSITIONS) :], _mirror_sign(own, move)
        x, y = _rotated(own, move, side)
        row[0], row[1], row[2], row[3] = x, y, _length(own), y < 0
        row[4], row[5], row[6] = _ahead(world, index, move) > 0, odd, lead
        for number, mate in enumerate(mates):
            row[7 + 3 * number], row[8 + 3 * number] = _rotated(mate, move, side)
            row[9 + 3 * number] = _length(mate)


@kernel
def label_views(world: World, index: int, views: Floats) -> None:
    """Write a row of the categorical features `LABELS` for each move, into one flat array."""
    own, mates = _position_of(world, index), _teammates_of(world, index)
    gaps = _length(mates[0]), _length(mates[1]), _length(mates[2])
    gap, farthest = _length(own), max(gaps)
    parities = 2 * ((gaps[0] & 1) + (gaps[1] & 1) + (gaps[2] & 1)) + (gap & 1)
    for move in range(N_MOVES):
        row, side = views[move * len(LABELS) :], _mirror_sign(own, move)
        x, y = here = _rotated(own, move, side)
        seen = (
            _rotated(mates[0], move, side),
            _rotated(mates[1], move, side),
            _rotated(mates[2], move, side),
        )
        ahead, rough, behind = _ahead(world, index, move), _coarse_code(here), np.sign(y) + 1
        for number, (across, up) in enumerate(seen):
            across = abs(across) if x == 0 else across
            row[number] = _label(0, _clipped_code(here), _clipped_code((across, up)))
            way = across - x, up - y
            row[3 + number] = _label(1, rough, _coarse_code(way) if _length(way) <= 2 else 0)
        row[6] = _label(2, min(x, 10), max(-10, min(y, 10)) + 10)
        summary = 8 * (min(farthest, 14) // 2) + min(gap, 7)
        row[7] = _label(3, (4 * parities + ahead) * 3 + behind, summary)
        row[8], row[9] = (
            _label(4, rough, _formation_hash(seen, x, True)),
            _label(5, rough, _formation_hash(seen, x, False)),
        )
        row[10] = _label(6, rough, 4 * _closed_sides(world, move, side) + ahead)
        row[11] = _label(7, 3 * min(gap, 20) + behind, min(farthest, 20))
        row[12] = _label(8, parities, 4 * min(farthest, 12) + min(min(gaps), 3))


@kernel
def _label(table: int, first: int, second: int) -> float:
    return float((second << 16) + (first << 4) + table)


@kernel
def _position_of(world: World, index: int) -> Position:
    x, y = prey_offset(world, index)
    return -x, -y


@kernel
def _teammates_of(world: World, index: int) -> Teammates:
    """Return the positions of the three teammates nearest the prey. A missing one is (0, 0)."""
    first = second = third = (_FAR, 0, 0)
    for other in range(world.games[0].n_predators):
        x, y = _position_of(world, other)
        mate = (_FAR if other == index else _length((x, y)) or _FAR - 1, x, y)
        if mate[0] < first[0]:
            first, second, third = mate, first, second
        elif mate[0] < second[0]:
            second, third = mate, second
        elif mate[0] < third[0]:
            third = mate
    return first[1:], second[1:], third[1:]


@kernel
def _length(position: Position) -> int:
    return abs(position[0]) + abs(position[1])


@kernel
def _parity(position: Position, other: Position) -> int:
    return (_length(position) + _length(other)) & 1


@kernel
def _rotated(position: Position, move: int, side: int) -> Position:
    x, y = (position[1], -position[0]) if move & 1 else position
    return (-side * x, -y) if move & 2 else (side * x, y)


@kernel
def _mirror_sign(own: Position, move: int) -> int:
    return -1 if _rotated(own, move, 1)[0] < 0 else 1


@kernel
def _ahead(world: World, index: int, move: int) -> int:
    """Return the content of the next cell: 0 empty, 1 teammate, 2 prey, 3 obstacle or wall."""
    game, body = world.games[0], world.bodies[index]
    x, y = neighbour(game, body.x, body.y, move)
    occupant = world.cells[x, y].occupant
    if occupant == index or occupant > game.n_predators:
        return 3
    return 0 if occupant == NOBODY else 1 + (occupant == game.n_predators)


@kernel
def _closed_sides(world: World, move: int, side: int) -> int:
    """Return a bit for each side of the prey that an obstacle or a wall closes."""
    prey, bits = world.games[0].n_predators, 0
    if not world.games[0].walls and len(world.bodies) == prey + 1:  # there are no obstacles
        return bits
    for turn in range(N_MOVES):
        bits = 2 * bits + (_ahead(world, prey, (move + side * turn) & 3) == 3)
    return bits


@kernel
def _clipped_code(position: Position) -> int:
    return 8 * _axis_code(position[0]) + _axis_code(position[1])


@kernel
def _axis_code(delta: int) -> int:
    """Encode an offset from -3 to 3. A longer offset counts as 2 if it is even, and 3 if odd."""
    length = abs(delta) if abs(delta) <= 3 else 2 + (delta & 1)
    return 3 + (length if delta > 0 else -length)


@kernel
def _coarse_code(position: Position) -> int:
    """Encode a position: exactly within two steps, and otherwise by direction and parity."""
    x, y = position
    if _length(position) <= 2:
        return 1 + 5 * (x + 2) + y + 2
    across = np.sign(x) * (2 * abs(x) >= abs(y))
    up = np.sign(y) * (2 * abs(y) >= abs(x))
    return 32 + 2 * (3 * (across + 1) + up + 1) + (_length(position) & 1)


@kernel
def _sector_code(position: Position) -> int:
    """Encode a position by its side or diagonal, its parity, and whether it is within 2 steps."""
    x, y = position
    direction = 3 * (np.sign(x) * (abs(x) >= abs(y)) + 1) + np.sign(y) * (abs(y) >= abs(x)) + 1
    return 4 * direction + 2 * (_length(position) > 2) + (_length(position) & 1)


@kernel
def _formation_hash(mates: Teammates, x: int, finely: bool) -> int:
    """Hash the teammates' positions, ignoring their order.

    If the predator is in line with the prey, a formation and its mirror image have the same hash.
    """
    total = mirrored = np.uint64(0)
    for across, up in mates:
        total += scramble(
            np.uint64(_coarse_code((across, up)) if finely else _sector_code((across, up)))
        )
        if x == 0:
            image = -across, up
            mirrored += scramble(np.uint64(_coarse_code(image) if finely else _sector_code(image)))
    return int(np.int64(max(total, mirrored) >> np.uint64(28)))
