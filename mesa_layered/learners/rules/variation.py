"""The genetic operators on rules: random rules, selection, crossover and mutation.

A new condition is drawn so that it holds in one remembered case, the ``anchor``, and fails in
another. Its threshold and its width therefore suit the feature, whatever its distribution.
"""

import numpy as np

from mesa_layered._core.kernels import Record, kernel, rare_kernel
from mesa_layered._core.streams import below, normal, uniform
from mesa_layered.learners.rules.storage import MAX_CONDITIONS

# The width of a new condition, over the gap between its two cases. Returns are the smoother.
_NARROWEST, _WIDEST, _WIDEST_WITH_DISCOUNT = 0.52, 1.6, 10.0
_SHORTEST_STEP, _LONGEST_STEP = 0.027, 0.49  # of a threshold
_SLOPE_STEP = 0.51
_GENTLEST, _STEEPEST = 0.1, 1e3  # on z-scores


@rare_kernel
def add_condition(rule: Record, base: Record, anchor: int, stream: Record) -> None:
    """Give a rule a random condition. If the rule is full, that takes the place of another."""
    for _ in range(6):
        column = below(stream, len(base.row))
        values = base.cases[column]
        inside, outside = np.float64(values[anchor]), values[below(stream, base.n_cases)]
        if abs(inside - outside) > 1e-5 * (abs(inside) + abs(outside)):
            if rule.n_conditions == MAX_CONDITIONS:
                drop_condition(rule, stream)
            condition, axis = rule.conditions[rule.n_conditions], base.axes[column]
            widest = _WIDEST_WITH_DISCOUNT if base.has_links else _WIDEST
            width = _log_uniform(stream, _NARROWEST, widest)
            condition.column, condition.at_threshold = column, 0.5
            condition.threshold = axis.origin + axis.unit * (inside + outside) / 2
            condition.slope = 1 / ((inside - outside) * axis.unit * width)
            rule.n_conditions += 1
            return


@kernel
def drop_condition(rule: Record, stream: Record) -> None:
    """Take a random condition from a rule that has any."""
    rule.n_conditions -= 1
    rule.conditions[below(stream, rule.n_conditions + 1)] = rule.conditions[rule.n_conditions]


@kernel
def randomize(rule: Record, base: Record, anchor: int, stream: Record) -> None:
    """Make a rule of one to three random conditions."""
    rule.n_conditions = 0
    for _ in range(1 + below(stream, 3)):
        add_condition(rule, base, anchor, stream)


@kernel
def select(base: Record, stream: Record) -> int:
    """Return the fittest of a few rules drawn at random."""
    winner = below(stream, base.n_rules)
    for _ in range(base.ga.tournament - 1):
        challenger = below(stream, base.n_rules)
        if base.rules[challenger].fitness > base.rules[winner].fitness:
            winner = challenger
    return winner


@kernel
def cross(rule: Record, father: Record, stream: Record) -> None:
    """Give a rule one of its father's conditions, besides its own or in the place of one."""
    if father.n_conditions:
        if rule.n_conditions == MAX_CONDITIONS or (rule.n_conditions and uniform(stream) < 0.3):
            drop_condition(rule, stream)
        rule.conditions[rule.n_conditions] = father.conditions[below(stream, father.n_conditions)]
        rule.n_conditions += 1


@kernel
def mutate(rule: Record, base: Record, anchor: int, stream: Record) -> None:
    """Make a rule cover another region: reverse a condition, add one, drop one, or several."""
    lot = uniform(stream)
    if lot < 0.35 and rule.n_conditions:
        rule.conditions[below(stream, rule.n_conditions)].slope *= -1
    if rule.n_conditions > 1 and (lot > 0.8 or uniform(stream) < 0.2):
        drop_condition(rule, stream)
    if 0.15 < lot < 0.9:
        add_condition(rule, base, anchor, stream)


@kernel
def nudge(rule: Record, base: Record, stream: Record) -> None:
    """Move the threshold and the slope of one of a rule's conditions a little, or of several."""
    surely = below(stream, rule.n_conditions)
    for place in range(rule.n_conditions):
        condition = rule.conditions[place]
        scale = base.axes[condition.column].scale
        if not scale or (place != surely and uniform(stream) > 0.25):
            continue
        steepness = min(abs(condition.slope) * scale, _STEEPEST)
        reach = scale * min(0.3 + 1 / steepness, 2.0)
        step = _log_uniform(stream, _SHORTEST_STEP, _LONGEST_STEP)
        condition.threshold += reach * step * normal(stream)
        factor = 1 + _SLOPE_STEP * abs(normal(stream))
        steepness = steepness * factor if uniform(stream) < 0.5 else steepness / factor
        condition.slope = np.copysign(max(steepness, _GENTLEST) / scale, condition.slope)


@kernel
def _log_uniform(stream: Record, least: float, most: float) -> float:
    return least * np.exp(np.log(most / least) * uniform(stream))
