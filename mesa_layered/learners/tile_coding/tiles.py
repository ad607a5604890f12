"""Tile coding: finding a situation's tile in each tiling. A tile is known by a hashed key."""

import itertools

import numpy as np

from mesa_layered._core.kernels import Floats, Record, kernel, record
from mesa_layered._core.streams import scramble
from mesa_layered.learners._running_stats import spread

TILING = record(first="i2", second="i2")  # two features; for a label, the second is its table
NO_KEY, WHOLE_KEY = np.uint64(0), np.uint64(2**63 - 1)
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
    mask, has_labels = table.key_mask, learner.settings.labels
    for action in range(len(keys)):
        if action and not learner.settings.per_action:
            offset = _action_offset(action, mask)
            for number in range(len(tilings)):
                is_shared = tilings[number].first == _NONE  # that tile is the same for any action
                keys[action, number] = (
                    keys[0, number] + (np.uint64(0) if is_shared else offset)
                ) & mask
            continue
        values = learner.situation[action * width : (action + 1) * width]
        if has_labels:
            for number in range(len(tilings)):
                keys[action, number] = _label_key(values[number], tilings[number].second) & mask
        else:
            for feature in range(width):
                stats = table.feature_stats[feature]
                learner.z_scores[feature] = (values[feature] - stats.mean) / spread(stats)
            for number in range(len(tilings)):
                keys[action, number] = _tile_key(tilings[number], number, learner.z_scores) & mask


@kernel
def find_exact_keys(learner: Record, table: Record) -> None:
    """Set the key of each action in this very situation, or `NO_KEY` unless it is whole numbers."""
    width, key = len(table.feature_stats), NO_KEY
    for action in range(len(learner.exact_keys)):
        if learner.settings.per_action or action == 0:
            key = _exact_key(learner.situation[action * width : (action + 1) * width])
        elif key != NO_KEY:
            key = scramble(key) | np.uint64(3)
        learner.exact_keys[action] = key


@kernel
def _exact_key(values: Floats) -> np.uint64:
    key = np.uint64(1)
    for value in values:
        if value != np.floor(value):
            return NO_KEY
        key = scramble(key + _label_key(value, 0))
    return key | np.uint64(3)


@kernel
def _action_offset(action: int, mask: np.uint64) -> np.uint64:
    """Return what an action adds to a key. Four lie side by side, so they are fetched together."""
    if mask != WHOLE_KEY:  # the table is of format 1
        return np.uint64(action)
    return np.uint64(action & 3) + scramble(np.uint64(action >> 2))


@kernel
def _label_key(label: float, group: int) -> np.uint64:
    return scramble(np.float64(label + 0.0).view(np.uint64) + np.uint64(1 + group))


@kernel
def _tile_key(tiling: Record, number: int, scores: Floats) -> np.uint64:
    """Return the key of the tile that the features' standard scores fall in."""
    key = scramble(np.uint64(number + 1))
    if tiling.first == _ALL:
        for feature in range(len(scores)):
            key = _with_bin(key, scores[feature] * (1 / 1.5), feature, number)
    elif tiling.second != _NONE:
        key = _with_bin(key, scores[tiling.first], tiling.first, number)
        key = _with_bin(key, scores[tiling.second], tiling.second, number)
    elif tiling.first != _NONE:
        key = _with_bin(key, scores[tiling.first] * 2, tiling.first, number)
    return key


@kernel
def _with_bin(key: np.uint64, place: float, feature: int, number: int) -> np.uint64:
    """Mix in a feature's bin, from its place in bin widths. Each tiling has its own offset."""
    shifted = min(max(place, -1e9), 1e9) + _GOLDEN * number * (2 * feature + 1)
    return scramble(key + np.uint64(np.int64(np.floor(shifted))))
