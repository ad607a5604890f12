"""Telling a wild reward from a rare one, by whether its like comes again.

A reward that lies far beyond all earlier ones is clipped, so that one faulty reading cannot
outweigh a whole life. The next one of that size counts in full. So a rare large loss is still
avoided, and the objective remains the mean reward.
"""

from mesa_layered._core.kernels import Record, kernel, record

OUTLIER_FILTER = record(
    rewards="i8",
    largest="f8",  # the largest deviation in earlier windows, which fades as 1 / age
    previous="f8",  # the largest in the last window and in this one, not yet in the limit
    recent="f8",
    run="i8",  # how many in a row were clipped; negative for those that were too low
)

_WINDOW = 8  # rewards
_FACTOR, _FIRST_FACTOR = 6.0, 100.0  # on the largest deviation; the second at the start of a life


@kernel
def clip_outlier(filter_: Record, reward: float, expected: float) -> float:
    """Return a reward, clipped if it is much farther from what was expected than any before."""
    deviation = abs(reward - expected)
    limit = _FACTOR * filter_.largest or _FIRST_FACTOR * max(filter_.previous, filter_.recent)
    filter_.rewards += 1
    filter_.recent = max(filter_.recent, deviation)
    if filter_.rewards % _WINDOW == 0:
        faded = filter_.largest * (1 - _WINDOW / filter_.rewards)
        filter_.largest = max(faded, filter_.previous)
        filter_.previous, filter_.recent = filter_.recent, 0.0
    if not deviation > limit > 1e-9 * abs(expected):  # a smaller limit is only rounding error
        filter_.run = 0
        return reward
    if reward > expected:
        filter_.run = max(filter_.run, 0) + 1
        return expected + limit
    filter_.run = min(filter_.run, 0) - 1
    return expected - limit


@kernel
def note_jump(filter_: Record) -> None:
    """Forget the latest deviations, as a jump in the level of the rewards explains them."""
    filter_.run, filter_.previous, filter_.recent = 0, 0.0, 0.0
