"""Training the stack by policy iteration: play, note what followed each choice, and fit again."""

import collections
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mesa_layered import LayerStack

from .match import Match
from .physics import TICK
from .play import HOLD, OVER
from .stack import INPUTS, best_choice, make_stack, options

DISCOUNT = 0.97  # for each tick
_ROUNDS_KEPT = 4
_FIRST_DRILLS = 200
_FIRST_PASS_CHANCE = 0.15
# Holds come in long runs, so each is seldom questioned, and only some become examples.
_DOUBT_OF_A_HOLD, _DOUBT_OF_A_PASS, _HOLDS_KEPT = 0.03, 0.24, 0.4


class Coach:
    """Owns a stack, and the notes that it learns from."""

    def __init__(self, match: Match, rng: np.random.Generator, *, together: bool) -> None:
        self._match, self._rng = match, rng
        self._notes: collections.deque[list[Any]] = collections.deque(maxlen=_ROUNDS_KEPT)
        self.stack = make_stack(self._examples, together=together)

    def improve(self, seeds: Iterable[int]) -> float:
        """Play a round and learn from it. Return the mean seconds of its episodes."""
        notes, ticks = zip(*map(self._drill, seeds), strict=True)
        self._notes.append([*notes])
        self.stack.train(rng=self._rng, progress=False)
        return TICK * float(np.mean(ticks))

    def _examples(self, stack: LayerStack, rng: np.random.Generator) -> Iterator[tuple[int, Any]]:
        """Yield the recent episodes, after some drills if they are too few to learn from."""
        if sum(map(len, self._notes)) < _FIRST_DRILLS:
            seeds = rng.integers(2**63, size=_FIRST_DRILLS).tolist()
            self._notes.append([self._drill(seed)[0] for seed in seeds])
        yield from enumerate(episode for notes in self._notes for episode in notes)

    def _drill(self, seed: int) -> tuple[dict[str, Any], int]:
        """Play an episode. Return its examples, a row for each choice, and its ticks."""
        match, rows = self._match, []
        match.start(seed)
        while (passer := match.holder) != OVER:
            seen, before = options(match.state(), match.mates), match.ticks
            choice = self._choose(seen)
            match.play(choice)
            inputs = [x[choice - 1] if isinstance(x, list) else x for x in map(seen.get, INPUTS)]
            rows.append([*inputs, choice != HOLD, match.holder not in (passer, OVER), before])
        *columns, passed, arrived, times = np.array(rows, float).reshape(-1, len(INPUTS) + 3).T
        worth = 1 - DISCOUNT ** (match.ticks - times)
        held = (passed == 0) & (self._rng.random(len(rows)) < _HOLDS_KEPT)
        targets = {
            "success": np.where(passed, arrived, np.nan),
            "passing": np.where(passed, worth, np.nan),
            "holding": np.where(held, worth, np.nan),
        }
        return dict(zip(INPUTS, columns, strict=True)) | targets, match.ticks

    def _choose(self, seen: dict[str, Any]) -> int:
        rng, keepers = self._rng, self._match.pitch.keepers
        if not self.stack.trained:
            return int(rng.integers(1, keepers)) if rng.random() < _FIRST_PASS_CHANCE else HOLD
        choice = best_choice(self.stack, seen)
        doubt = _DOUBT_OF_A_HOLD if choice == HOLD else _DOUBT_OF_A_PASS
        return int(rng.integers(keepers)) if rng.random() < doubt else choice
