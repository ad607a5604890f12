"""The pages of both tasks in the app."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from mesa_layered import frozen
from mesa_layered.compiled import streams
from mesa_layered.ui import CIRCLE, LINE, Flag, ModelPage, Number, Picture, Style, labels

from .double import START, DoublePole
from .model import TeamPole
from .physics import TICK, TRACK, X, Z
from .team_loop import PUSH

_CART = Style("cart", "#555555")
_POLE = Style("pole", stroke="#E69F00", width=6, symbol=LINE)
_SHORT_POLE = Style("short pole", stroke="#0072B2", width=6, symbol=LINE)
_TIP = Style("", "#E69F00", "#000000", symbol=CIRCLE)
_PUSHING = Style("pushing", "#0072B2", symbol=CIRCLE)
_RESTING = Style("resting", "#A9BCC7", symbol=CIRCLE)
_FLOOR = Style("", "#F3F5F7", "#555555", 2, CIRCLE)
_RAIL = Style("track", stroke="#555555", width=2, symbol=LINE)

_TICKS_OF_A_START = 200
_MAGNIFIED = 3  # from above, a steady pole would be a dot


def film_team(model: TeamPole) -> Iterator[Picture]:
    """Look down on the same starts, a tick at a time."""
    starts, (cart, pole) = streams(0), model.rig.state[:, :Z]
    with frozen(model):
        for start in itertools.count(1):
            for tick in range(1, _TICKS_OF_A_START + 1):
                stands = model.play(starts if tick == 1 else None, 1)
                pushing = model.actions == PUSH
                pushers = cart - model.lines * np.where(pushing, 0.3, 0.42)[:, None]
                marks = [
                    _CART.but(symbol=CIRCLE).at([cart], 0.2),
                    _RESTING.at(pushers[~pushing], 0.1),
                    _PUSHING.at(pushers[pushing], 0.1),
                    labels(range(1, len(pushers) + 1), pushers, 0.14),
                    _POLE.along([[cart, tip := cart + _MAGNIFIED * pole]]),
                    _TIP.at([tip], 0.05),
                ]
                lean = math.degrees(math.asin(math.hypot(*pole)))
                notes = [f"The pole leans {lean:.1f}°." if stands else "The team has failed."]
                notes += [
                    f"Pusher {number}: {pusher.learner.explain()}"
                    for number, pusher in enumerate(model.pushers[:4], 1)
                    if hasattr(pusher, "learner")
                ]
                yield Picture(
                    marks, f"start {start}, {TICK * tick:.1f} s", notes, 10 * (not stands)
                )
                if not stands:
                    break


def film_double(model: DoublePole) -> Iterator[Picture]:
    """Show the best controller so far, from the side."""
    with model.controller.at_its_best() as driver:
        for tick in itertools.count(1):
            stands = model.play(driver, START if tick == 1 else None, 1)
            cart, *poles = model.rig.state[:, [X, Z]]
            long, short = (
                cart + pole * size for pole, size in zip(poles, model.rig.poles[:, 1], strict=True)
            )
            marks = [
                _CART.at([cart - (0, 0.1)], 0.1),
                _POLE.along([[cart, long]]),
                _SHORT_POLE.along([[cart, short]]),
            ]
            outcome = "It solves the task." if model.solved else "It does not solve the task yet."
            notes = [f"This is the best of {model.evaluations:,} evaluations.", outcome]
            yield Picture(marks, f"{TICK * tick:.1f} s", notes)
            if not stands:
                return


TEAM_POLE = ModelPage(
    name="Team pole",
    model=TeamPole,
    policy="esp",
    film=film_team,
    area=((-TRACK, -TRACK), (TRACK, TRACK)),
    backdrop=[_FLOOR.at([(0, 0)], TRACK)],
    legend=[_CART.but(symbol=CIRCLE), _POLE, _PUSHING, _RESTING],
    caption="Seen from above, agents that can only push keep a pole up and the cart in the circle. "
    f"The pole's lean is drawn {_MAGNIFIED} times too long. A cycle is {TICK} seconds.",
    settings=[Number("pushers", "Pushers", 4, 3, 8), Number("rounds", "Rounds", 80, 1, 500)],
)

DOUBLE_POLE = ModelPage(
    name="Double pole",
    model=DoublePole,
    policy="esp",
    film=film_double,
    area=((-TRACK - 0.1, -0.5), (TRACK + 0.1, 1.3)),
    backdrop=[_RAIL.along([[(-TRACK, -0.2), (TRACK, -0.2)]])],
    legend=[_CART, _POLE, _SHORT_POLE, _RAIL],
    caption=f"One force on the cart has to keep both poles up. A cycle is {TICK} seconds.",
    settings=[Flag("velocities", "Sense velocities", True)],
    steps=25_000,
)
