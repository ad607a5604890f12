"""Rigid poles, hinged on a cart that moves in a plane. Units are metres, kilograms and seconds.

A pole is a uniform rod along a unit vector. Pushed along one axis only, this is the classic
cart-pole of Wieland, and no sine or cosine is needed.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_layered.compiled import kernel

Floats = NDArray[np.float64]

X, Y, Z, VX, VY, VZ = range(6)
CART = 0
CART_MASS, GRAVITY = 1.0, 9.8
TICK = 0.02  # for how long a force is held
TRACK = 2.4
MOST_TILT = math.radians(36)

_SUBSTEPS = 2
_UPRIGHT = math.cos(MOST_TILT)


class Rig(NamedTuple):
    """A cart and its poles.

    Attributes:
        state: A row for the cart's place and velocity, then one for each pole's direction and
            its rate of change.
        poles: The mass and the length of each pole.
        friction: That of the cart, and that of a hinge.
        stages: Scratch space.
    """

    state: Floats
    poles: Floats
    friction: tuple[float, float]
    stages: Floats


def make_rig(poles: Sequence[tuple[float, float]], *, friction: bool = True) -> Rig:
    """Return a cart at rest in the middle, with upright poles of these masses and lengths."""
    state = np.zeros((1 + len(poles), 6))
    state[1:, Z] = 1
    frictions = (0.0005, 0.000002) if friction else (0.0, 0.0)
    return Rig(state, np.array(poles, float), frictions, np.zeros((5, *state.shape)))


def energy(rig: Rig) -> float:
    """Return the kinetic and potential energy of it all."""
    cart, (masses, lengths) = rig.state[CART, VX:], rig.poles.T
    turning = rig.state[1:, VX:] * lengths[:, None]
    centres = cart + turning / 2
    moving = (centres**2).sum(axis=1) / 2 + (turning**2).sum(axis=1) / 24
    return CART_MASS * cart @ cart / 2 + masses @ (
        moving + GRAVITY * rig.state[1:, Z] * lengths / 2
    )


@kernel
def has_failed(rig: Rig) -> bool:
    """Tell whether the cart has left its area or a pole has fallen."""
    fallen = False
    for pole in range(1, len(rig.state)):
        fallen |= not rig.state[pole, Z] >= _UPRIGHT
    return fallen or rig.state[CART, X] ** 2 + rig.state[CART, Y] ** 2 > TRACK**2


@kernel
def push(rig: Rig, force_x: float, force_y: float) -> None:
    """Hold a force on the cart for one tick, in Runge-Kutta steps of the fourth order."""
    state, rates, trial, step = rig.state, rig.stages, rig.stages[4], TICK / _SUBSTEPS
    for _ in range(_SUBSTEPS):
        _differentiate(rig, state, force_x, force_y, rates[0])
        for stage, share in enumerate((0.5, 0.5, 1.0)):
            for body in range(len(state)):
                for n in range(6):
                    trial[body, n] = state[body, n] + share * step * rates[stage, body, n]
            _differentiate(rig, trial, force_x, force_y, rates[stage + 1])
        for body in range(len(state)):
            for n in range(6):
                middle = rates[1, body, n] + rates[2, body, n]
                state[body, n] += step / 6 * (rates[0, body, n] + 2 * middle + rates[3, body, n])
    for pole in range(1, len(state)):
        _keep_rigid(state[pole])


@kernel
def _differentiate(rig: Rig, state: Floats, force_x: float, force_y: float, rates: Floats) -> None:
    """Write how fast each number of a state changes."""
    speed = math.sqrt(state[CART, VX] ** 2 + state[CART, VY] ** 2)
    if speed > 0:
        force_x -= rig.friction[0] * state[CART, VX] / speed
        force_y -= rig.friction[0] * state[CART, VY] / speed

    # Each pole adds to the cart's inertia, a symmetric matrix, and pulls on it as it falls.
    xx, xy, yy = CART_MASS, 0.0, CART_MASS
    for index, (mass, length) in enumerate(rig.poles):
        pole = state[1 + index]
        xx += mass * (0.25 + 0.75 * pole[X] ** 2)
        xy += mass * 0.75 * pole[X] * pole[Y]
        yy += mass * (0.25 + 0.75 * pole[Y] ** 2)
        swing_x, swing_y, _ = _swing(pole, mass, length, rig.friction[1], 0.0, 0.0)
        force_x -= mass * length / 2 * swing_x
        force_y -= mass * length / 2 * swing_y
    determinant = xx * yy - xy * xy
    ax, ay = (
        (yy * force_x - xy * force_y) / determinant,
        (xx * force_y - xy * force_x) / determinant,
    )

    rates[CART, VX], rates[CART, VY] = ax, ay
    for index, (mass, length) in enumerate(rig.poles):
        rate = rates[1 + index]
        rate[VX], rate[VY], rate[VZ] = _swing(
            state[1 + index], mass, length, rig.friction[1], ax, ay
        )
    for body in range(len(state)):
        for axis in range(3):
            rates[body, axis] = state[body, VX + axis]


@kernel
def _swing(
    pole: Floats, mass: float, length: float, friction: float, ax: float, ay: float
) -> tuple[float, float, float]:
    """Return how a pole's direction accelerates while its hinge does by ``ax`` and ``ay``."""
    gain, drag = 1.5 / length, 3 * friction / (mass * length**2)
    along = gain * (ax * pole[X] + ay * pole[Y] + GRAVITY * pole[Z])
    along -= pole[VX] ** 2 + pole[VY] ** 2 + pole[VZ] ** 2
    return (
        along * pole[X] - gain * ax - drag * pole[VX],
        along * pole[Y] - gain * ay - drag * pole[VY],
        along * pole[Z] - gain * GRAVITY - drag * pole[VZ],
    )


@kernel
def _keep_rigid(pole: Floats) -> None:
    """Undo the integrator's slight stretching, which would add up over 100,000 ticks."""
    size = math.sqrt(pole[X] ** 2 + pole[Y] ** 2 + pole[Z] ** 2)
    stretch = (pole[X] * pole[VX] + pole[Y] * pole[VY] + pole[Z] * pole[VZ]) / size
    for axis in range(3):
        pole[axis] /= size
        pole[VX + axis] -= stretch * pole[axis]
