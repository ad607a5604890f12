"""Evaluating a stack on a user's values, from Python or from the user's own compiled loop."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mesa_layered._core.kernels import Floats, Vector, kernel, unchecked
from mesa_layered.layers._engine.machine import DONE, NOT_FINITE, Machine, run
from mesa_layered.layers._engine.plan import Plan
from mesa_layered.layers.layer import Layer, Values
from mesa_layered.layers.methods.base import (
    PYTHON,
    Rows,
    all_finite,
    check_values,
    common_length,
    fill_table,
)

if TYPE_CHECKING:
    from mesa_layered.layers.stack import LayerStack

_run = unchecked(run)
_UNUSED = -1


class Evaluation:
    """Runs a plan, and holds the value of each variable for each row.

    Attributes:
        lengths: The number of rows of each kind.
        links: For each link, the row indices at its first end and at its second end.
        single: Whether every input was one number.
    """

    def __init__(self, plan: Plan, values: Values) -> None:
        self.plan, self._values = plan, values
        self.lengths: dict[str, int] = {}
        self.links: dict[str, tuple[Rows, Rows]] = {}
        self.single = True
        for kind, names in plan.inputs.items():
            length = common_length(
                values, names, self._read_link(kind) if kind in plan.links else None
            )
            self.lengths[kind] = 1 if length is None else length
            self.single &= length is None

        self._machine = machine = plan.machine(max(self.lengths.values()))
        machine.lengths[:] = list(self.lengths.values())
        for kind, names in plan.inputs.items():
            if names:
                fill_table(
                    machine.table[plan.rows[names[0]] :, : self.lengths[kind]], values, names
                )
        for row, ends in enumerate(end for link in self.links.values() for end in link):
            machine.ends[row, : len(ends)] = ends

        step = _run(machine, 0)
        while step != DONE:
            if step == NOT_FINITE or not self._run_in_python(plan.layers[step]):
                self._raise_non_finite()
            step = _run(machine, step + 1)
        if plan.totals is not None:
            for name in plan.rows.keys() & plan.wiring.sources.keys():
                plan.totals[name] += self[name].sum(), len(self[name])

    def __getitem__(self, variable: str) -> Floats:
        length = self.lengths[self.plan.wiring.kinds[variable]]
        return self._machine.table[self.plan.rows[variable], :length]

    def inputs_of(self, layer: Layer) -> Floats:
        """Return a copy of a layer's inputs, with a row for each input."""
        place = self.plan.wiring.places[layer.name]
        inputs = np.empty((len(layer.inputs), self.lengths[place.link or place.kind]))
        for index, name in enumerate(layer.inputs):
            end = place.ends[index] if place.link else None
            inputs[index] = self[name][... if end is None else self.links[place.link or ""][end]]
        if not all_finite(inputs):
            self._raise_non_finite()
        return inputs

    def _run_in_python(self, layer: Layer) -> bool:
        rows = self.lengths[self.plan.wiring.places[layer.name].kind]
        inputs = self._machine.inputs[: len(layer.inputs) * rows].reshape(len(layer.inputs), rows)
        outputs, first = layer._apply(inputs), self.plan.rows[layer.outputs[0]]
        self._machine.table[first : first + len(outputs), :rows] = outputs
        return all_finite(outputs)

    def _read_link(self, link: str) -> int:
        one, other = self.plan.links[link]
        counts = self.lengths[one], self.lengths[other]
        try:
            first, second = map(_whole_numbers, self._values[link])
        except (KeyError, TypeError, ValueError):
            first = second = None
        if first is None or second is None or not _are_rows(first, second, *counts):
            raise ValueError(
                f"The link {link!r} needs two arrays of one length: rows of {one}, below "
                f"{counts[0]}, and rows of {other}, below {counts[1]}."
            )
        self.links[link] = first, second
        return len(first)

    def _raise_non_finite(self) -> None:
        """Raise an error that names the first value that is not finite."""
        check_values(self._values, [name for names in self.plan.inputs.values() for name in names])
        for layer in self.plan.layers:
            for name in layer.outputs:
                if not (finite := np.isfinite(self[name])).all():
                    row, kind = finite.argmin(), self.plan.wiring.kinds[name]
                    raise ValueError(
                        f"Layer {layer.name!r} gave {name}={self[name][row]} for {kind} {row}. "
                        "Outputs must be finite."
                    )


def _whole_numbers(given: Any) -> Rows | None:
    array = np.asarray(given)
    whole = array.ndim == 1 and (array.dtype.kind in "iu" or not len(array))
    return np.ascontiguousarray(array, np.int64) if whole else None


@kernel
def _are_rows(first: Rows, second: Rows, first_count: int, second_count: int) -> bool:
    good = len(first) == len(second)
    for link in range(len(first) if good else 0):
        good &= (first[link] >= 0) & (first[link] < first_count)
        good &= (second[link] >= 0) & (second[link] < second_count)
    return good


class CompiledStack(NamedTuple):
    """A machine for one row, with the positions of the stack's inputs and outputs in its table.

    While the stack is being measured, ``totals`` has the sum and the count of each row of the
    table.
    """

    machine: Machine
    inputs: Rows
    outputs: Rows
    totals: Floats


def compile_stack(stack: "LayerStack", *outputs: str) -> CompiledStack:
    """Return a snapshot of a stack with which `run_stack` computes the named outputs.

    Raises:
        ValueError: The stack has several kinds of row, or an output needs a layer that runs in
            Python.
    """
    if len(stack.inputs) > 1 or stack.links or not outputs:
        raise ValueError("compile_stack takes a stack with one kind of row, and names of outputs.")
    plan = stack._plan(*outputs)
    for layer in plan.layers:
        if layer._operations[0].code == PYTHON:
            raise ValueError(
                f"Layer {layer.name!r} ({layer.how}) runs in Python. A compiled loop takes "
                "Network, FuzzySystem, Weighted and PowerLaw: do the rest in the loop itself."
            )
    machine = plan.machine(1)
    machine.lengths[:] = 1
    (inputs,) = stack.inputs.values()
    rows = ([plan.rows.get(name, _UNUSED) for name in names] for names in (inputs, outputs))
    totals = np.zeros((0, 2))
    if plan.totals is not None:
        totals = np.array([plan.totals[name] for name in plan.rows])
        plan.totals.update(zip(plan.rows, totals, strict=True))
    input_rows, output_rows = map(np.array, rows)
    return CompiledStack(machine, input_rows, output_rows, totals)


@kernel
def run_stack(stack: CompiledStack, inputs: Vector, outputs: Floats) -> bool:
    """Write ``outputs`` from ``inputs``, which are in the order of the stack's inputs.

    Returns:
        False, with no output written, if a length is wrong or a value in use is not finite.
    """
    if len(inputs) != len(stack.inputs) or len(outputs) != len(stack.outputs):
        return False
    table = stack.machine.table
    for index, row in enumerate(stack.inputs):
        if row != _UNUSED:
            table[row, 0] = inputs[index]
    if run(stack.machine, 0) != DONE:
        return False
    for index, row in enumerate(stack.outputs):
        outputs[index] = table[row, 0]
    for row in range(len(stack.totals)):
        stack.totals[row, 0] += table[row, 0]
        stack.totals[row, 1] += 1
    return True
