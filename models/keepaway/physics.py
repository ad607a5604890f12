"""How the ball and the players move, with the soccer server's constants. Units: metres and ticks.

A place is a complex number, with 0 in the middle of the pitch.
"""

import cmath
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_layered.compiled import kernel, uniform

TICK = 0.1  # seconds
KICKABLE = 1.085
BALL_DECAY, BALL_NOISE, BALL_TOP_SPEED, TOP_KICK = 0.94, 0.05, 2.7, 2.7
PLAYER_DECAY, PLAYER_NOISE, PLAYER_TOP_SPEED, DASH = 0.4, 0.1, 1.2, 0.6
INERTIA = 5.0
RUNNING_SPEED = DASH / (1 - PLAYER_DECAY)

BALL = -1
BODY = np.dtype([("velocity", "c16"), ("push", "c16"), ("facing", "c16")])

_TOUCHING = 0.385  # the radii of a player and of the ball
_AIM = 0.5  # a player who would pass its target by less does not stop to turn


class Pitch(NamedTuple):
    """The state of play. The keepers come first, then the takers, then the ball.

    Attributes:
        places: Where each is.
        bodies: The `BODY` of each. ``push`` is its acceleration in this tick.
        keepers: How many there are.
        side: The length of the square.
        streams: One, for the noise.
    """

    places: NDArray[np.complex128]
    bodies: NDArray[Any]
    keepers: int
    side: float
    streams: NDArray[Any]


@kernel
def length(vector: complex) -> float:
    """Return ``abs(vector)``, without the slow guard against overflow."""
    return math.sqrt(vector.real**2 + vector.imag**2)


@kernel
def unit(vector: complex) -> complex:
    """Return a vector's direction, or east if it has none."""
    size = length(vector)
    return vector * (1 / size) if size else 1 + 0j


@kernel
def angle_between(one: complex, other: complex) -> float:
    """Return the angle between two directions, from 0 to pi."""
    return abs(cmath.phase(other * one.conjugate()))


@kernel
def run_to(pitch: Pitch, player: int, target: complex) -> None:
    """Dash towards a target, or spend the tick on turning, which is slow at speed."""
    body = pitch.bodies[player]
    way = (target - pitch.places[player] - body.velocity) * body.facing.conjugate()
    if length(way) < _AIM:
        return
    if way.real > 0 and abs(way.imag) < max(_AIM, 0.2 * way.real):
        body.push = body.facing * min(DASH, way.real)
    else:
        most = math.pi / (1 + INERTIA * length(body.velocity))
        body.facing *= cmath.rect(1.0, min(max(cmath.phase(way), -most), most))


@kernel
def kick(pitch: Pitch, player: int, velocity: complex) -> None:
    """Try to give the ball a velocity. A kick is weaker the further away or behind the ball is."""
    ball, offset = pitch.bodies[BALL], pitch.places[BALL] - pitch.places[player]
    behind = angle_between(pitch.bodies[player].facing, offset) / math.pi
    far = max(length(offset) - _TOUCHING, 0.0) / (KICKABLE - _TOUCHING)
    ball.push += _at_most(velocity - ball.velocity, TOP_KICK * (1 - behind / 4 - far / 4))


@kernel
def move(pitch: Pitch) -> None:
    """Let everything accelerate, stray a little, move and slow down."""
    for player in range(len(pitch.places) - 1):
        _move(pitch, player, PLAYER_TOP_SPEED, PLAYER_NOISE, PLAYER_DECAY)
    pitch.bodies[BALL].push = _at_most(pitch.bodies[BALL].push, TOP_KICK)
    _move(pitch, BALL, BALL_TOP_SPEED, BALL_NOISE, BALL_DECAY)


@kernel
def _move(pitch: Pitch, index: int, top_speed: float, noise: float, decay: float) -> None:
    body, stream = pitch.bodies[index], pitch.streams[0]
    velocity = _at_most(body.velocity + body.push, top_speed)
    velocity += noise * length(velocity) * complex(2 * uniform(stream) - 1, 2 * uniform(stream) - 1)
    pitch.places[index] += velocity
    body.velocity, body.push = decay * velocity, 0j


@kernel
def _at_most(vector: complex, size: float) -> complex:
    return vector if length(vector) <= size else size * unit(vector)
