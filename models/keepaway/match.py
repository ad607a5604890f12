"""A pitch with its players: episodes of keepaway, whoever makes the keepers' choices."""

from typing import Any

import numpy as np

from mesa_layered.compiled import streams

from .physics import BODY, Pitch
from .play import CLOCK, HOLD, MOST_TICKS, kick_off, observe, play_on, variable_names


class Match:
    """Steps the compiled rules.

    Args:
        positions: A row of x and y for each keeper, each taker and the ball. It is kept true.
        keepers: How many there are.
        side: The length of the square, in metres.

    Attributes:
        holder: The keeper with the ball, or else `LOOSE` or `OVER`.
        variables: The names of the state variables.
        mates: What they call the holder's teammates.
    """

    def __init__(self, positions: Any, keepers: int, side: float) -> None:
        places, players = positions.view(complex)[:, 0], len(positions) - 1
        self.pitch = Pitch(places, np.zeros(len(places), BODY), keepers, float(side), streams(0))
        self.variables = variable_names(keepers, players - keepers)
        self.mates = [f"K{n}" for n in range(2, keepers + 1)]
        self._clock, self._order = np.zeros(1, CLOCK), np.zeros(players, np.int64)
        self._values = np.zeros(len(self.variables))
        self.start(0)

    def keep_true(self, positions: Any) -> None:
        """Play on in another array of positions, which may have rows to spare."""
        places = positions[: len(self.pitch.places)].view(complex)[:, 0]
        places[:] = self.pitch.places
        self.pitch = self.pitch._replace(places=places)

    @property
    def ticks(self) -> int:
        """How long the episode has lasted."""
        return self._clock.item()[0]

    @property
    def stalled_ticks(self) -> int:
        """How much of the episode went by in long holds with no taker near."""
        return self._clock["stalled"].item()

    def start(self, seed: int, most_ticks: int = MOST_TICKS) -> None:
        """Begin an episode, and play until a keeper has the ball."""
        self.pitch.streams["state"] = seed
        kick_off(self.pitch, self._clock)
        self.holder = play_on(self.pitch, self._clock, 0, most_ticks)

    def state(self) -> dict[str, float]:
        """Return the state variables, as the holder sees them."""
        observe(self.pitch, self.holder, self._order, self._values)
        return dict(zip(self.variables, self._values.tolist(), strict=True))

    def receiver(self, choice: int) -> int:
        """Return the keeper that a choice in the last `state` sends the ball to."""
        return self._order.item(choice)

    def play(self, choice: int = HOLD, most_ticks: int = MOST_TICKS) -> None:
        """Carry out a choice in the last `state`, and play until a keeper has the ball."""
        self.holder = play_on(self.pitch, self._clock, self.receiver(choice), most_ticks)
