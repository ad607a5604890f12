"""Tile coding: finding a situation's tile in each tiling. All tiles are hashed into one array."""

import itertools
from typing import Any

import numpy as np

from mesa_layered._core.kernels import Floats, Record, Records, kernel, record
from mesa_layered._core.streams import scramble
from mesa_layered.learners._running_stats import spread

_TILING = record(first="i8", second="i8")  # two features; for a label, the second is its table
_NONE, _ALL = -1, -2
_MOST_PAIRS = 28
_TILINGS_OF_ALL = 4
_GOLDEN = (np.sqrt(5) - 1) / 2


def tilings_field(entries: int) -> tuple[Any, ...]:
    """Return the field that says which features each table looks at."""
    return _TILING, (entries,)


def tilings(n_features: int) -> list[tuple[int, int]]:
    """Choose tables for measurements: one of nothing, of each feature, of pairs, and of all."""
    near_first = ((a, a + gap) for gap in range(1, n_features) for a in range(n_features - gap))
    return [
        (_NONE, _NONE),
        *((feature, _NONE) for feature in range(n_features)),
        *itertools.islice(near_first, _MOST_PAIRS),
        *[(_ALL, _NONE)] * _TILINGS_OF_ALL,
    ]


def name_of(tiling: tuple[int, int], features: tuple[str, ...]) -> str:
    """Say what a table looks at."""
    if tiling[0] < 0:
        return "all features" if tiling[0] == _ALL else "the usual value"
    return " with ".join(features[feature] for feature in tiling if feature != _NONE)


@kernel
def find_keys(learner: Record, table: Record) -> None:
    """Set the learner's slots for each action, from its last situation."""
    situation, width = learner.last.situation, len(table.units)
    last_slot = np.uint64(len(table.weights) - 1)
    for entry in range(len(learner.taken)):
        key = np.uint64(0)
        for action in range(len(learner.slots)):
            if learner.settings.per_action:
                key = _key(learner, table, entry, situation[action * width : (action + 1) * width])
            elif action == 0:
                key = _key(learner, table, entry, situation)
            elif entry or learner.settings.labels:  # the usual value is that of any action
                key += np.uint64(1)
            learner.slots[action, entry] = key & last_slot


@kernel
def _key(learner: Record, table: Record, entry: int, values: Floats) -> np.uint64:
    tiling = table.tilings[entry]
    if learner.settings.labels:
        own_table = np.uint64(1 + tiling.second)
        return scramble(np.float64(values[entry] + 0.0).view(np.uint64) + own_table)
    key = scramble(np.uint64(entry + 1))
    if tiling.first == _ALL:
        for feature in range(len(table.units)):
            key = _with_bin(key, table.units, values, feature, entry, 1.5)
    elif tiling.first != _NONE:
        width = 0.5 if tiling.second == _NONE else 1.0
        key = _with_bin(key, table.units, values, tiling.first, entry, width)
        if tiling.second != _NONE:
            key = _with_bin(key, table.units, values, tiling.second, entry, width)
    return key


@kernel
def _with_bin(
    key: np.uint64, units: Records, values: Floats, feature: int, entry: int, width: float
) -> np.uint64:
    """Mix in a feature's bin, of so many standard deviations. Each table has its own edges."""
    place = (values[feature] - units[feature].mean) / (width * spread(units[feature]))
    shifted = min(max(place, -1e9), 1e9) + _GOLDEN * entry * (2 * feature + 1)
    return scramble(key + np.uint64(np.int64(np.floor(shifted))))
