"""Tile coding: finding a situation's tile in each tiling. A tile is known by a hashed key."""

import itertools

import numpy as np

from mesa_layered._core.kernels import Floats, Record, Records, kernel, record
from mesa_layered._core.streams import scramble
from mesa_layered.learners._running_stats import spread

TILING = record(first="i8", second="i8")  # two features; for a label, the second is its table
_NONE, _ALL = -1, -2
_MOST_PAIRS = 28
_TILINGS_OF_ALL = 4
_GOLDEN = (np.sqrt(5) - 1) / 2


def tilings(n_features: int) -> list[tuple[int, int]]:
    """Choose tilings for measurements: one of no feature, of each feature, of pairs, and of all."""
    near_first = ((a, a + gap) for gap in range(1, n_features) for a in range(n_features - gap))
    return [
        (_NONE, _NONE),
        *((feature, _NONE) for feature in range(n_features)),
        *itertools.islice(near_first, _MOST_PAIRS),
        *[(_ALL, _NONE)] * _TILINGS_OF_ALL,
    ]


def name_of(tiling: tuple[int, int], features: tuple[str, ...]) -> str:
    """Say what a tiling looks at."""
    if tiling[0] < 0:
        return "all features" if tiling[0] == _ALL else "the usual value"
    return " with ".join(features[feature] for feature in tiling if feature != _NONE)


@kernel
def find_keys(learner: Record, table: Record) -> None:
    """Set the keys of each action's tiles, from the learner's situation."""
    keys, tilings, width = learner.keys, table.tilings, len(table.feature_stats)
    mask, has_labels = np.uint64(table.capacity - 1), learner.settings.labels
    for action in range(len(keys)):
        if action and not learner.settings.per_action:
            for number in range(len(tilings)):
                is_shared = tilings[number].first == _NONE  # that tile is the same for any action
                keys[action, number] = (
                    keys[0, number] + np.uint64(0 if is_shared else action)
                ) & mask
            continue
        values = learner.situation[action * width : (action + 1) * width]
        if has_labels:
            for number in range(len(tilings)):
                keys[action, number] = _label_key(values[number], tilings[number].second) & mask
        else:
            for number in range(len(tilings)):
                keys[action, number] = _tile_key(table, number, values) & mask


@kernel
def _label_key(label: float, group: int) -> np.uint64:
    return scramble(np.float64(label + 0.0).view(np.uint64) + np.uint64(1 + group))


@kernel
def _tile_key(table: Record, number: int, values: Floats) -> np.uint64:
    tiling = table.tilings[number]
    key = scramble(np.uint64(number + 1))
    if tiling.first == _ALL:
        for feature in range(len(table.feature_stats)):
            key = _with_bin(key, table.feature_stats, values, feature, number, 1.5)
    elif tiling.first != _NONE:
        width = 0.5 if tiling.second == _NONE else 1.0
        key = _with_bin(key, table.feature_stats, values, tiling.first, number, width)
        if tiling.second != _NONE:
            key = _with_bin(key, table.feature_stats, values, tiling.second, number, width)
    return key


@kernel
def _with_bin(
    key: np.uint64, stats: Records, values: Floats, feature: int, number: int, width: float
) -> np.uint64:
    """Mix in a feature's bin, of so many standard deviations. Each tiling has its own offset."""
    place = (values[feature] - stats[feature].mean) / (width * spread(stats[feature]))
    shifted = min(max(place, -1e9), 1e9) + _GOLDEN * number * (2 * feature + 1)
    return scramble(key + np.uint64(np.int64(np.floor(shifted))))
