"""A case learner's cases and decisions, as HTML."""

from collections.abc import Sequence

import numpy as np

from mesa_layered.learners import CaseLearner
from mesa_layered.learners.case_based.cases import CaseDecision, Cases, Reason
from mesa_layered.ui.markup import render

_MOST_ROWS = 500


def decision_table(decision: CaseDecision, cases: Cases, actions: Sequence[str] = ()) -> str:
    """List the nearest case, and the cases with the same situation but other actions."""
    if (nearest := decision.nearest) is None:
        return ""
    rivals = np.flatnonzero((cases.situations == nearest.situation).all(axis=1))
    rivals = rivals[np.argsort(-cases.fitness[rivals], kind="stable")].tolist()
    # The nearest case is a copy from the time of the decision. A GA may have removed it since.
    rows = [nearest, *(cases.case(row) for row in rivals if cases.actions[row] != nearest.action)]
    note = "fired" if decision.reason is Reason.MATCHED else "nearest"
    return render(
        "cases", decision.features, rows, actions, note, decision.situation, decision.forbidden
    )


def all_cases(learner: CaseLearner, actions: Sequence[str] = ()) -> str:
    """List a learner's cases, the most used first."""
    cases = learner.arrays()
    rows = [cases.case(row) for row in np.argsort(-cases.uses, kind="stable")[:_MOST_ROWS]]
    return render(
        "all_cases", render("cases", learner.features, rows, actions), learner.size, len(rows)
    )
