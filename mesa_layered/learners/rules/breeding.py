"""One generation of the GA inside a rule base, which judges rules on the remembered cases.

The rule base is the population. First each rule is refined by hill climbing. Then, a few times, the
fittest of a brood of offspring joins it. An offspring is fit if it explains what the other rules
leave unexplained. Who survives is decided afterwards, by the regression.
"""

import numpy as np

from mesa_layered._core.kernels import Record, Records, Singles, kernel, rare_kernel
from mesa_layered._core.simd import add_up
from mesa_layered._core.streams import below, uniform
from mesa_layered.learners.rules import variation
from mesa_layered.learners.rules.storage import MAX_OFFSPRING, count_terms, first_rule
from mesa_layered.learners.rules.training_set import add_term, set_degrees
from mesa_layered.learners.rules.vectors import LANES, dot, load, repeat

# Fitness is the squared error that a rule explains, in units of the noise, less these costs.
COST_OF_CONDITION, COST_OF_WEIGHT = 0.5, 0.39
_LEAST_FITNESS = 0.81
_RIDGE = 0.61

_BROOD, _REFINEMENTS = 58, 12
_SLOWING = 0.31  # of the breeding, for each generation in a row that has left no survivor
_RANDOM_SHARE, _CROSSOVER_RATE = 0.23, 0.14
_ANCHOR_TOURNAMENT = 5
_ADDING_SHARE, _DROPPING_SHARE = 0.1, 0.14  # of the refinements
_TOLERANCE = 1.3  # the fitness that a refinement may lose


@rare_kernel
def breed(training: Record, base: Record, stream: Record, proposals: Records) -> None:
    """Refine the rules and add offspring. If there are ``proposals``, add the best of those."""
    effort = 1 / (1 + _SLOWING * base.ga.failures)
    for index in range(0 if len(proposals) else base.n_rules):
        if not base.rules[index].is_seeded:
            _refine(training, base, stream, index)
    for _ in range(MAX_OFFSPRING):
        best = _fittest_offspring(training, base, stream, proposals, int(effort * _BROOD))
        if best < _LEAST_FITNESS:
            return
        term = count_terms(base)
        base.rules[base.n_rules].is_seeded, base.rules[base.n_rules].is_new = False, True
        base.prior_variances[term] = base.rule_variance
        base.n_rules += 1
        _adopt(training, base, base.n_rules - 1)
        add_term(training, base, term, -1.0)


@kernel
def _fittest_offspring(
    training: Record, base: Record, stream: Record, proposals: Records, brood: int
) -> float:
    """Put the fittest of a brood behind the rules, and return its fitness."""
    _add_up_residuals(training)
    best = -np.inf
    for index in range(len(proposals) or brood):
        if len(proposals):
            training.trials[0] = proposals[index]
        else:
            _make_offspring(training, base, stream)
        fitness = _fitness(training, base, training.trials[0], training.spare)
        if fitness > best and training.trials[0].n_conditions:
            best, base.rules[base.n_rules] = fitness, training.trials[0]
    return best


@kernel
def _make_offspring(training: Record, base: Record, stream: Record) -> None:
    offspring, anchor = training.trials[0], _select_anchor(training, base, stream)
    if not base.n_rules or uniform(stream) < _RANDOM_SHARE:
        variation.randomize(offspring, base, anchor, stream)
        return
    training.trials[0] = base.rules[variation.select(base, stream)]
    if uniform(stream) < _CROSSOVER_RATE:
        variation.cross(offspring, base.rules[variation.select(base, stream)], stream)
        if uniform(stream) >= base.ga.mutation:
            return
    variation.mutate(offspring, base, anchor, stream)


@kernel
def _select_anchor(training: Record, base: Record, stream: Record) -> int:
    """Return the worst explained of a few cases drawn at random."""
    winner, largest = 0, -1.0
    for _ in range(_ANCHOR_TOURNAMENT):
        case = below(stream, base.n_cases)
        error = abs(training.residuals[training.places[case]])
        if error > largest:
            winner, largest = case, error
    return winner


@kernel
def _refine(training: Record, base: Record, stream: Record, index: int) -> None:
    """Put a variant in the place of a rule, whenever it would do that rule's work better."""
    term, variant, has_changed = first_rule(base) + index, training.trials[0], False
    add_term(training, base, term, 1.0)
    _add_up_residuals(training)
    best = _fitness(training, base, base.rules[index], training.spare)
    for _ in range(_REFINEMENTS):
        training.trials[0], lot, tolerance = base.rules[index], uniform(stream), 0.0
        if lot < _ADDING_SHARE:
            variation.add_condition(variant, base, _select_anchor(training, base, stream), stream)
        elif lot < _ADDING_SHARE + _DROPPING_SHARE and variant.n_conditions > 1:
            variation.drop_condition(variant, stream)
        else:
            variation.nudge(variant, base, stream)
            # A threshold must be free to wander where no case has been, or none ever will be.
            tolerance = _TOLERANCE * uniform(stream)
        fitness = _fitness(training, base, variant, training.spare)
        if fitness > best - tolerance:
            best, base.rules[index], has_changed = fitness, variant, True
    if has_changed:
        _adopt(training, base, index)
    add_term(training, base, term, -1.0)


@kernel
def _adopt(training: Record, base: Record, index: int) -> None:
    """Set the term of a new or changed rule, and give it the weights that fit the residuals."""
    term = first_rule(base) + index
    _fitness(training, base, base.rules[index], training.terms[term])
    for output in range(len(base.weights)):
        base.weights[output, term], base.seeded[output, index] = training.trial_weights[output], 0


@rare_kernel
def _add_up_residuals(training: Record) -> None:
    for output in range(len(training.residual_sums)):
        start, end = training.starts[output], training.starts[output + 1]
        training.residual_sums[output] = dot(training.terms[0], training.residuals, start, end)


@rare_kernel
def _fitness(training: Record, base: Record, rule: Record, degrees: Singles) -> float:
    """Return a rule's fitness, and set its degrees and its ``trial_weights``.

    The rule gets a weight for each output that it helps, or one for all if that is fitter.
    """
    set_degrees(training, base, rule, degrees)
    residuals, starts = training.residuals, training.starts
    apart, all_products, all_squares = 0.0, 0.0, _RIDGE
    for output in range(len(base.weights)):
        sums, squares, products = repeat(0.0), repeat(0.0), repeat(0.0)
        for place in range(starts[output], starts[output + 1], LANES):
            degree = load(degrees, place)
            sums += degree
            squares += degree * degree
            products += degree * load(residuals, place)
        total = add_up(sums)
        mean = total * training.inverse_counts[output]
        product = add_up(products) - mean * training.residual_sums[output]
        square = max(add_up(squares) - mean * total, 0.0)
        training.trial_weights[output] = weight = product / (square + _RIDGE)
        apart += max(weight * product - COST_OF_WEIGHT * training.noise, 0.0)
        all_products, all_squares = all_products + product, all_squares + square
    together = all_products**2 / all_squares - COST_OF_WEIGHT * training.noise
    return max(apart, together) / training.noise - COST_OF_CONDITION * rule.n_conditions
