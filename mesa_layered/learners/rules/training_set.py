"""Laying out the remembered cases for a fit: their terms, their targets and their residuals."""

import numpy as np

from mesa_layered._core.kernels import Record, Singles, kernel, rare_kernel
from mesa_layered._core.simd import clip, store
from mesa_layered.learners.rules.memory import FARTHEST, as_stored
from mesa_layered.learners.rules.storage import count_terms, first_rule, output_of
from mesa_layered.learners.rules.terms import LINEAR_LIMIT, is_censored
from mesa_layered.learners.rules.vectors import (
    LANES,
    add_multiple,
    dot,
    load,
    padded,
    set_multiple,
)

_PRIOR_CASES, _PRIOR_NOISE = 6.0, 0.5
_MOST_BEYOND = 2.4  # standard deviations from a censored reward to its target
_LEAST_NOISE, _LEAST_NOISE_WITH_DISCOUNT = 0.039, 0.006


@rare_kernel
def gather_cases(training: Record, base: Record) -> None:
    """Sort the cases by output, and set their columns and terms."""
    starts, places, n_outputs = training.starts, training.places, len(base.weights)
    for case in range(base.n_cases):
        output = output_of(base, base.actions[case])
        places[case] = starts[output + 1]
        starts[output + 1] += 1
    for output in range(n_outputs):
        training.inverse_counts[output] = 1 / max(starts[output + 1], 1)
        starts[output + 1] = starts[output] + padded(starts[output + 1])
    training.end = end = starts[n_outputs]
    terms, n_columns = training.terms, len(base.row)
    for case in range(base.n_cases):
        places[case] += starts[output_of(base, base.actions[case])]
        terms[0, places[case]] = 1
    for column in range(n_columns):
        gathered, remembered = training.columns[column], base.cases[column]
        for case in range(base.n_cases):
            gathered[places[case]] = remembered[case]
        axis = base.axes[column]
        centre, slope = as_stored(axis, axis.centre), axis.unit / (axis.scale or np.inf)
        for place in range(0, end, LANES):
            scores = clip((load(gathered, place) - centre) * slope, -LINEAR_LIMIT, LINEAR_LIMIT)
            store(terms[1 + column], place, scores * load(terms[0], place))
    for term in range(1 + n_columns, first_rule(base)):
        for place in range(0, end, LANES):
            product = load(terms[term - n_columns], place) * load(terms[n_columns], place)
            store(terms[term], place, product)
    for index in range(base.n_rules):
        set_degrees(training, base, base.rules[index], terms[first_rule(base) + index])


@rare_kernel
def set_degrees(training: Record, base: Record, rule: Record, degrees: Singles) -> None:
    """Set the degree to which a rule holds in each case."""
    so_far, end = training.terms[0], training.end
    if not rule.n_conditions:
        set_multiple(degrees, so_far, 1.0, end)
    for index in range(rule.n_conditions):
        condition = rule.conditions[index]
        values, axis = training.columns[condition.column], base.axes[condition.column]
        unit = axis.unit or 1.0
        threshold = max(-FARTHEST, min((condition.threshold - axis.origin) / unit, FARTHEST))
        slope = max(-FARTHEST, min(condition.slope * unit, FARTHEST))
        for place in range(0, end, LANES):
            rise = (load(values, place) - threshold) * slope
            degree = clip(rise + condition.at_threshold, 0.0, 1.0)
            store(degrees, place, load(so_far, place) * degree)
        so_far = degrees


@rare_kernel
def set_targets(training: Record, base: Record, has_discount: bool) -> None:
    """Standardize the returns, and set the residuals and the noise that the weights leave."""
    _restandardize(base, training.returns[: base.n_cases])
    lowest, highest, precision = 0.0, 0.0, 1 / base.target.scale
    for case in range(base.n_cases):
        score = (training.returns[case] - base.target.mean) * precision
        training.targets[training.places[case]] = score
        lowest, highest = min(lowest, score), max(highest, score)
    base.extremes.lowest, base.extremes.highest = lowest, highest
    set_multiple(training.residuals, training.targets, 1.0, training.end)
    for term in range(count_terms(base)):
        add_term(training, base, term, -1.0)
    if not has_discount:
        _censor(training, base)
    squares = dot(training.residuals, training.residuals, 0, training.end)
    count = max(base.n_cases - base.degrees_of_freedom, 0.3 * base.n_cases)
    # Weights that a change has outdated can be worse than none, and so say nothing of the noise.
    noise = min((squares + _PRIOR_CASES * _PRIOR_NOISE) / (count + _PRIOR_CASES), 2.0)
    base.noise = noise + (_LEAST_NOISE_WITH_DISCOUNT if has_discount else _LEAST_NOISE)


@kernel
def _censor(training: Record, base: Record) -> None:
    targets, residuals = training.targets, training.residuals
    for place in range(training.end):
        if is_censored(base, targets[place], residuals[place]):
            targets[place] -= max(-_MOST_BEYOND, min(residuals[place], _MOST_BEYOND))
            residuals[place] = 0.0


@rare_kernel
def add_term(training: Record, base: Record, term: int, sign: float) -> None:
    """Add a term's part of each case's value to the residuals, or take it away."""
    starts = training.starts
    for output in range(len(base.weights)):
        factor = sign * base.weights[output, term]
        add_multiple(
            training.residuals, training.terms[term], factor, starts[output], starts[output + 1]
        )


@kernel
def _restandardize(base: Record, returns: Singles) -> None:
    """Give the targets the mean and scale of some returns, and keep the values as they were."""
    target, total, squares = base.target, 0.0, 0.0
    for amount in returns:
        total, squares = total + (amount - returns[0]), squares + (amount - returns[0]) ** 2
    shift = total / len(returns)
    mean, scale = returns[0] + shift, np.sqrt(max(squares / len(returns) - shift**2, 0.0))
    if scale <= 1e-12 * abs(mean):
        scale = target.scale
    shift, factor = (target.mean - mean) / scale, target.scale / scale
    for weights in base.weights:
        for term in range(count_terms(base)):
            weight = weights[term] * factor + (0.0 if term else shift)
            weights[term] = max(-1e6, min(weight, 1e6))
    target.mean, target.scale = mean, scale
