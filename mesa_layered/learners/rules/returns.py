"""The targets of the regression: rewards or, with a discount, lambda-returns.

Fitting to such returns again and again is fitted Q-iteration with Peng's Q(lambda). See
"Incremental Multi-Step Q-Learning", by Peng and Williams. After an action that was far worse than
the best, the trace is cut as in Watkins's Q(lambda), so that exploring does not lower the values.
"""

import numpy as np

from mesa_layered._core.kernels import Record, kernel, rare_kernel
from mesa_layered.learners.rules.storage import NO_SUCCESSOR, TERMINAL, count_terms, output_of
from mesa_layered.learners.rules.vectors import add_multiple, set_multiple

_LAMBDA = 0.77
_TRACE_CUT = 2.0  # the squared z-score of a gap to the best value at which the trace is halved
_LONGEST_HORIZON = 100.0


@kernel
def horizon(discount: float) -> float:
    """Return about how many decisions ahead a discount looks, up to a limit."""
    return 1 / max(1 - discount, 1 / _LONGEST_HORIZON)


@rare_kernel
def set_returns(training: Record, base: Record, discount: float) -> None:
    """Set the return of each case, by the present weights."""
    returns, axis, lowest, highest = training.returns, base.axes[-1], 0.0, 0.0
    for case in range(base.n_cases):
        returns[case] = axis.origin + axis.unit * base.cases[-1, case]
        lowest, highest = min(lowest, returns[case]), max(highest, returns[case])
    if not discount:
        return
    # No policy can earn more or less, and values that are held within this range cannot diverge.
    steps = 1 / max(1 - discount, 1e-6)
    _set_best_values(training, base, steps * lowest, steps * highest)
    for case in range(base.n_cases - 1, -1, -1):
        successor = base.successors[case]
        if successor == NO_SUCCESSOR:  # its own situation stands in for the next
            returns[case] += discount * training.best_values[case]
        elif successor != TERMINAL:
            best = training.best_values[successor]
            gap = max(best - training.own_values[successor], 0.0) / base.target.scale
            trace = _LAMBDA / (1 + gap**2 / _TRACE_CUT)
            returns[case] += discount * (best + trace * (returns[successor] - best))


@kernel
def _set_best_values(training: Record, base: Record, lowest: float, highest: float) -> None:
    """Set for each case the value of its own action, and that of the best allowed one.

    A rule base with one output remembers only the option that was taken, and how far that was
    then behind the best one.
    """
    best, scores = training.best_values, training.spare
    best[: base.n_cases].fill(-np.inf)
    for output in range(len(base.weights)):
        set_multiple(scores, training.terms[0], base.weights[output, 0], training.end)
        for term in range(1, count_terms(base)):
            add_multiple(scores, training.terms[term], base.weights[output, term], 0, training.end)
        for case in range(base.n_cases):
            value = base.target.mean + base.target.scale * scores[training.places[case]]
            if output == output_of(base, base.actions[case]):
                training.own_values[case] = value
            if len(base.gaps):
                value += base.axes[-1].unit * base.gaps[case]
            elif base.forbidden[output, case]:
                continue
            best[case] = max(best[case], value)
    for case in range(base.n_cases):
        best[case] = max(lowest, min(best[case], highest))
