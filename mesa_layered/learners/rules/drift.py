"""Noticing from the errors of its predictions that a learner's world has changed.

Each test sees an error before the learner has learned from it. Two are CUSUM tests, as in
"Continuous Inspection Schemes", by Page.
"""

import numpy as np

from mesa_layered._core.kernels import Record, kernel
from mesa_layered._core.simd import store
from mesa_layered.learners.rules.memory import keep_newest
from mesa_layered.learners.rules.storage import YOUNG_CASES, count_terms
from mesa_layered.learners.rules.vectors import LANES, dot, load

_SURPRISE_CAP, _SURPRISE_SLACK, _SURPRISE_ALARM = 4.0, 1.95, 18.0  # in squared z-scores
_MOMENTUM_SLACK, _MOMENTUM_ALARM = 0.16, 55.0
_GRADIENT_DECAY = 0.965
_KEPT_SHARE, _CASES_FOR_EACH_WEIGHT = 0.45, 4
_LEVEL_STEP, _LEVEL_SLACK, _LEAST_LEVEL_RATE, _MOST_LEVEL_RATE = 0.0075, 0.32, -0.9, 0.6


@kernel
def watch_for_drift(base: Record, output: int, score: float, uncertainty: float) -> None:
    """Take the z-score of the newest case's error. Its terms and gains must still be set."""
    score = max(-3.0, min(score, 3.0))
    base.drift.last_case_at = base.n_seen
    _follow_level(base, output, score)
    is_drifting = _weights_keep_moving(base, output, score, uncertainty)
    is_surprised = _errors_have_grown(base.drift, score)
    # Weights that rest on few cases each still move a lot, though nothing has changed.
    is_drifting &= base.n_cases > _CASES_FOR_EACH_WEIGHT * base.degrees_of_freedom
    if base.n_cases <= YOUNG_CASES or not (is_drifting or is_surprised):
        return
    since_change = int(max(base.drift.surprised_for, 8) * max(base.stride, 1.0))
    count = since_change if is_surprised else int(_KEPT_SHARE * base.n_cases)
    keep_newest(base, max(count, 8))
    base.next_fit, base.drift.momentum, base.drift.surprise = base.n_seen, _MOMENTUM_ALARM / 2, 0
    if is_surprised:
        base.degrees_of_freedom = 0
        base.weights.fill(0)
    base.gradients.fill(0)


@kernel
def _errors_have_grown(drift: Record, score: float) -> bool:
    """Test for a sudden change."""
    drift.surprise = max(0.0, drift.surprise + min(score**2, _SURPRISE_CAP) - _SURPRISE_SLACK)
    drift.surprised_for = drift.surprised_for + 1 if drift.surprise else 0
    return drift.surprise > _SURPRISE_ALARM


@kernel
def _weights_keep_moving(base: Record, output: int, score: float, uncertainty: float) -> bool:
    """Test for a slow change, in which each update of the weights points like the last ones."""
    drift, gradients, n_terms = base.drift, base.gradients[output], count_terms(base)
    agreement = score * dot(gradients, base.gains, 0, n_terms) / (1 + uncertainty)
    for term in range(0, n_terms, LANES):
        fading = load(gradients, term) * _GRADIENT_DECAY
        store(gradients, term, fading + load(base.terms, term) * score)
    drift.count = min(drift.count + 1, 100.0)
    drift.mean_square += (agreement**2 - drift.mean_square) / drift.count
    agreement = max(-3.0, min(agreement / np.sqrt(drift.mean_square + 1e-12), 3.0))
    drift.momentum = max(0.0, drift.momentum + agreement - _MOMENTUM_SLACK)
    return drift.momentum > _MOMENTUM_ALARM


@kernel
def _follow_level(base: Record, output: int, score: float) -> None:
    """Follow a rise or fall that all actions share, which is no reason to forget anything.

    The learning rate of the level grows while the errors of two different actions in a row agree.
    The errors of one action cannot tell whether the others have changed too.
    """
    drift = base.drift
    if output != drift.last_output:
        slack = _LEVEL_SLACK / 5 if drift.level_rate > 0 else _LEVEL_SLACK
        rate = drift.level_rate + _LEVEL_STEP * (score * drift.last_error - slack)
        drift.level_rate = max(_LEAST_LEVEL_RATE, min(rate, _MOST_LEVEL_RATE))
        if drift.level_rate > 0:
            base.target.level += drift.level_rate * score * np.sqrt(base.noise) * base.target.scale
    drift.last_output, drift.last_error = output, score
