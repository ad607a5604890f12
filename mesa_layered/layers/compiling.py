"""A stack in the form that a user's own compiled loop can run."""

from typing import NamedTuple

import numpy as np

from mesa_layered._core.kernels import Floats, Vector, kernel
from mesa_layered.layers.machine import DONE, Machine, run
from mesa_layered.layers.operations import PYTHON, Rows
from mesa_layered.layers.stack import LayerStack

_UNUSED = -1


class CompiledStack(NamedTuple):
    """A machine for one row, and where its table has each of the stack's inputs and outputs.

    While the stack is being measured, ``totals`` has the sum and count of each row of the table.
    """

    machine: Machine
    inputs: Rows
    outputs: Rows
    totals: Floats


def compile_stack(stack: LayerStack, *outputs: str) -> CompiledStack:
    """Prepare a stack for `run_stack`, as it is now, to give the named outputs.

    Raises:
        ValueError: It has several kinds of row, or the outputs need a layer that runs in Python.
    """
    if len(stack.inputs) > 1 or stack.links or not outputs:
        raise ValueError("compile_stack takes a stack with one kind of row, and names of outputs.")
    plan = stack.plan(*outputs)
    for layer in plan.layers:
        if layer.operations[0].code == PYTHON:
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
    """Set ``outputs`` from ``inputs``, which are in the order that the stack was built with.

    Returns:
        False, with nothing set, if a length is wrong or a value in use is not finite.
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
