"""An episode of the team task, in a compiled loop that takes any pool of learners, or a script."""

import math
from typing import Any, NamedTuple

from mesa_layered.compiled import act, kernel, reward, uniform

from .physics import CART, MOST_TILT, TRACK, VX, VY, VZ, Floats, Rig, X, Y, Z, has_failed, push

POLES = [(0.1, 1.0)]
SENSES = ("place", "speed", "tilt", "swing")
"""What a pusher senses, all along the line in which it pushes."""

REST, PUSH = 0, 1
FORCE = 10.0

_POLE = 1
_START_PLACE, _START_SPEED, _START_TILT, _START_SWING = 1.0, 0.3, 0.1, 0.2  # the most, on each axis
_MOST_LEAN = math.sin(MOST_TILT)


class Script(NamedTuple):
    """Pushers that push if a weighted sum of their senses is above 0, or with no weights by lot."""

    weights: Floats
    streams: Any

    @kernel
    def act(self, row: int, situation: Floats) -> int:
        urge = 0.0 if len(self.weights) else uniform(self.streams[0]) - 0.5
        for index, weight in enumerate(self.weights):
            urge += weight * situation[index]
        return PUSH if urge > 0 else REST

    @kernel
    def reward(self, row: int, amount: float, last: bool) -> bool:
        return True


@kernel
def place(rig: Rig, starts: Any) -> None:
    """Draw a start from the first of some streams."""
    cart, pole, stream = rig.state[CART], rig.state[_POLE], starts[0]
    for axis in (X, Y):
        cart[axis] = _START_PLACE * (2 * uniform(stream) - 1)
        cart[VX + axis] = _START_SPEED * (2 * uniform(stream) - 1)
        pole[axis] = _START_TILT * (2 * uniform(stream) - 1)
        pole[VX + axis] = _START_SWING * (2 * uniform(stream) - 1)
    pole[Z] = math.sqrt(1 - pole[X] ** 2 - pole[Y] ** 2)
    pole[VZ] = -(pole[X] * pole[VX] + pole[Y] * pole[VY]) / pole[Z]


@kernel
def balance(
    rig: Rig, team: Any, lines: Floats, most_ticks: int, senses: Floats, actions: Any
) -> int:
    """Return for how many ticks the pole stays up. Each pusher has a row in ``lines``."""
    cart, pole = rig.state[CART], rig.state[_POLE]
    for tick in range(most_ticks):
        force_x = force_y = 0.0
        for pusher, (x, y) in enumerate(lines):
            senses[0], senses[1] = x * cart[X] + y * cart[Y], x * cart[VX] + y * cart[VY]
            senses[2], senses[3] = x * pole[X] + y * pole[Y], x * pole[VX] + y * pole[VY]
            actions[pusher] = act(team, pusher, senses)
            force_x += FORCE * actions[pusher] * x
            force_y += FORCE * actions[pusher] * y
        push(rig, force_x, force_y)
        failed = has_failed(rig)
        pay = 0.0 if failed else steadiness(rig)
        for pusher in range(len(lines)):
            reward(team, pusher, pay, failed or tick == most_ticks - 1)
        if failed:
            return tick
    return most_ticks


@kernel
def steadiness(rig: Rig) -> float:
    """Return the team's pay for a tick: 1 for an upright pole in the middle, and 0 at worst."""
    cart, pole = rig.state[CART], rig.state[_POLE]
    astray, leaning = math.hypot(cart[X], cart[Y]), math.hypot(pole[X], pole[Y])
    return (1 - astray / TRACK) * (1 - leaning / _MOST_LEAN)
