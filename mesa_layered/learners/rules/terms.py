"""The terms of one option, and the value that the weights give it."""

import numpy as np

from mesa_layered._core.kernels import Record, Vector, kernel
from mesa_layered.learners.rules.storage import count_terms, first_rule
from mesa_layered.learners.rules.vectors import dot, multiply, padded

LINEAR_LIMIT = 4.0
"""The z-score beyond which a linear term is level, so that a wild value does little harm."""


@kernel
def set_row(base: Record, values: Vector, first: int, action: int) -> None:
    """Set the columns of an option, whose features start at ``first``."""
    for feature in range(base.n_features):
        base.row[feature] = values[first + feature]
    if len(base.levels):
        base.row[base.n_features] = base.levels[action]


@kernel
def set_terms(base: Record) -> None:
    """Set the terms of the option in ``base.row``.

    Ordered actions also have a term for the product of the action with each column, so that the
    best action can rise or fall with a feature.
    """
    row, terms, first = base.row, base.terms, first_rule(base)
    terms[0] = 1.0
    for column in range(len(row)):
        axis = base.axes[column]
        score = (row[column] - axis.centre) / axis.scale if axis.scale else 0.0
        terms[1 + column] = max(-LINEAR_LIMIT, min(score, LINEAR_LIMIT))
    for term in range(1 + len(row), first):
        terms[term] = terms[term - len(row)] * terms[len(row)]
    for index in range(base.n_rules):
        rule, degree = base.rules[index], 1.0
        for place in range(rule.n_conditions):
            condition = rule.conditions[place]
            rise = condition.slope * (row[condition.column] - condition.threshold)
            degree *= max(0.0, min(condition.at_threshold + rise, 1.0))
        terms[first + index] = degree
    for term in range(count_terms(base), padded(count_terms(base))):
        terms[term] = 0.0


@kernel
def predict(base: Record, output: int) -> float:
    """Return the z-score of an output's value, for the terms that are set."""
    return np.float64(dot(base.weights[output], base.terms, 0, count_terms(base)))


@kernel
def uncertainty(base: Record, output: int) -> float:
    """Return the variance of `predict` over that of the noise, and set ``base.gains``."""
    multiply(base.gains, base.covariances[output], base.terms, count_terms(base))
    return max(0.0, dot(base.gains, base.terms, 0, count_terms(base)))


@kernel
def is_censored(base: Record, target: float, error: float) -> bool:
    """Tell whether a reward is the highest or lowest there is, and was predicted to be beyond that.

    That is no error. Where rewards are bounded, as for a win or a loss, the weights are then free
    to tell the close cases apart, as in censored regression.
    """
    extreme = base.extremes.highest if error < 0 else base.extremes.lowest
    return base.extremes.lowest < base.extremes.highest and abs(target - extreme) < 1e-4


@kernel
def in_reward_units(base: Record, score: float) -> float:
    """Return the value that a z-score from `predict` stands for."""
    return base.target.mean + base.target.level + base.target.scale * score
