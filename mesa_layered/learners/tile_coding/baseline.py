"""The baseline that all values of a table start from, so that an offset in rewards does no harm."""

from mesa_layered._core.kernels import Record, kernel
from mesa_layered.learners._outliers import clip_outlier, note_jump
from mesa_layered.learners._running_stats import limit_count, observe, spread

_RECENT_REWARDS = 100.0
_JUMP = 3  # wild rewards in a row, which show that the level of the rewards has jumped
_LARGEST_LAG = 0.5  # standard deviations
_SHORT_HORIZON = 0.75  # a discount


@kernel
def update_baseline(table: Record, amount: float, is_last: bool, discount: float) -> float:
    """Set the baseline to the return of the mean reward, and return the reward to learn from."""
    rewards, recent = table.rewards, table.recent_rewards
    clipped = clip_outlier(table.outliers, amount, recent.mean) if recent.count else amount
    if abs(table.outliers.run) == _JUMP:
        rewards.mean += amount - recent.mean
        recent.mean = clipped = amount
        note_jump(table.outliers)
    limit_count(recent, _RECENT_REWARDS)
    observe(recent, clipped, 1.0)
    rewards.count += 1
    rewards.mean += (clipped - rewards.mean) / rewards.count
    if recent.squares:  # the mean of all rewards is the steadiest, but it lags behind a trend
        lag = _LARGEST_LAG * spread(recent)
        rewards.mean = min(max(rewards.mean, recent.mean - lag), recent.mean + lag)
    rewards.share_last += ((1.0 if is_last else 0.0) - rewards.share_last) / rewards.count
    horizon = 1 / max(1 - discount * (1 - rewards.share_last), 1e-3, 1 / (rewards.count + 100))
    table.baseline = rewards.mean * horizon
    # With a long horizon, the baseline moves far as the policy improves, and not the true values.
    if discount <= _SHORT_HORIZON:
        table.exact.baseline = table.baseline
    return clipped
