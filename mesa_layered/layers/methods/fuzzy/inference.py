"""Fuzzy inference: the arrays that describe a rule base, and the kernels that evaluate it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_layered._core.kernels import Floats, Indices, kernel
from mesa_layered.layers.methods.fuzzy.rules import Clause, Compound, Rule
from mesa_layered.layers.methods.fuzzy.variable import FuzzyVariable

MINIMUM, PRODUCT, MAXIMUM, COMPLEMENT = range(4)

CENTROID, LEFT_MAXIMUM, CENTRE_AVERAGE = range(3)


class Program(NamedTuple):
    """The rules for one output, as arrays.

    Inference fills a row of truth values: one for each term of each input, then one for each step.

    Attributes:
        inputs: For each input, the range of its columns in ``shapes``, then the range of its truth
            values.
        shapes: The membership functions of the inputs, side by side: a row of points, then a row
            for each term.
        steps: For each step, its fuzzy operator and the indices of its two operands.
        rules: For each conclusion, the index of its rule's truth value and the concluded term.
        weights: The weight of each conclusion.
        output: The membership functions of the output: a row of points, then a row for each term.
        landmarks: For each term of the output, its height, the position of its first maximum, and
            its centre.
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
    """Make the `Program` for the rules that conclude a term of ``output``."""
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
    tables = [_breakpoints_only(_table(variable)) for variable in inputs.values()]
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


def _breakpoints_only(table: Floats) -> Floats:
    """Drop the points at which no term changes slope, to shorten the binary search."""
    slopes = np.diff(table[1:]) / np.diff(table[0])
    bends = ~np.isclose(slopes[:, 1:], slopes[:, :-1], rtol=1e-12, atol=0).all(axis=0)
    return np.ascontiguousarray(table[:, np.concatenate([[True], bends, [True]])])


def _landmarks(universe: Floats, term: Floats) -> tuple[float, float, float]:
    first, last = universe[term == term.max()][[0, -1]]
    # The outer end of a shoulder depends on the universe, so the inner end serves as its centre.
    ends = [end for end in (first, last) if universe[0] < end < universe[-1]] or [first, last]
    return term.max(), first, float(np.mean(ends))


def _indices(values: NDArray) -> Indices:
    return np.ascontiguousarray(values, np.uint32)


@kernel
def infer(
    inputs: Indices,
    shapes: Floats,
    steps: Indices,
    rules: Indices,
    weights: Floats,
    output: Floats,
    landmarks: Floats,
    choices: tuple[bool, int, float],
    scratch: Floats,
    columns: Floats,
    answers: Floats,
) -> None:
    """Compute the output for each column of inputs.

    The first seven arguments are the fields of a `Program`, which are faster to pass separately.
    Afterwards ``scratch[0]`` holds the truth values of the last column.
    """
    program = Program(inputs, shapes, steps, rules, weights, output, landmarks)
    larsen, defuzzifier, otherwise = choices
    truths, cuts = scratch[0], scratch[1, : len(landmarks)]
    for row in range(len(answers)):
        for index in range(len(inputs)):
            _fuzzify(program, index, columns[index, row], truths)
        _apply_operators(program, truths)
        if not _activate_terms(program, truths, cuts):
            answers[row] = otherwise
        elif defuzzifier == LEFT_MAXIMUM:
            answers[row] = _left_maximum(program, cuts, larsen)
        elif defuzzifier == CENTRE_AVERAGE:
            answers[row] = _centre_average(program, truths)
        else:
            answers[row] = _centroid(output, cuts, larsen, scratch[2], scratch[3])


@kernel
def _fuzzify(program: Program, index: int, value: float, truths: Floats) -> None:
    """Write the membership of a value in each term of one input."""
    bounds, shapes = program.inputs[index], program.shapes
    left, width = int(np.int64(bounds[0])), int(np.int64(bounds[1] - bounds[0])) - 1
    while width > 1:
        left += width // 2 * (shapes[0, left + width // 2] <= value)
        width -= width // 2
    along = (value - shapes[0, left]) / (shapes[0, left + 1] - shapes[0, left])
    along = min(max(along, 0.0), 1.0)
    for term in range(bounds[3] - bounds[2]):
        truths[bounds[2] + term] = _interpolate(shapes, 1 + term, left, along)


@kernel
def _interpolate(table: Floats, row: int, left: int, along: float) -> float:
    return table[row, left] + along * (table[row, left + 1] - table[row, left])


@kernel
def _apply_operators(program: Program, truths: Floats) -> None:
    first = program.inputs[-1, 3]
    for index, step in enumerate(program.steps):
        operation, one, other = step[0], truths[step[1]], truths[step[2]]
        if operation == MINIMUM:
            truths[first + index] = min(one, other)
        elif operation == PRODUCT:
            truths[first + index] = one * other
        else:
            truths[first + index] = max(one, other) if operation == MAXIMUM else 1 - one


@kernel
def _activate_terms(program: Program, truths: Floats, cuts: Floats) -> bool:
    """Give each output term the strength of its strongest rule. Return whether any fired."""
    for term in range(len(cuts)):
        cuts[term] = 0
    fired = False
    for index, rule in enumerate(program.rules):
        strength = truths[rule[0]] * program.weights[index]
        cuts[rule[1]] = max(cuts[rule[1]], strength)
        fired |= strength > 1e-300  # a smaller strength could give an area of zero
    return fired


@kernel
def _implied(cut: float, membership: float, larsen: bool) -> float:
    return cut * membership if larsen else min(cut, membership)


@kernel
def _centre_average(program: Program, truths: Floats) -> float:
    total = moment = 0.0
    for index, rule in enumerate(program.rules):
        strength = truths[rule[0]] * program.weights[index]
        total += strength
        moment += strength * program.landmarks[rule[1], 2]
    return moment / total


@kernel
def _left_maximum(program: Program, cuts: Floats, larsen: bool) -> float:
    top, leftmost = 0.0, np.inf
    for term, cut in enumerate(cuts):
        top = max(top, _implied(cut, program.landmarks[term, 0], larsen))
    # Rounding errors must not break a tie between terms.
    nearly = top * (1 - 1e-12)
    for term, cut in enumerate(cuts):
        if _implied(cut, program.landmarks[term, 0], larsen) >= nearly:
            peak = program.landmarks[term, 1]
            leftmost = min(leftmost, peak if larsen else _first_at(program.output, term, nearly))
    return leftmost


@kernel
def _first_at(output: Floats, term: int, level: float) -> float:
    """Return the first position at which a term reaches ``level``, which it must reach."""
    point = 0
    while output[1 + term, point] < level:
        point += 1
    if point == 0:
        return output[0, 0]
    before, after = output[1 + term, point - 1], output[1 + term, point]
    return _interpolate(output, 0, point - 1, (level - before) / (after - before))


@kernel
def _centroid(output: Floats, cuts: Floats, larsen: bool, heights: Floats, marks: Floats) -> float:
    """Return the centroid of the union of the implied terms, integrated piece by linear piece."""
    _aggregate(output, cuts, larsen, heights, marks)
    area = moment = 0.0
    for left in range(output.shape[1] - 1):
        along, x, y = 0.0, output[0, left], heights[left]
        while along < 1:
            straight = marks[left] == marks[left + 1]
            along = 1.0 if straight else _next_breakpoint(output, cuts, larsen, left, along)
            next_x, next_y = output[0, left + 1], heights[left + 1]
            if along < 1:
                next_x, next_y = _interpolate(output, 0, left, along), 0.0
                for term, cut in enumerate(cuts):
                    level = _interpolate(output, 1 + term, left, along)
                    next_y = max(next_y, _implied(cut, level, larsen))
            area += (next_x - x) * (y + next_y)
            moment += (next_x - x) * (y * (2 * x + next_x) + next_y * (x + 2 * next_x))
            x, y = next_x, next_y
    return moment / (3 * area)


@kernel
def _aggregate(output: Floats, cuts: Floats, larsen: bool, heights: Floats, marks: Floats) -> None:
    """Write the union's height at each point. Marks differ where a breakpoint may lie between."""
    points = output.shape[1]
    for point in range(points):
        heights[point] = marks[point] = 0
    for term, cut in enumerate(cuts):
        levels, mark = output[1 + term], float(1 << term)
        for point in range(points if cut > 0 else 0):
            height = _implied(cut, levels[point], larsen)
            if larsen:
                marks[point] = mark if height > heights[point] else marks[point]
            else:
                marks[point] += mark if levels[point] > cut else 0.0
            heights[point] = max(heights[point], height)


@kernel
def _next_breakpoint(output: Floats, cuts: Floats, larsen: bool, left: int, past: float) -> float:
    """Return the position of the next breakpoint as a fraction of a segment, or 1 if none.

    With Larsen inference, the union has a breakpoint where two terms cross. With Mamdani inference,
    it has one where a term is clipped. As in scikit-fuzzy, Mamdani terms that cross are resolved
    only to the points of the universe.
    """
    nearest = 1.0
    for term, cut in enumerate(cuts):
        start, end = output[1 + term, left], output[1 + term, left + 1]
        for other in range(term if larsen else 1):
            if larsen:
                gap = cut * start - cuts[other] * output[1 + other, left]
                next_gap = cut * end - cuts[other] * output[1 + other, left + 1]
            else:
                gap, next_gap = start - cut, end - cut
            along = gap / (gap - next_gap)
            if past < along < nearest:
                nearest = along
    return nearest
