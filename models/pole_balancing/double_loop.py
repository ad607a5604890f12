"""An episode of the classic double pole, under a network or a stack, in one compiled loop."""

import math
from typing import Any, NamedTuple

from mesa_layered.compiled import CompiledStack, Pool, dispatched, kernel, run_stack, steer

from .physics import CART, MOST_TILT, TICK, TRACK, VX, VZ, Floats, Rig, X, Z, has_failed, push

POLES = [(0.1, 1.0), (0.01, 0.1)]
SENSES = ("cart", "long", "short", "cart_speed", "long_speed", "short_speed")
MOST_FORCE = 10.0

Start = tuple[float, float, float, float]
"""The cart's place and speed, and the long pole's angle and its rate."""

_LONG, _SHORT = 1, 2
_USUAL_SPEED = 2.0


class NetworkDriver(NamedTuple):
    """A pooled network, which is shown the first ``seen`` of the senses."""

    network: Pool
    seen: int
    controls: Floats

    @kernel
    def drive(self, senses: Floats) -> float:
        """Return the share of the greatest force to use."""
        steer(self.network, 0, senses[: self.seen], self.controls)
        return self.controls[0]


class StackDriver(NamedTuple):
    """A stack that gives a force."""

    stack: CompiledStack
    controls: Floats

    @kernel
    def drive(self, senses: Floats) -> float:
        run_stack(self.stack, senses, self.controls)
        return math.tanh(self.controls[0])


_drive = dispatched(NetworkDriver.drive)


@kernel
def place(rig: Rig, start: Start, senses: Floats) -> None:
    """Put the rig at a start. What is sensed next shows no change."""
    rig.state.fill(0.0)
    cart, long = rig.state[CART], rig.state[_LONG]
    cart[X], cart[VX], angle, rate = start
    long[X], long[Z] = math.sin(angle), math.cos(angle)
    long[VX], long[VZ] = rate * long[Z], -rate * long[X]
    rig.state[_SHORT, Z] = 1.0
    _sense(rig, True, senses)


@kernel
def balance(
    rig: Rig, driver: Any, velocities: bool, most_ticks: int, senses: Floats, unrest: Floats
) -> int:
    """Return for how many ticks both poles stay up. ``unrest`` gets that of the last few."""
    cart, long = rig.state[CART], rig.state[_LONG]
    for tick in range(most_ticks):
        _sense(rig, velocities, senses)
        push(rig, MOST_FORCE * _drive(driver, senses), 0.0)
        if has_failed(rig):
            return tick
        swaying = abs(math.asin(long[X])) + abs(long[VX] / long[Z])
        unrest[tick % len(unrest)] = abs(cart[X]) + abs(cart[VX]) + swaying
    return most_ticks


@kernel
def _sense(rig: Rig, velocities: bool, senses: Floats) -> None:
    """Without velocities, the change since the last tick stands in for them."""
    for body, state in enumerate(rig.state):
        limit = TRACK if body == CART else MOST_TILT
        position = state[X] if body == CART else math.asin(state[X])
        if velocities:
            speed = state[VX] if body == CART else state[VX] / state[Z]
        else:
            speed = (position - senses[body] * limit) / TICK
        senses[body], senses[len(rig.state) + body] = position / limit, speed / _USUAL_SPEED
