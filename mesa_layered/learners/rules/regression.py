"""Bayesian ridge regression of the targets on the terms, and the survival of the rules.

The prior variances are estimated from the weights, as in "Bayesian Interpolation", by MacKay. Rules
are dropped by backward elimination.
"""

import numpy as np

from mesa_layered._core.kernels import Record, Singles, kernel, rare_kernel
from mesa_layered._core.simd import add_up, store
from mesa_layered.learners.rules.breeding import COST_OF_CONDITION, COST_OF_WEIGHT
from mesa_layered.learners.rules.storage import YOUNG_CASES, YOUNG_RULES, count_terms, first_rule
from mesa_layered.learners.rules.vectors import (
    LANES,
    add_multiple,
    dot,
    load,
    multiply,
    padded,
    repeat,
    set_multiple,
)

_SURVIVAL = 5.9  # the least fitness
_GARROTE = 3.4  # the fitness that a rule's weights are shrunk by
_CONDITIONING = 1e-5  # on the diagonal, so that single precision suffices

# The prior variances of the constant, of all linear terms together, and of a rule.
_CONSTANT_VARIANCE, _LINEAR_VARIANCE, _RULE_VARIANCE = 0.28, 9.4, 0.5
_KIND_PRIOR, _TERM_PRIOR = 3.0, 3.0  # in weights

_OPPOSITION = 0.79
_COMMON_VARIANCE = 1.0
_CONTRAST_SHARE = 0.04  # of the usual prior variance, if the outputs have much in common


@rare_kernel
def solve(training: Record, base: Record) -> None:
    """Fit each output's weights, and set their covariances in the training set."""
    n_terms, products = count_terms(base), training.vectors[0]
    for term in range(n_terms):
        training.penalties[term] = base.noise / base.prior_variances[term]
    for output in range(len(base.weights)):
        start, end = training.starts[output], training.starts[output + 1]
        matrix = training.covariances[output]
        _set_gram_matrix(matrix, training.terms, n_terms, start, end)
        for term in range(n_terms):
            matrix[term, term] += _CONDITIONING * matrix[term, term] + training.penalties[term]
            products[term] = dot(training.terms[term], training.targets, start, end)
        _invert(matrix, n_terms)
        multiply(base.weights[output], matrix, products, n_terms)


@kernel
def _set_gram_matrix(matrix: Singles, terms: Singles, size: int, start: int, end: int) -> None:
    for row in range(size):
        for column in range(0, row + 1, 4):  # four sums at once keep the processor busy
            first, second, third, fourth = repeat(0.0), repeat(0.0), repeat(0.0), repeat(0.0)
            for place in range(start, end, LANES):
                values = load(terms[row], place)
                first += values * load(terms[column], place)
                second += values * load(terms[column + 1], place)
                third += values * load(terms[column + 2], place)
                fourth += values * load(terms[column + 3], place)
            matrix[row, column], matrix[row, column + 1] = add_up(first), add_up(second)
            matrix[row, column + 2], matrix[row, column + 3] = add_up(third), add_up(fourth)
    for row in range(size):
        for column in range(row + 1, padded(size)):
            matrix[row, column] = matrix[column, row] if column < size else 0.0


@rare_kernel
def _invert(matrix: Singles, size: int) -> float:
    """Invert a matrix by Gauss-Jordan elimination, and return the log of its determinant's size."""
    log_determinant = 0.0
    for pivot in range(size):
        diagonal, matrix[pivot, pivot] = matrix[pivot, pivot], 1.0
        log_determinant += np.log(abs(diagonal))
        set_multiple(matrix[pivot], matrix[pivot], 1 / diagonal, size)
        for row in range(size):
            if row != pivot:
                factor, matrix[row, pivot] = matrix[row, pivot], 0.0
                add_multiple(matrix[row], matrix[pivot], -factor, 0, size)
    return log_determinant


@rare_kernel
def drop_unfit_rules(training: Record, base: Record) -> None:
    """Drop the least fit rule until all are fit and few enough, and keep the covariances."""
    most = YOUNG_RULES if base.n_seen <= YOUNG_CASES else base.most_rules
    while base.n_rules:
        weakest, lowest = -1, np.inf
        for index in range(base.n_rules):
            rule = base.rules[index]
            rule.fitness = _fitness(training, base, index)
            if not rule.is_seeded and not rule.fitness >= lowest:
                weakest, lowest = index, rule.fitness
        if weakest < 0 or (lowest > _SURVIVAL and base.n_rules <= most):
            break
        _drop(training, base, weakest)
    n_terms = count_terms(base)
    for output in range(len(base.weights)):
        for term in range(n_terms):
            row = training.covariances[output, term]
            set_multiple(base.covariances[output, term], row, 1.0, n_terms)


@kernel
def _fitness(training: Record, base: Record, index: int) -> float:
    """Return a rule's fitness as in breeding, but with all other weights fitted anew without it."""
    term = first_rule(base) + index
    apart, weighted_sum, precision = 0.0, 0.0, 0.0
    for output in range(len(base.weights)):
        weight = base.weights[output, term]
        variance = max(training.covariances[output, term, term], 1e-9) * training.noise
        apart += max(weight**2 / variance - COST_OF_WEIGHT, 0.0)
        weighted_sum, precision = weighted_sum + weight / variance, precision + 1 / variance
    together = weighted_sum**2 / precision - COST_OF_WEIGHT
    return max(apart, together) - COST_OF_CONDITION * base.rules[index].n_conditions


@kernel
def _drop(training: Record, base: Record, index: int) -> None:
    """Fit the weights as if a rule had never been, and move the last rule to its place."""
    n_terms = count_terms(base)
    term, last = first_rule(base) + index, n_terms - 1
    for output in range(len(base.weights)):
        matrix, weights = training.covariances[output], base.weights[output]
        factor = -1 / max(matrix[term, term], 1e-9)
        add_multiple(weights, matrix[term], factor * weights[term], 0, n_terms)
        for row in range(n_terms):
            if row != term:
                add_multiple(matrix[row], matrix[term], factor * matrix[row, term], 0, n_terms)
        set_multiple(matrix[term], matrix[last], 1.0, n_terms)
        for row in range(n_terms):
            matrix[row, term], matrix[row, last] = matrix[row, last], 0.0
        weights[term], weights[last] = weights[last], 0.0
        base.seeded[output, index] = base.seeded[output, base.n_rules - 1]
    training.penalties[term], training.penalties[last] = training.penalties[last], 0.0
    base.prior_variances[term] = base.prior_variances[last]
    base.n_rules -= 1
    base.rules[index] = base.rules[base.n_rules]


@rare_kernel
def share_among_outputs(training: Record, base: Record, has_discount: bool) -> bool:
    """Let each output learn from the cases of the others, if the evidence favours that.

    A term's weights may have a large part in common, as when a situation is good whatever the
    action. Or they may add up to about zero, as when one action wins what the others lose. Either
    is a hierarchical prior, with a mean that all outputs share. Returns always have much in common.

    Returns:
        Whether there is a common part. It is then in ``training.vectors[2]``.
    """
    n_terms, penalties, best = count_terms(base), training.penalties, 0.0
    pulls, trial, mean = training.vectors[0], training.vectors[1], training.vectors[2]
    _set_precision_of_mean(training, base)
    is_common = False
    for tries_common in (False, True):
        matrix, evidence = training.matrices[1], 0.0
        for term in range(n_terms):
            set_multiple(matrix[term], training.matrices[0, term], 1.0, n_terms)
            prior = -len(base.weights) * penalties[term] / _OPPOSITION
            if tries_common or term == 0:
                prior = base.noise / _COMMON_VARIANCE
            matrix[term, term] += prior
            evidence += np.log(abs(prior))
        evidence -= _invert(matrix, n_terms)
        multiply(trial, matrix, pulls, n_terms)
        evidence += dot(trial, pulls, 0, n_terms) / base.noise
        if tries_common if has_discount else evidence > best:
            best, is_common = evidence, tries_common
            set_multiple(mean, trial, 1.0, n_terms)
    for output in range(len(base.weights)):
        for term in range(n_terms):
            row = base.covariances[output, term]
            add_multiple(base.weights[output], row, penalties[term] * mean[term], 0, n_terms)
    return is_common


@kernel
def _set_precision_of_mean(training: Record, base: Record) -> None:
    """Set what the cases say of the shared mean: a precision matrix, and that times the mean."""
    n_terms, penalties, pulls = count_terms(base), training.penalties, training.vectors[0]
    set_multiple(pulls, pulls, 0.0, len(pulls))
    for output in range(len(base.weights)):
        for term in range(n_terms):
            row, covariances = training.matrices[0, term], base.covariances[output, term]
            for index in range(0, n_terms, LANES):
                kept = load(covariances, index) * load(penalties, index) * penalties[term]
                store(row, index, load(row, index) - kept)
            row[term] += penalties[term]
            pulls[term] += penalties[term] * base.weights[output, term]


@kernel
def reset_prior_variances(base: Record) -> None:
    """Set the prior variances of a rule base that has not been fitted."""
    base.rule_variance = _RULE_VARIANCE
    for term in range(count_terms(base)):
        base.prior_variances[term] = _usual_variance(base, term)


@kernel
def _usual_variance(base: Record, term: int) -> float:
    if term >= first_rule(base):
        return _RULE_VARIANCE
    return _LINEAR_VARIANCE / (first_rule(base) - 1) if term else _CONSTANT_VARIANCE


@rare_kernel
def estimate_prior_variances(training: Record, base: Record, is_common: bool) -> None:
    """Estimate each term's prior variance, pulled towards that of all terms of its kind."""
    squares, counts, mean = training.vectors[0], training.vectors[1], training.vectors[2]
    for term in range(count_terms(base)):
        squares[term] = counts[term] = 0.0
        for output in range(len(base.weights)):
            squares[term] += (base.weights[output, term] - (mean[term] if is_common else 0.0)) ** 2
            unknown = base.covariances[output, term, term] * training.penalties[term]
            counts[term] += max(1 - unknown, 0.0)
    base.degrees_of_freedom = 0
    for start, end in ((0, 1), (1, first_rule(base)), (first_rule(base), count_terms(base))):
        usual = _usual_variance(base, start) * (_CONTRAST_SHARE if is_common else 1.0)
        total, count = 0.0, 0.0
        for term in range(start, end):
            total, count = total + squares[term], count + counts[term]
        of_kind = (total + _KIND_PRIOR * usual) / (count + _KIND_PRIOR)
        for term in range(start, end):
            variance = (squares[term] + _TERM_PRIOR * of_kind) / (counts[term] + _TERM_PRIOR)
            base.prior_variances[term] = min(variance, 100.0)
        base.degrees_of_freedom += count
        base.rule_variance = (min(of_kind, 100.0) + _RULE_VARIANCE) / 2


@kernel
def shrink_doubtful_rules(base: Record) -> None:
    """Shrink the weights of rules that are barely fit, as the non-negative garrote does.

    A rule was picked from many for fitting the cases, so it promises more than it will keep.
    """
    for index in range(base.n_rules):
        if base.rules[index].is_seeded:
            continue
        term, doubt = first_rule(base) + index, _GARROTE / max(base.rules[index].fitness, _GARROTE)
        for output in range(len(base.weights)):
            weights, row = base.weights[output], base.covariances[output, term]
            factor = -doubt * weights[term] / max(row[term], 1e-9)
            add_multiple(weights, row, factor, 0, count_terms(base))
