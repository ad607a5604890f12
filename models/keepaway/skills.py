"""What every player can do without learning: hold, pass, intercept, get open, press and block."""

import math

from mesa_layered.compiled import kernel

from .physics import (
    BALL,
    BALL_DECAY,
    DASH,
    KICKABLE,
    RUNNING_SPEED,
    Pitch,
    angle_between,
    kick,
    length,
    run_to,
    unit,
)

_HOLDING_DISTANCE = 0.7
_ARRIVAL_SPEED = 1.4
_HORIZON = 40  # ticks
_SPOTS, _MARGIN = 5, 0.15  # a keeper picks from a grid of spots, inside this share of the pitch
_OPEN_ANGLE = math.radians(18.5)


@kernel
def nearest(pitch: Pitch, place: complex, first: int, end: int) -> int:
    """Return the nearest to a place of the players from ``first`` up to ``end``."""
    best = first
    for player in range(first + 1, end):
        if length(pitch.places[player] - place) < length(pitch.places[best] - place):
            best = player
    return best


@kernel
def can_kick(pitch: Pitch, player: int) -> bool:
    """Tell whether the ball is within a player's reach."""
    return length(pitch.places[player] - pitch.places[BALL]) <= KICKABLE


@kernel
def lane_angle(pitch: Pitch, start: complex, end: complex) -> float:
    """Return the smallest angle, seen from the start of a pass, between its end and a taker."""
    smallest = math.pi
    for taker in pitch.places[pitch.keepers : BALL]:
        smallest = min(smallest, angle_between(end - start, taker - start))
    return smallest


@kernel
def hold(pitch: Pitch, player: int, opponent: int) -> None:
    """Keep the ball on the side away from an opponent."""
    place = pitch.places[player] + pitch.bodies[player].velocity
    spot = place + _HOLDING_DISTANCE * unit(place - pitch.places[opponent])
    kick(pitch, player, spot - pitch.places[BALL])


@kernel
def pass_to(pitch: Pitch, keeper: int, mate: int) -> None:
    """Kick the ball straight at a teammate, hard enough to arrive briskly."""
    way = pitch.places[mate] - pitch.places[BALL]
    kick(pitch, keeper, unit(way) * (_ARRIVAL_SPEED + length(way) * (1 - BALL_DECAY)))


@kernel
def interception(pitch: Pitch, player: int) -> tuple[int, complex]:
    """Return in how many ticks a player could first reach the rolling ball, and where."""
    spot, velocity = pitch.places[BALL], pitch.bodies[BALL].velocity
    for ticks in range(_HORIZON):
        # One tick is lost to turning and gathering speed.
        if length(spot - pitch.places[player]) <= KICKABLE + RUNNING_SPEED * max(ticks - 1, 0):
            return ticks, spot
        spot, velocity = spot + velocity, velocity * BALL_DECAY
    return _HORIZON, spot


@kernel
def get_open(pitch: Pitch, keeper: int, source: complex) -> None:
    """Run to the least crowded spot that a pass from ``source`` could reach."""
    best, least = pitch.places[keeper], math.inf
    step = pitch.side * (1 - 2 * _MARGIN) / (_SPOTS - 1)
    for index in range(_SPOTS**2):
        spot = step * complex(index // _SPOTS - _SPOTS // 2, index % _SPOTS - _SPOTS // 2)
        crowding = 0.0
        for player in range(len(pitch.places)):
            if player != keeper:
                crowding += 1 / (length(pitch.places[player] - spot) + 1e-9)
        if crowding < least and lane_angle(pitch, source, spot) >= _OPEN_ANGLE:
            best, least = spot, crowding
    run_to(pitch, keeper, best)


@kernel
def press(pitch: Pitch, taker: int, holder: int) -> None:
    """Run at the keeper that holds the ball, and from close by lunge at the ball itself.

    A held ball swings from side to side. A taker that aimed well at it would spend every tick on
    turning.
    """
    place, body = pitch.places[taker], pitch.bodies[taker]
    if length(place - pitch.places[holder]) > KICKABLE:
        run_to(pitch, taker, pitch.places[holder])
    elif angle_between(body.facing, pitch.places[BALL] - place) < math.pi / 2:
        body.push = body.facing * DASH
    else:
        run_to(pitch, taker, pitch.places[BALL])


@kernel
def block(pitch: Pitch, taker: int, passer: int) -> None:
    """Run into the widest lane from the passer to a teammate."""
    source, target, widest = pitch.places[passer], pitch.places[taker], -1.0
    for keeper in range(pitch.keepers):
        angle = math.pi
        for other in range(pitch.keepers, len(pitch.places) - 1):
            if other != taker:
                lane, way = pitch.places[keeper] - source, pitch.places[other] - source
                angle = min(angle, angle_between(lane, way))
        if keeper != passer and angle > widest:
            target, widest = (source + pitch.places[keeper]) / 2, angle
    run_to(pitch, taker, target)
