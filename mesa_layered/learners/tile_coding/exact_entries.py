"""Tabular Q-learning for situations of whole numbers, on top of the tiles.

Tiles generalise, so they blur neighbouring states. Each action in such a situation therefore also
has an exact entry. Its initial value is what the tiles say now, and that share of the value fades
with each update. So tiles serve new situations, and familiar ones go by their own experience.

An exact entry is stored under three keys of the table: its weight, its share and its last error.
"""

import numpy as np

from mesa_layered._core.kernels import Record, kernel
from mesa_layered.learners.tile_coding.table import add_to_weight, own_weight_of
from mesa_layered.learners.tile_coding.tiles import NO_KEY

_SHARE, _LAST_ERROR = np.uint64(1), np.uint64(2)  # how far below the entry's key each is kept

_OPTIMISM = 0.9  # the share of a negative initial value that the bonus makes up for
_LONG_EPISODES = 0.1  # the largest share of rewards that end one
_LEAST_RATE, _RATE_PER_CORRELATION = 0.7, 5.0  # the first is a factor on the tiles' learning rate
_FAMILIARITY_WINDOW, _CORRELATION_WINDOW = 100, 3000  # updates


@kernel
def exact_share(table: Record, key: np.uint64) -> float:
    """Return the share of a value that comes from its exact entry, from 0 to 1."""
    return 0.0 if key == NO_KEY else own_weight_of(table.slots, key - _SHARE)


@kernel
def exact_part(table: Record, key: np.uint64, share: float) -> float:
    """Return what an exact entry with this share adds to a value."""
    return own_weight_of(table.slots, key) + share * table.exact.baseline if share else 0.0


@kernel
def exploration_bonus(table: Record, initial_value: float, share: float) -> float:
    """Return what makes an initial value optimistic, where each step of a long episode costs.

    Without it, a learner that has never reached its goal sees no reason to leave what it knows.
    Where situations seldom repeat, it would only hide what the tiles have learned.
    """
    has_episodes = table.rewards.share_last > 0 or table.has_time_limit
    if initial_value >= 0 or not has_episodes or table.rewards.share_last >= _LONG_EPISODES:
        return 0.0
    return -initial_value * (1 - share) * _OPTIMISM * table.exact.familiarity**2


@kernel
def update_exact_entry(
    table: Record, key: np.uint64, target: float, error: float, learning_rate: float
) -> None:
    """Move an exact entry towards a target, given its TD error and the tiles' learning rate."""
    share, stats = exact_share(table, key), table.exact
    stats.familiarity += ((1.0 if share else 0.0) - stats.familiarity) / _FAMILIARITY_WINDOW
    if learning_rate == 0 or (share == 0 and 4 * table.n_keys >= 3 * table.capacity):
        return  # the last quarter of the capacity is kept for tiles
    last_error = own_weight_of(table.slots, key - _LAST_ERROR)
    rate = _LEAST_RATE * learning_rate
    if share:
        stats.product += (error * last_error - stats.product) / _CORRELATION_WINDOW
        stats.square += ((error**2 + last_error**2) / 2 - stats.square) / _CORRELATION_WINDOW
    # Errors that repeat are no noise, so values that have far to travel can be corrected faster.
    if stats.is_far_sighted and stats.product > 0:
        rate = min(max(rate, _RATE_PER_CORRELATION * stats.product / stats.square), 1.0)
    change = target - table.exact.baseline - own_weight_of(table.slots, key)
    add_to_weight(table, key, rate * change)
    add_to_weight(table, key - _SHARE, rate * (1 - share))
    add_to_weight(table, key - _LAST_ERROR, error - last_error)
