"""A fit of a rule base to its remembered cases, with one generation of breeding.

A fit is due whenever the cases have grown by a tenth, so its cost for each decision is constant.
"""

from mesa_layered._core.kernels import Memory, Record, Records, kernel, rare_kernel
from mesa_layered._core.layouts import allocator, release
from mesa_layered.learners.rules import regression
from mesa_layered.learners.rules.breeding import breed
from mesa_layered.learners.rules.decisions import is_fit_due
from mesa_layered.learners.rules.memory import thin_out
from mesa_layered.learners.rules.returns import set_returns
from mesa_layered.learners.rules.scaling import rescale
from mesa_layered.learners.rules.storage import (
    TRAINING_SET,
    first_rule,
    open_learner,
    open_rule_base,
)
from mesa_layered.learners.rules.training_set import gather_cases, set_targets
from mesa_layered.learners.rules.vectors import add_multiple

FEWEST_TO_BREED = 10  # cases
_LEAST_INTERVAL, _GROWTH = 5, 6
_STRICTNESS, _USUAL_CASES, _STRICTEST_AT = 0.52, 370, 2100
_FITS_IN_A_MEMORY, _FITS_WITH_DISCOUNT = 8, 64  # once it is full

_allocate_training_set = allocator(TRAINING_SET)


@rare_kernel
def refit(memory: Memory, base_memory: Memory, proposals: Records) -> None:
    """Fit a rule base that has cases. Any ``proposals`` take the place of its own offspring."""
    learner, base = open_learner(memory), open_rule_base(base_memory)
    discount = learner.settings.discount
    training = _allocate_training_set(base.scratch_header, base.scratch_size)
    if not base.is_fitted:
        regression.reset_prior_variances(base)
    rescale(base, training.spare)
    gather_cases(training, base)
    set_returns(training, base, discount)
    set_targets(training, base, discount > 0)
    # More cases have been searched for more rules, so a rule must explain more to be believed.
    training.noise = base.noise * (min(base.n_cases, _STRICTEST_AT) / _USUAL_CASES) ** _STRICTNESS

    n_parents, breeds = base.n_rules, len(proposals) > 0 or _may_breed(learner, base)
    if breeds:
        breed(training, base, learner.stream, proposals)
        base.ga.may_breed = False
    n_offspring = base.n_rules - n_parents
    _fit_weights(training, base, discount > 0)
    _count_survivors(learner, base, n_parents, n_offspring, breeds)

    longest = base.capacity // (_FITS_WITH_DISCOUNT if discount else _FITS_IN_A_MEMORY)
    interval = max(min(base.n_cases // _GROWTH, longest), _LEAST_INTERVAL)
    if base.n_cases + interval > base.capacity:
        thin_out(base, training, learner.stream, base.capacity - interval)
    base.next_fit, base.is_fitted, base.version = base.n_seen + interval, True, base.version + 1
    release(training)


@kernel
def refit_if_due(memory: Memory, base_memory: Memory) -> None:
    """Get a learner ready for a decision in a compiled loop."""
    base = open_rule_base(base_memory)
    if is_fit_due(open_learner(memory), base):
        refit(memory, base_memory, base.rules[:0])


@kernel
def _may_breed(learner: Record, base: Record) -> bool:
    if not learner.settings.breeding or (base.ga.is_paced and not base.ga.may_breed):
        return False
    return base.n_cases >= FEWEST_TO_BREED and len(base.row) > 0


@kernel
def _fit_weights(training: Record, base: Record, has_discount: bool) -> None:
    """Fit what the seeded amounts leave to explain, which makes those the prior means."""
    for index in range(base.n_rules):
        for output in range(len(base.weights)):
            if base.seeded[output, index]:
                start, end = training.starts[output], training.starts[output + 1]
                term, weight = first_rule(base) + index, _seeded_weight(base, output, index)
                add_multiple(training.targets, training.terms[term], -weight, start, end)
                # An amount may be wrong by as much as its own size.
                base.prior_variances[term] = max(base.prior_variances[term], weight**2)
    regression.solve(training, base)
    regression.drop_unfit_rules(training, base)
    is_common = False
    if len(base.weights) > 1:
        is_common = regression.share_among_outputs(training, base, has_discount)
    regression.estimate_prior_variances(training, base, is_common)
    regression.shrink_doubtful_rules(base)
    for output in range(len(base.weights)):
        base.gradients[output, first_rule(base) :].fill(0)
        for index in range(base.n_rules):
            base.weights[output, first_rule(base) + index] += _seeded_weight(base, output, index)


@kernel
def _seeded_weight(base: Record, output: int, index: int) -> float:
    return max(-1e3, min(base.seeded[output, index] / base.target.scale, 1e3))


@kernel
def _count_survivors(
    learner: Record, base: Record, n_parents: int, n_offspring: int, has_bred: bool
) -> None:
    n_survivors = 0
    for index in range(base.n_rules):
        if base.rules[index].is_new:
            base.rules[index].is_new = False
            n_survivors += 1
    learner.tally.bred += n_offspring
    learner.tally.culled += n_parents + n_offspring - base.n_rules
    if has_bred:
        base.ga.failures = 0 if n_survivors else min(base.ga.failures + 1, 3)
