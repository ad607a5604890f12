"""Turning the rules for one output into the arrays that compiled inference reads."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_layered._core.kernels import Floats, Indices
from mesa_layered.layers.fuzzy.rules import Clause, Compound, Rule
from mesa_layered.layers.fuzzy.variable import FuzzyVariable

MINIMUM, PRODUCT, MAXIMUM, COMPLEMENT = range(4)


class Program(NamedTuple):
    """How to get from inputs to one output.

    Inference fills a row of truths: one for each term of each input, then one for each step.

    Attributes:
        inputs: For each input, the bounds of its columns in ``shapes``, then of its truths.
        shapes: The inputs side by side: a row of points, then a row for each term.
        steps: For each step, its operation and the two truths that it joins.
        rules: For each conclusion, its rule's truth and the term that it concludes.
        weights: The weight of each conclusion.
        output: The output's points, then a row for each term.
        landmarks: For each term of the output, its height, where it first peaks, and its centre.
    """

    inputs: Indices
    shapes: Floats
    steps: Indices
    rules: Indices
    weights: Floats
    output: Floats
    landmarks: Floats


def make_program(
    inputs: Mapping[str, FuzzyVariable],
    output: FuzzyVariable,
    conclusions: Sequence[tuple[Rule, str]],
    conjunction: int,
) -> Program:
    """Lay out the rules that each conclude a term of ``output``."""
    clauses = [Clause(name, term) for name, variable in inputs.items() for term in variable.terms]
    steps: dict[tuple[int, int, int], int] = {}

    def step(*operation_and_truths: int) -> int:
        return steps.setdefault(operation_and_truths, len(clauses) + len(steps))  # type: ignore[arg-type]

    def truth_of(condition: Clause | Compound) -> int:
        if isinstance(condition, Clause):
            return clauses.index(condition)
        truth, *others = map(truth_of, condition.parts)
        for other in others:
            truth = step(conjunction if condition.word == "and" else MAXIMUM, truth, other)
        return step(COMPLEMENT, truth, truth) if condition.word == "not" else truth

    terms = list(output.terms)
    rules = [(truth_of(rule.condition), terms.index(term)) for rule, term in conclusions]
    tables = [_corners_only(_table(variable)) for variable in inputs.values()]
    columns = np.cumsum([0, *(table.shape[1] for table in tables)])
    truths = np.cumsum([0, *(len(table) - 1 for table in tables)])
    rows = max(map(len, tables))
    return Program(
        inputs=_indices(np.column_stack([columns[:-1], columns[1:], truths[:-1], truths[1:]])),
        shapes=np.hstack([np.pad(table, ((0, rows - len(table)), (0, 0))) for table in tables]),
        steps=_indices(np.reshape(list(steps), (-1, 3))),
        rules=_indices(np.array(rules)),
        weights=np.array([rule.weight for rule, _ in conclusions]),
        output=_table(output),
        landmarks=np.array([_landmarks(output.universe, term) for term in output.terms.values()]),
    )


def _table(variable: FuzzyVariable) -> Floats:
    return np.array([variable.universe, *variable.terms.values()])


def _corners_only(table: Floats) -> Floats:
    """Drop the points at which no term bends, to shorten the search among them."""
    slopes = np.diff(table[1:]) / np.diff(table[0])
    bends = ~np.isclose(slopes[:, 1:], slopes[:, :-1], rtol=1e-12, atol=0).all(axis=0)
    return np.ascontiguousarray(table[:, np.concatenate([[True], bends, [True]])])


def _landmarks(universe: Floats, term: Floats) -> tuple[float, float, float]:
    first, last = universe[term == term.max()][[0, -1]]
    # A shoulder's plateau ends wherever the universe happens to, so its inner end is its centre.
    ends = [end for end in (first, last) if universe[0] < end < universe[-1]] or [first, last]
    return term.max(), first, float(np.mean(ends))


def _indices(values: NDArray) -> Indices:
    return np.ascontiguousarray(values, np.uint32)
