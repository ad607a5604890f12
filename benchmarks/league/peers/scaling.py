"""Online standardisation, since a learner is told nothing of a task's units."""

import math

import numpy as np


class FeatureScaler:
    """Turns situations into clipped z-scores, by the mean and deviation of those seen so far.

    It measures them anew only when the history has grown by a fifth. That is quicker than running
    moments, and it keeps the inputs of a model steady.
    """

    def __init__(self, clip: float) -> None:
        self._clip = clip
        self._seen: list[np.ndarray] = []
        self._due = 0.0

    def __call__(self, situation: np.ndarray) -> np.ndarray:
        self._seen.append(situation)
        if len(self._seen) >= self._due:
            self._due = 1.2 * len(self._seen)
            seen = np.array(self._seen)
            self._mean = seen.mean(axis=0)
            self._deviation = np.where(np.ptp(seen, axis=0) > 0, seen.std(axis=0), 1)
        scores = (situation - self._mean) / self._deviation
        return np.minimum(np.maximum(scores, -self._clip), self._clip)  # quicker than np.clip


class RewardScaler:
    """The running mean and standard deviation of the rewards, by Welford's method."""

    def __init__(self) -> None:
        self.count = 0
        self.mean = 0.0
        self.deviation = 1.0
        self._squares = 0.0

    def add(self, amount: float) -> float:
        """Count a reward, and return its z-score."""
        self.count += 1
        surprise = amount - self.mean
        self.mean += surprise / self.count
        self._squares += surprise * (amount - self.mean)
        self.deviation = math.sqrt(self._squares / self.count) or 1.0
        return (amount - self.mean) / self.deviation
