"""The course of an episode, from one choice of the keeper with the ball to the next."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mesa_layered.compiled import kernel, uniform

from .physics import BALL, Pitch, length, move, run_to, unit
from .skills import (
    block,
    can_kick,
    get_open,
    hold,
    interception,
    lane_angle,
    nearest,
    pass_to,
    press,
)

HOLD = 0
"""Any other choice is a pass: 1 to the nearest teammate, 2 to the next, and so on."""

LOOSE, OVER = -1, -2
"""In place of the keeper with the ball."""

MOST_TICKS = 1200
CLOCK = np.dtype(
    [(name, "i8") for name in ("ticks", "taken", "unpressed", "stalled", "keeper", "blocker")]
)
"""The state of an episode besides the bodies.

It counts all ``ticks``, those for which the ball has been ``taken``, those of the present hold
that were ``unpressed`` by any taker, and those of all holds that ``stalled``. The ``blocker`` is
the taker that was chosen to block when the ``keeper`` became the one to play the ball.
"""

_TICKS_TO_TAKE = 4
_STALL_TICKS, _PRESSING_DISTANCE = 50, 3.0
_NOBODY = -1
_CORNERS = (-1 + 1j, 1 + 1j, 1 - 1j)
_TAKERS_CORNER = -1 - 1j
_CORNER_SIZE, _BALL_INSET = 3.0, 4.0


def variable_names(keepers: int, takers: int) -> list[str]:
    """Name what `observe` gives. K1 has the ball; the others are numbered by distance from it."""
    mates = [f"K{n}" for n in range(2, keepers + 1)]
    others = [*mates, *(f"T{n}" for n in range(1, takers + 1))]
    return [
        *(f"{name}_to_centre" for name in ("K1", *others)),
        *(f"K1_to_{name}" for name in others),
        *(f"{name}_to_taker" for name in mates),
        *(f"{name}_angle" for name in mates),
    ]


@kernel
def kick_off(pitch: Pitch, clock: Any) -> None:
    """Put three keepers and all takers in the corners, and any more keepers near the middle."""
    half, stream = pitch.side / 2, pitch.streams[0]
    pitch.places[BALL] = _CORNERS[0] * (half - _BALL_INSET)
    for player in range(len(pitch.places) - 1):
        x, y = _CORNER_SIZE * uniform(stream), _CORNER_SIZE * uniform(stream)
        if len(_CORNERS) <= player < pitch.keepers:
            pitch.places[player] = complex(x, y) - complex(_CORNER_SIZE, _CORNER_SIZE) / 2
        else:
            corner = _CORNERS[player] if player < len(_CORNERS) else _TAKERS_CORNER
            pitch.places[player] = complex(corner.real * (half - x), corner.imag * (half - y))
    for body, place in zip(pitch.bodies, pitch.places):  # noqa: B905  # Numba has no strict=
        body.velocity, body.facing = 0j, unit(pitch.places[BALL] - place)
    clock[0].ticks = clock[0].taken = clock[0].unpressed = clock[0].stalled = 0
    clock[0].keeper = _NOBODY


@kernel
def play_on(pitch: Pitch, clock: Any, receiver: int, most_ticks: int) -> int:
    """Play until a keeper has the ball, and return it; or else `OVER`, or `LOOSE` if time is up.

    The keeper that has the ball now passes to ``receiver``, or holds if that is itself.
    """
    for _ in range(most_ticks):
        keeper = _move_keepers(pitch, receiver)
        _move_takers(pitch, clock[0], keeper)
        _count_stall(pitch, clock[0], keeper == receiver and can_kick(pitch, keeper))
        move(pitch)
        if _is_over(pitch, clock[0]):
            return OVER
        holder = nearest(pitch, pitch.places[BALL], 0, pitch.keepers)
        if can_kick(pitch, holder):
            return holder
    return LOOSE


@kernel
def observe(pitch: Pitch, holder: int, order: NDArray[np.int64], values: Any) -> None:
    """Set the state variables, and ``order`` to each team's players by distance from the holder."""
    places, keepers, players = pitch.places, pitch.keepers, len(order)
    for player in range(players):
        rank, gap = player, length(places[player] - places[holder])
        first = 0 if player < keepers else keepers
        while rank > first and length(places[order[rank - 1]] - places[holder]) > gap:
            order[rank], rank = order[rank - 1], rank - 1
        order[rank] = player
    for rank, player in enumerate(order):
        place = places[player]
        values[rank] = length(place)
        if rank:
            values[players - 1 + rank] = length(place - places[holder])
        if 0 < rank < keepers:
            marker = places[nearest(pitch, place, keepers, players)]
            values[2 * players - 2 + rank] = length(marker - place)
            angle = math.degrees(lane_angle(pitch, places[holder], place))
            values[2 * players + keepers - 3 + rank] = angle


@kernel
def _move_keepers(pitch: Pitch, receiver: int) -> int:
    """Let one keeper play the ball or go for it, and return it. The others get open."""
    first, soonest, spot = 0, math.inf, 0j
    for keeper in range(pitch.keepers):
        ticks, place = interception(pitch, keeper)
        wait = ticks + length(pitch.places[keeper] - place) / 1000  # the nearer wins a tie
        if wait < soonest:
            first, soonest, spot = keeper, wait, place
    for keeper in range(pitch.keepers):
        if keeper == first and not can_kick(pitch, keeper):
            run_to(pitch, keeper, spot)
        elif keeper == first and receiver == keeper:
            hold(pitch, keeper, nearest(pitch, spot, pitch.keepers, len(pitch.places) - 1))
        elif keeper == first:
            pass_to(pitch, keeper, receiver)
        elif keeper != receiver or not can_kick(pitch, first):
            get_open(pitch, keeper, spot)
    return first


@kernel
def _move_takers(pitch: Pitch, clock: Any, keeper: int) -> None:
    """Let one taker block a pass from ``keeper``, and the others go for the ball.

    The furthest taker blocks, and keeps that role until another keeper is to play the ball. If
    roles followed the distances of each tick, the takers would swap for ever and never arrive.
    """
    takers = range(pitch.keepers, len(pitch.places) - 1)
    if keeper != clock.keeper:
        clock.keeper, clock.blocker, furthest = keeper, _NOBODY, -1.0
        for taker in takers:
            distance = length(pitch.places[taker] - pitch.places[keeper])
            if distance > furthest:
                clock.blocker, furthest = taker, distance
    for taker in takers:
        if can_kick(pitch, taker):
            hold(pitch, taker, nearest(pitch, pitch.places[BALL], 0, pitch.keepers))
        elif taker == clock.blocker:
            block(pitch, taker, keeper)
        elif can_kick(pitch, keeper):
            press(pitch, taker, keeper)
        else:
            run_to(pitch, taker, interception(pitch, taker)[1])


@kernel
def _count_stall(pitch: Pitch, clock: Any, is_held: bool) -> None:
    """Count the ticks of each hold that lasts 5 seconds or more with no taker within 3 metres."""
    ball = pitch.places[BALL]
    taker = nearest(pitch, ball, pitch.keepers, len(pitch.places) - 1)
    if not is_held or length(pitch.places[taker] - ball) <= _PRESSING_DISTANCE:
        clock.unpressed = 0
        return
    clock.unpressed += 1
    if clock.unpressed == _STALL_TICKS:
        clock.stalled += _STALL_TICKS
    elif clock.unpressed > _STALL_TICKS:
        clock.stalled += 1


@kernel
def _is_over(pitch: Pitch, clock: Any) -> bool:
    ball = pitch.places[BALL]
    clock.ticks += 1
    if can_kick(pitch, nearest(pitch, ball, pitch.keepers, len(pitch.places) - 1)):
        clock.taken += 1
    elif can_kick(pitch, nearest(pitch, ball, 0, pitch.keepers)):
        clock.taken = 0
    is_out = max(abs(ball.real), abs(ball.imag)) > pitch.side / 2
    return is_out or clock.taken >= _TICKS_TO_TAKE or clock.ticks >= MOST_TICKS
