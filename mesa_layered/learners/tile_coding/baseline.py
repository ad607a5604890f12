"""The baseline that all values of a table start from, so that an offset in rewards does no harm."""

from mesa_layered._core.kernels import Record, kernel
from mesa_layered.learners._outliers import clip_outlier, note_jump
from mesa_layered.learners._rewards import SHORT_HORIZON
from mesa_layered.learners._running_stats import limit_count, observe

_RECENT_REWARDS = 100.0
_JUMP = 3  # wild rewards in a row, which show that the level of the rewards has jumped


@kernel
def update_baseline(table: Record, amount: float, is_last: bool, discount: float) -> float:
    """Set the baseline to the return of the mean reward, and return the reward to learn from."""
    rewards, recent = table.rewards, table.recent_rewards
    clipped = clip_outlier(table.outliers, amount, recent.mean) if recent.count else amount
    if abs(table.outliers.run) == _JUMP:
        jump = amount - recent.mean
        rewards.mean += jump
        table.reward_records.lowest += jump
        table.reward_records.highest += jump
        recent.mean = clipped = amount
        note_jump(table.outliers)
    limit_count(recent, _RECENT_REWARDS)
    observe(recent, clipped, 1.0)
    rewards.count += 1
    rewards.mean += (clipped - rewards.mean) / rewards.count
    _follow_trend(table)
    rewards.share_last += ((1.0 if is_last else 0.0) - rewards.share_last) / rewards.count
    horizon = 1 / max(1 - discount * (1 - rewards.share_last), 1e-3, 1 / (rewards.count + 100))
    table.baseline = rewards.mean * horizon
    # With a high discount the baseline drifts as the policy improves, which true values do not.
    table.exact.is_far_sighted = discount > SHORT_HORIZON
    if not table.exact.is_far_sighted:
        table.exact.baseline = table.baseline
    return clipped


@kernel
def _follow_trend(table: Record) -> None:
    """Move the mean reward with each new record of the recent mean, as it would lag behind a trend.

    Rewards that swing within an old range may depend on the features, which is for tiles to learn.
    """
    recent, records = table.recent_rewards, table.reward_records
    if recent.count < _RECENT_REWARDS:
        records.lowest = records.highest = recent.mean
    table.rewards.mean += recent.mean - min(max(recent.mean, records.lowest), records.highest)
    records.lowest, records.highest = (
        min(records.lowest, recent.mean),
        max(records.highest, recent.mean),
    )
