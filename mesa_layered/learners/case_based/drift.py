"""How an adaptive case base notices that its world has changed, and what it does then.

A CUSUM test (Page, "Continuous Inspection Schemes") watches the errors: each reward less the
fitness of its case. If the errors keep to one side, the level of the rewards has moved, and every
fitness moves with it. After a fall another action may be the best, so the rivals get a new trial.

An action can also become the best while the usual one pays as before. Only trying it shows that. So
a few decisions are random, and a second test watches whether they beat the fittest case.
"""

import numpy as np

from mesa_layered._core.kernels import Record, kernel, rare_kernel, record
from mesa_layered.learners._outliers import note_jump
from mesa_layered.learners._running_stats import limit_count
from mesa_layered.learners._validation import LARGEST

# A run lasts from when a test's statistic last left 0.
_TEST = record(statistic="f8", count="i8", total="f8", largest="f8")

DRIFT = record(
    rise=_TEST,
    fall=_TEST,
    random_actions=_TEST,
    is_random="?",  # whether the case that fired last was picked at random
    trend="f8",  # by how much the rewards rise with each decision
    largest_rise="f8",  # of the level, which fades with each later shift
    level="f8",  # the sum of all shifts
    lowest="f8",
    streak="i8",  # of shifts in one direction
    last_shift="f8",
    since_shift="i8",  # rewards
)

# In standard deviations of the errors.
_SLACK, _ALARM, _LARGEST_STEP = 0.5, 12.0, 3.5
_JUMP = 4.0  # times the largest error of a run, after which the run so far says nothing
_STREAK = 3  # further shifts in one direction, which make a trend


@kernel
def follow_drift(base: Record, reward: float) -> None:
    """Test the reward of the case that fired for a change, before the case learns from it."""
    drift, case, errors = base.drift, base.cases[base.fired], base.error_stats
    drift.since_shift += 1
    if drift.trend:
        _shift(base, drift.trend)
    if errors.count < 10:
        return
    # Without noise, any error at all is a change.
    noise = max(np.sqrt(errors.squares / errors.count), 1e-9 * abs(reward), 1e-150)
    if drift.is_random:
        gain = reward - base.cases[base.fittest[case.situation]].fitness
        if abs(gain) < np.inf and _test(drift.random_actions, gain, noise):
            _doubt_rivals(base, np.inf, 1)
            _end_run(drift.random_actions)
    elif case.uses:
        error, scale = reward - case.fitness, noise * np.sqrt(1 + 1 / case.uses)
        if _test(drift.rise, error, scale):
            _change_level(base, _end_run(drift.rise), noise)
        elif _test(drift.fall, -error, scale):
            _change_level(base, -_end_run(drift.fall), noise)


@kernel
def _test(test: Record, error: float, scale: float) -> bool:
    """Add an error to a one-sided CUSUM test, and return whether it raises the alarm."""
    if test.statistic == 0.0 or error > _JUMP * max(test.largest, scale):
        test.statistic, test.count, test.total, test.largest = 0.0, 0, 0.0, 0.0
    test.statistic = max(test.statistic + min(error / scale, _LARGEST_STEP) - _SLACK, 0.0)
    test.count += 1
    test.total += error
    test.largest = max(test.largest, error)
    return test.statistic > _ALARM - 1e-9


@kernel
def _end_run(test: Record) -> float:
    """Start a test again, and return the mean error of its run, without the largest."""
    test.statistic = 0.0
    return (test.total - test.largest) / max(test.count - 1, 1)


@rare_kernel
def _change_level(base: Record, change: float, noise: float) -> None:
    drift = base.drift
    _shift(base, change)
    slope = change / max(drift.since_shift, 20)
    drift.streak = drift.streak + 1 if change * drift.last_shift > 0 else 0
    if change * drift.trend < 0:
        drift.trend = drift.trend + slope if abs(slope) < abs(drift.trend) else 0.0
    elif drift.streak >= _STREAK:
        drift.trend += 0.5 * slope * min(1.0, drift.last_shift / change)
    drift.last_shift, drift.since_shift = change, 0
    note_jump(base.outliers)
    # Rewards that merely swing, as with the seasons, are no reason to doubt what is known.
    if -change > 2 * drift.largest_rise and drift.lowest - drift.level > -change / 2:
        _doubt_rivals(base, -change, int(min(1 + (2 * noise / change) ** 2, 1e9)))
    drift.largest_rise, drift.lowest = (
        max(0.98 * drift.largest_rise, change),
        min(drift.lowest, drift.level),
    )
    limit_count(base.error_stats, 50.0)


@kernel
def _shift(base: Record, change: float) -> None:
    base.reward_stats.mean += change
    base.drift.level += change
    for case in base.cases[: base.n_cases]:
        if case.uses:
            case.fitness = min(max(case.fitness + change, -LARGEST), LARGEST)


@rare_kernel
def _doubt_rivals(base: Record, rise: float, most_uses: int) -> None:
    """Raise each rival by ``rise``, but keep it below the fittest, and weaken all evidence.

    With ``most_uses`` at 1 the evidence is stale: each case's next reward replaces its fitness.
    """
    for case in base.cases[: base.n_cases]:
        if case.uses:
            gap = base.cases[base.fittest[case.situation]].fitness - case.fitness
            case.fitness += min(rise, 0.999 * gap)
            case.uses, case.is_stale = min(case.uses, most_uses), most_uses == 1
