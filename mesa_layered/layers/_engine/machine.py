"""A stack as arrays, and the compiled loop that runs its layers one after another."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_layered._core.kernels import Floats, Indices, Record, Records, kernel, record, view
from mesa_layered.layers.methods.base import (
    COUNT,
    FUZZY,
    NETWORK,
    PICK,
    POWER_LAW,
    PYTHON,
    WEIGHTED,
    Rows,
    all_finite,
)
from mesa_layered.layers.methods.fuzzy.inference import infer
from mesa_layered.layers.methods.linear import multiply_powers, weighted_sum
from mesa_layered.layers.methods.neighbours import add_by_owner, pick
from mesa_layered.layers.methods.network import feed_forward

DONE, NOT_FINITE = -1, -2
NO_END = -1

STEP = record(
    code="i8",
    options=("f8", 3),
    first_array="i8",
    reads=("i8", 2),  # the range of the step's inputs in Machine.reads
    read_kind="i8",
    writes=("i8", 2),  # the range of the step's outputs in Machine.table
    write_kind="i8",
    owners="i8",  # for a gathering, the end of the link that gets the outputs
)
READ = record(variable="i8", end="i8")
ARRAY = record(first="i8", last="i8", rows="i8", columns="i8")


class Machine(NamedTuple):
    """The arrays that `run` works on. The first five arrays are constant.

    Attributes:
        steps: A `STEP` for each operation.
        reads: Each input of each step: a row of the table, and a row of the ends or `NO_END`.
        arrays: The position of each of the steps' constants in ``floats`` or ``indices``.
        floats: The constants that are numbers.
        indices: The constants that are indices.
        lengths: The current number of rows of each kind.
        table: A row for each variable. The length of the variable's kind says how much is in use.
        ends: For each link, a row with its first ends and a row with its second.
        inputs: A buffer for one step's inputs.
        outputs: A buffer for one step's outputs.
        picks: A buffer for the neighbours that one step picks.
        scratch: Scratch space for one step.
    """

    steps: Records
    reads: Records
    arrays: Records
    floats: Floats
    indices: Indices
    lengths: Rows
    table: Floats
    ends: Rows
    inputs: Floats
    outputs: Floats
    picks: Rows
    scratch: Floats


@kernel
def run(machine: Machine, first: int) -> int:
    """Run the steps from ``first`` on.

    Return `DONE`, `NOT_FINITE`, or the index of a step that Python must run. The inputs of that
    step are then in ``machine.inputs``.
    """
    for index in range(first, len(machine.steps)):
        step = machine.steps[index]
        inputs = _shaped(
            machine.inputs, step.reads[1] - step.reads[0], machine.lengths[step.read_kind]
        )
        _fetch(machine, step, inputs)
        if not all_finite(inputs):
            return NOT_FINITE
        if step.code == PYTHON:
            return index
        rows = machine.lengths[step.write_kind]
        outputs = _shaped(machine.outputs, step.writes[1] - step.writes[0], rows)
        _operate(machine, step, inputs, outputs)
        for output, values in enumerate(outputs):
            copy(values, machine.table[step.writes[0] + output])
        if not all_finite(outputs):
            return NOT_FINITE
    return DONE


@kernel
def copy(source: NDArray, target: NDArray) -> None:
    """Copy an array to the start of another."""
    for index in range(len(source)):
        target[index] = source[index]


@view
def _shaped(buffer: NDArray, rows: int, columns: int) -> NDArray:
    return buffer[: rows * columns].reshape(rows, columns)


@view
def _constant(pool: NDArray, array: Record) -> NDArray:
    return pool[array.first : array.last].reshape(array.rows, array.columns)


@kernel
def _fetch(machine: Machine, step: Record, inputs: Floats) -> None:
    """Copy a step's inputs. An input that belongs to an end of a link is copied for each link."""
    for index, target in enumerate(inputs):
        read = machine.reads[step.reads[0] + index]
        values = machine.table[read.variable]
        if read.end == NO_END:
            copy(values[: len(target)], target)
        else:
            rows = machine.ends[read.end]
            for link in range(len(target)):
                target[link] = values[np.uint64(rows[link])]


@kernel
def _operate(machine: Machine, step: Record, inputs: Floats, outputs: Floats) -> None:
    arrays, floats, options = machine.arrays[step.first_array :], machine.floats, step.options
    if step.code == FUZZY:
        infer(
            _constant(machine.indices, arrays[0]),
            _constant(floats, arrays[1]),
            _constant(machine.indices, arrays[2]),
            _constant(machine.indices, arrays[3]),
            _constant(floats, arrays[4])[0],
            _constant(floats, arrays[5]),
            _constant(floats, arrays[6]),
            (options[0] > 0, int(options[1]), options[2]),
            _shaped(machine.scratch, 4, len(machine.scratch) // 4),
            inputs,
            outputs[0],
        )
    elif step.code == NETWORK:
        hidden, output = _constant(floats, arrays[0]), _constant(floats, arrays[1])
        units = _shaped(machine.scratch, len(hidden), len(machine.scratch) // len(hidden))
        feed_forward(
            hidden, output, _constant(floats, arrays[2]), options[0] > 0, inputs, units, outputs
        )
    elif step.code == WEIGHTED:
        weighted_sum(_constant(floats, arrays[0])[0], inputs, 0, outputs[0])
    elif step.code == POWER_LAW:
        multiply_powers(_constant(floats, arrays[0]), options[0], inputs, outputs[0])
    elif step.code == PICK:
        owners = machine.ends[step.owners, : inputs.shape[1]]
        picks = _shaped(machine.picks, outputs.shape[1], len(outputs) // len(inputs))
        pick(inputs, owners, options[0], _constant(floats, arrays[0])[0], picks, outputs)
    else:
        owners = machine.ends[step.owners, : inputs.shape[1]]
        add_by_owner(inputs, owners, step.code == COUNT, outputs)
