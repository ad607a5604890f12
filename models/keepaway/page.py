"""Keepaway's page in the app."""

import itertools
from collections.abc import Iterator

from mesa_layered import frozen
from mesa_layered.ui import CIRCLE, LINE, Choice, ModelPage, Number, Picture, Style, labels

from .agents import LearningKeeper, StackKeeper, State
from .model import Keepaway
from .physics import KICKABLE, TICK
from .play import HOLD, OVER
from .stack import options

_KEEPER = Style("keeper", "#0072B2", symbol=CIRCLE)
_TAKER = Style("taker", "#D55E00")
_BALL = Style("ball", "#FFFFFF", "#000000", 1.5, CIRCLE)
_REACH = Style("in reach of the ball", stroke="#0072B2", symbol=CIRCLE, dashed=True)
_TRAIL = Style("the ball's way", stroke="#00000055", width=3, symbol=LINE)
_GRASS = Style("", "#E4F3E6", "#009E73", 2)
_TRAIL_TICKS = 10


def film(model: Keepaway) -> Iterator[Picture]:
    """Play the same episodes, tick by tick."""
    match = model.match
    with frozen(model):
        for episode in itertools.count():
            match.start(episode, most_ticks=1)
            trail, notes = [], ["The ball is loose."]
            while match.holder != OVER:
                choice = HOLD
                if match.holder >= 0:
                    choice = model.keepers[match.holder].choose(state := match.state())
                    notes = _reasons(model, state, choice)
                trail.append(model.ball.position.tolist())
                yield _picture(model, episode, trail, notes)
                match.play(choice, most_ticks=1)
            for keeper in model.keepers:
                keeper.end_episode()
            yield _picture(model, episode, trail, ["The episode is over."])._replace(hold=10)


def _reasons(model: Keepaway, state: State, choice: int) -> list[str]:
    match, keeper = model.match, model.keepers[model.match.holder]
    deed = "holds" if choice == HOLD else f"passes to keeper {1 + match.receiver(choice)}"
    notes = [f"Keeper {1 + match.holder} {deed}, with a taker {state['K1_to_T1']:.1f} m away."]
    if isinstance(keeper, LearningKeeper):
        notes.append(str(keeper.learner.explain()))
    elif isinstance(keeper, StackKeeper):
        found = model.stack(options(state, match.mates))
        notes.append(f"Holding is worth {found['holding'][0]:.2f}.")
        notes += [
            f"A pass to keeper {1 + match.receiver(1 + row)} arrives {found['success'][row]:.0%} "
            f"of the time, and is worth {found['passing'][row]:.2f}."
            for row in range(len(match.mates))
        ]
    return notes


def _picture(model: Keepaway, episode: int, trail: list[list[float]], notes: list[str]) -> Picture:
    keepers = [keeper.position for keeper in model.keepers]
    marks = [
        _TRAIL.along([trail[-_TRAIL_TICKS:]]),
        _REACH.at([keepers[model.match.holder]] if model.match.holder >= 0 else [], KICKABLE),
        _TAKER.at([taker.position for taker in model.takers], 0.4),
        _KEEPER.at(keepers, 0.5),
        labels(range(1, len(keepers) + 1), keepers, 0.7),
        _BALL.at([model.ball.position], 0.22),
    ]
    return Picture(marks, f"episode {episode + 1}, {TICK * model.match.ticks:.1f} s", notes)


KEEPAWAY = ModelPage(
    name="Keepaway",
    model=Keepaway,
    policy="stack-together",
    film=film,
    area=((-11.5, -11.5), (11.5, 11.5)),
    backdrop=[_GRASS.at([(0, 0)], 10)],
    legend=[_KEEPER, _TAKER, _BALL, _TRAIL, _REACH],
    caption="Keepers learn when to hold the ball and when to pass. A cycle is a tenth of a second.",
    settings=[
        Choice("keepers", "Keepers", 3, [3, 4, 5]),
        Number("rounds", "Rounds", 20, 1, 200),
    ],
)
